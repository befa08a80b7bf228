//! Credentials at rest, and which of them is tried for an agent's card.

use oacp_client::{Auth, CardError, Clearance, Fetch, Fetched, Login};
use oacp_protocol::Json;
use oacp_protocol::card::Document;
use oacp_store::secrets::{ExposeSecret, Sealed};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::flags::Registration;
use crate::{CardUrl, Entry, Error, Registry, Result, SetBy, Source};

/// A credential at rest, with the origin that it belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredAuth {
    pub origin: Url,
    /// Everything but the secret.
    pub summary: Json,
    sealed: Sealed,
}

/// A card as it was fetched, or nothing if it has not changed.
pub(crate) struct CardReading {
    pub fetched: Option<Fetched<Document>>,
    pub took_a_credential: bool,
}

impl Registry {
    pub(crate) async fn seal(&self, owner: &str, at: &Url, auth: &Auth) -> Result<StoredAuth> {
        auth.validate().map_err(|why| Error::Invalid(format!("auth: {why}")))?;
        let origin = at.join("/").map_err(|error| Error::Invalid(error.to_string()))?;
        let sealed = self.0.store.seal(&format!("{owner} {origin}"), auth.to_secret().expose_secret()).await?;
        Ok(StoredAuth { origin, summary: auth.describe(), sealed })
    }

    pub(crate) fn unseal(&self, owner: &str, stored: &StoredAuth) -> Result<Login> {
        let secret = self.0.store.key().unseal(&format!("{owner} {}", stored.origin), &stored.sealed)?;
        let auth = serde_json::from_str(secret.expose_secret()).map_err(|_| oacp_store::Error::WrongKey)?;
        let grant_policy = self.0.settings.calls.policy(Clearance::OPERATOR);
        Ok(Login { origin: stored.origin.origin(), auth, grant_policy })
    }

    pub(crate) fn login_of(&self, source: &Source) -> Result<Option<Login>> {
        source.auth.as_ref().map(|auth| self.unseal(&source.id, auth)).transpose()
    }

    /// What to fetch an agent's card with: the first, and each of the others when the one before is refused.
    pub(crate) async fn card_logins(&self, entry: &Entry) -> Result<Vec<Option<Login>>> {
        let layers = self.layers(entry).await?;
        let of_source = match layers.source_with_auth() {
            Some(source) => self.login_of(&source)?,
            None => None,
        };
        let own = layers.auth().filter(|auth| matches!(auth.by, SetBy::Hand));
        let own = own.map(|auth| self.unseal(&entry.id, &auth.value)).transpose()?;
        let origin = CardUrl::parse(&entry.url)?.url().origin();
        let own = own.filter(|login| login.origin == origin);
        // An agent that registered itself meant its card to be public, so one refusal must not unlist it for good.
        let is_private = entry.credentialed && entry.reasons.registration != Registration::Registered;
        let without_any = (!is_private || of_source.is_none()).then_some(None);
        Ok(without_any.into_iter().chain([of_source, own].into_iter().flatten().map(Some)).collect())
    }

    pub(crate) async fn read_card_with(
        &self,
        logins: Vec<Option<Login>>,
        url: &Url,
        fetch: &Fetch,
        etag: Option<&str>,
    ) -> Result<CardReading, CardError> {
        let mut refusal = CardError::Status(401);
        for login in logins {
            let took_a_credential = login.is_some();
            match self.0.client.card_if_changed(url, &Fetch { login, ..fetch.clone() }, etag).await {
                Err(error) if error.wants_login() => refusal = error,
                outcome => return outcome.map(|fetched| CardReading { fetched, took_a_credential }),
            }
        }
        Err(refusal)
    }
}
