//! Credentials and headers at rest.

use std::sync::Arc;

use oacp_client::{Auth, Bound, Clearance, Headers, Login};
use oacp_protocol::Json;
use oacp_store::secrets::{ExposeSecret, Sealed, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::{Origin, Url};

use crate::layers::Overrides;
use crate::{Error, Named, Registry, Result, SetBy, Setting, Source};

/// A credential or a set of headers at rest, with the origin that it belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredSecret {
    pub origin: Url,
    /// Everything but the secret; of headers, their names.
    pub summary: Json,
    sealed: Sealed,
}

impl StoredSecret {
    /// For a credential that is a named header, that name.
    pub(crate) fn own_header(&self) -> Option<String> {
        Some(self.summary.value().object()?.text("name")?.trim().to_owned())
    }

    /// For a credential, the header that it is sent in.
    pub(crate) fn header_name(&self) -> String {
        self.own_header().unwrap_or_else(|| "Authorization".into())
    }

    /// For headers, whether this credential is sent in one of them.
    pub(crate) fn collides_with(&self, auth: &Self) -> bool {
        let names = self.summary.value().array().unwrap_or_default();
        names.into_iter().filter_map(|name| name.string()).any(|name| name.eq_ignore_ascii_case(&auth.header_name()))
    }
}

/// What goes with an agent's requests, and who said so.
pub(crate) struct Secrets {
    pub auth: Option<Setting<StoredSecret>>,
    pub headers: Option<Setting<StoredSecret>>,
}

impl Secrets {
    pub fn of(source: &Source) -> Self {
        let setting = |value| Setting { value, by: SetBy::Source(Arc::new(source.clone())) };
        Self { auth: source.auth.clone().map(setting), headers: source.headers.clone().map(setting) }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Use {
    Cards,
    Calls,
}

impl Use {
    /// Where a secret may go. A source's was entered together with the source's endpoint.
    pub fn origin(self, stored: &Setting<StoredSecret>) -> Origin {
        match (self, &stored.by) {
            (Self::Calls, SetBy::Source(source)) => source.call_origin(),
            _ => stored.value.origin.origin(),
        }
    }
}

/// What can be stored as a secret.
pub(crate) trait Sealable: DeserializeOwned {
    /// Ends the purpose that it is encrypted for, so that one kind cannot be opened as the other.
    const SUFFIX: &str;

    fn summary(&self) -> Result<Json>;
    fn secret(&self) -> SecretString;
}

impl Sealable for Auth {
    const SUFFIX: &str = "";

    fn summary(&self) -> Result<Json> {
        self.validate().map_err(|why| Error::Invalid(format!("auth: {why}")))?;
        Ok(self.describe())
    }

    fn secret(&self) -> SecretString {
        self.to_secret()
    }
}

impl Sealable for Headers {
    const SUFFIX: &str = " headers";

    fn summary(&self) -> Result<Json> {
        self.validate(None).map_err(bad_headers)?;
        Ok(Json::of(&Vec::from_iter(self.names())))
    }

    fn secret(&self) -> SecretString {
        self.to_secret()
    }
}

pub(crate) fn bad_headers(why: String) -> Error {
    Error::Invalid(format!("headers: {why}"))
}

impl Registry {
    pub(crate) async fn seal<T: Sealable>(&self, owner: &str, at: &Url, new: Named<T>) -> Result<Named<StoredSecret>> {
        let plain = match new {
            Named::Value(plain) => plain,
            Named::Null => return Ok(Named::Null),
            Named::Absent => return Ok(Named::Absent),
        };
        let summary = plain.summary()?;
        let origin = at.join("/").map_err(|error| Error::Invalid(error.to_string()))?;
        let sealed = self.0.store.seal(&purpose::<T>(owner, &origin), plain.secret().expose_secret()).await?;
        Ok(Named::Value(StoredSecret { origin, summary, sealed }))
    }

    /// Encrypts the secrets that were stored for another agent for the one that has them now.
    pub(crate) async fn reseal(&self, overrides: &mut Overrides, from: &str) -> Result<()> {
        let Overrides { agent_id, auth, headers, .. } = overrides;
        let purposes = [purpose::<Auth>, purpose::<Headers>];
        for (stored, purpose) in [auth, headers].into_iter().zip(purposes) {
            let Some(stored) = stored else { continue };
            let plain = self.0.store.key().unseal(&purpose(from, &stored.origin), &stored.sealed)?;
            stored.sealed = self.0.store.seal(&purpose(agent_id, &stored.origin), plain.expose_secret()).await?;
        }
        Ok(())
    }

    fn unseal<T: Sealable>(&self, agent_id: &str, stored: &Setting<StoredSecret>, to: Use) -> Result<Bound<T>> {
        let owner = match &stored.by {
            SetBy::Source(source) => &source.id,
            SetBy::Hand => agent_id,
        };
        let text = self.0.store.key().unseal(&purpose::<T>(owner, &stored.value.origin), &stored.value.sealed)?;
        let secret = serde_json::from_str(text.expose_secret()).map_err(|_| oacp_store::Error::WrongKey)?;
        Ok(Bound { origin: to.origin(stored), secret })
    }

    fn unseal_auth(&self, agent_id: &str, stored: &Setting<StoredSecret>, to: Use) -> Result<Bound<Auth>> {
        let mut auth = self.unseal(agent_id, stored, to)?;
        if let (Auth::Command(placeholder), SetBy::Source(source)) = (&mut auth.secret, &stored.by)
            && let Some(command) = self.0.token_commands.of(source, &auth.origin)
        {
            *placeholder = command;
        }
        Ok(auth)
    }

    pub(crate) fn login(&self, agent_id: &str, secrets: &Secrets, to: Use) -> Result<Option<Login>> {
        if secrets.auth.is_none() && secrets.headers.is_none() {
            return Ok(None);
        }
        Ok(Some(Login {
            auth: secrets.auth.as_ref().map(|auth| self.unseal_auth(agent_id, auth, to)).transpose()?,
            headers: secrets.headers.as_ref().map(|headers| self.unseal(agent_id, headers, to)).transpose()?,
            grant_policy: self.0.settings.calls.policy(Clearance::OPERATOR),
        }))
    }
}

fn purpose<T: Sealable>(owner: &str, origin: &Url) -> String {
    format!("{owner} {origin}{}", T::SUFFIX)
}
