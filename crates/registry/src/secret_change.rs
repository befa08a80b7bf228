//! A change of the credential and the headers, which is the same for an agent and for a source.

use oacp_client::{Auth, Headers};
use url::Url;

use crate::credential::{StoredSecret, bad_headers};
use crate::{Named, Registry, Result};

#[derive(Clone, Default)]
pub(crate) struct SecretChange {
    pub auth: Named<StoredSecret>,
    pub headers: Named<StoredSecret>,
}

impl SecretChange {
    /// The change as it applies to what is stored now. It refuses to leave two values for one header.
    pub fn against(mut self, auth: Option<&StoredSecret>, headers: Option<&StoredSecret>) -> Result<Self> {
        let is_named = self.auth.is_named() || self.headers.is_named();
        let both = self.auth.or_stored(auth).zip(self.headers.or_stored(headers));
        let Some((auth, _)) = both.filter(|(auth, headers)| is_named && headers.collides_with(auth)) else {
            return Ok(self);
        };
        // A stored key under the same name is only being given a new value.
        if auth.own_header().is_some() && !self.auth.is_named() {
            self.auth = Named::Null;
            return Ok(self);
        }
        Err(bad_headers(Headers::collision(&auth.header_name())))
    }
}

impl Registry {
    pub(crate) async fn seal_change(
        &self,
        owner: &str,
        at: &Url,
        auth: Named<Auth>,
        headers: Named<Headers>,
    ) -> Result<SecretChange> {
        Ok(SecretChange {
            auth: self.seal(owner, at, auth).await?,
            headers: self.seal(owner, at, headers.empty_as_null()).await?,
        })
    }
}
