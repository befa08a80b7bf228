//! Which credentials are tried for an agent's card.

use oacp_client::{CardError, Fetch, Fetched, Login};
use oacp_protocol::card::Document;
use url::Url;

use crate::claims::{Claim, Claims};
use crate::credential::{Secrets, Use};
use crate::flags::Registration;
use crate::layers::Layers;
use crate::{CardUrl, Entry, Registry, Result, SetBy, Source};

/// A card as it was fetched, or nothing if it has not changed.
pub(crate) struct CardReading {
    pub fetched: Option<Fetched<Document>>,
    pub took_a_credential: bool,
}

impl Registry {
    /// What a source's own address is read with.
    pub(crate) fn login_of(&self, source: &Source) -> Result<Option<Login>> {
        self.login(&source.id, &Secrets::of(source), Use::Cards)
    }

    /// A source's login, unless the card is elsewhere or the operator declined it for this agent.
    pub(crate) async fn login_for(&self, claim: &Claim, url: &CardUrl) -> Result<Option<Login>> {
        let overrides = self.0.store.cached(&url.id()).await?.filter(|_| !claim.is_own);
        let layers = Layers { overrides: overrides.unwrap_or_default(), claims: Claims::only(claim.clone()) };
        self.login(&url.id(), &layers.secrets_of_sources(), Use::Cards)
    }

    /// What to fetch an agent's card with: the first, and each of the others when the one before is refused.
    pub(crate) async fn card_logins(&self, entry: &Entry) -> Result<Vec<Option<Login>>> {
        let layers = self.layers(entry).await?;
        let of_source = self.login(&entry.id, &layers.secrets_of_sources(), Use::Cards)?;
        let origin = CardUrl::parse(&entry.url)?.url().origin();
        let in_force = layers.secrets();
        let mut parts = in_force.auth.iter().chain(&in_force.headers);
        let has_own = parts.any(|part| matches!(part.by, SetBy::Hand) && part.value.origin.origin() == origin);
        let own = if has_own { self.login(&entry.id, &in_force, Use::Cards)? } else { None };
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
