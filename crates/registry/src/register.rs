//! The only way in: a successful fetch of a card's URL.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use oacp_client::{Clearance, Fetch, is_embedded};
use oacp_protocol::Timestamp;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash, new_token};
use oacp_store::{AgentRow, Limit, Tx};

use crate::flags::Registration;
use crate::{Agent, CardUrl, Entry, Error, Record, Registry, Result, rows};

/// What all unmanaged entries' cards may take together.
const UNMANAGED_BYTES: usize = 1 << 30;

/// Whether an unmanaged card may go from `old` to `new` bytes, while all of them take `total`.
pub(crate) fn has_room(total: usize, old: usize, new: usize) -> bool {
    new <= old || total + (new - old) <= UNMANAGED_BYTES
}

#[derive(Clone, Copy, Debug)]
pub enum Registrant {
    Anonymous(IpAddr),
    /// The server's own account, in local mode.
    Local,
    /// Holds the registry token or the panel token.
    Trusted,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub entries_per_host: Option<usize>,
    pub attempts_per_hour: Option<usize>,
}

impl Registrant {
    fn is_vouched_for(self) -> bool {
        !matches!(self, Self::Anonymous(_))
    }

    fn clearance(self) -> Clearance {
        Clearance { trusted: matches!(self, Self::Trusted), stranger: !self.is_vouched_for(), public: false }
    }

    /// Records the registration on an entry, new or known.
    fn sign(self, entry: &mut Entry) {
        entry.reasons.registration = Registration::Registered;
        entry.reasons.vouched |= self.is_vouched_for();
        entry.reasons.superseded &= !self.is_vouched_for();
        entry.clearance.trusted |= self.clearance().trusted;
        entry.clearance.stranger &= self.clearance().stranger;
    }

    fn has_signed(self, entry: &Entry) -> bool {
        let mut signed = entry.clone();
        self.sign(&mut signed);
        signed.reasons == entry.reasons && signed.clearance == entry.clearance
    }
}

#[derive(Debug)]
pub struct Registered {
    pub record: Record,
    /// Present only when this request created the entry.
    pub manage_token: Option<SecretString>,
}

impl Registry {
    pub async fn register(&self, url: &str, registrant: Registrant) -> Result<Registered> {
        let limits = self.count_attempt(registrant).await?;
        let url = CardUrl::parse(url)?;
        // Only a source gives the cards in a catalog.
        if is_embedded(url.as_str()) {
            return Err(Error::BadUrl("the URL must not have a fragment".into()));
        }
        let fetch = self.fetch(registrant.clearance());
        let fetch = if matches!(registrant, Registrant::Trusted) { fetch.patient() } else { fetch };
        if url.url().scheme() == "http" && !fetch.policy.allows_http() {
            let refusal = fetch.explain(url.url(), oacp_egress::Error::BadUrl("the URL must use https".into()));
            return Err(Error::BadUrl(refusal.to_string()));
        }
        let sees = |entry: &Entry| if registrant.is_vouched_for() { entry.listed } else { entry.is_public() };
        if let Some(known) = self.find(&url.id()).filter(|known| sees(&known.entry)) {
            return self.register_again(&known, &url, registrant).await;
        }
        // An unlisted entry is fetched like a new one, so a registrant learns only what it could fetch anyway.
        let fetched = self.0.client.card(url.url(), &fetch).await?;
        let managed = registrant.is_vouched_for();
        if !managed && !has_room(self.counts().unmanaged_bytes, 0, fetched.body.text.len()) {
            return Err(Error::Limited { why: "the registry is full".into(), retry_after: None });
        }
        let token = new_token();
        let entry = Entry { managed, listed: true, ..Entry::new(&url, &fetched, registrant.clearance()) };
        let new = AgentRow {
            entry: Entry { token: Some(TokenHash::of(token.expose_secret())), ..entry.clone() },
            card: fetched.body.text.clone(),
        };
        let created = self.write(move |tx| Box::pin(admit(tx, new, registrant, limits))).await?;
        let mut record = self.record(&entry.id).await?;
        if record.agent.entry.failures > 0 {
            self.probe_soon(&record.agent);
        }
        if !record.agent.entry.listed {
            record = self.unindexed(AgentRow { entry, card: fetched.body.text });
        }
        Ok(Registered { record, manage_token: created.then_some(token) })
    }

    async fn register_again(&self, known: &Agent, url: &CardUrl, registrant: Registrant) -> Result<Registered> {
        if known.entry.url != url.as_str() {
            return Err(Error::IdCollision);
        }
        if !registrant.has_signed(&known.entry) {
            let id = url.id();
            let sign = self.write(move |tx| {
                Box::pin(async move {
                    let mut entry = rows::existing(tx, &id).await?;
                    registrant.sign(&mut entry);
                    Ok(rows::save(tx, &mut entry).await?)
                })
            });
            sign.await?;
        }
        if known.entry.failures > 0 {
            self.probe_soon(known);
        }
        Ok(Registered { record: self.record(&known.entry.id).await?, manage_token: None })
    }

    pub(crate) fn fetch(&self, clearance: Clearance) -> Fetch {
        let settings = &self.0.settings;
        Fetch {
            max_bytes: settings.max_card_bytes,
            validation: settings.validation,
            may_allow_hosts: clearance.trusted && !clearance.public,
            ..Fetch::new(settings.cards.policy(clearance))
        }
    }

    /// Counts an attempt against the registrant's limits, and gives them.
    async fn count_attempt(&self, registrant: Registrant) -> Result<Limits> {
        let (name, address, limits) = match registrant {
            Registrant::Anonymous(address) => ("register", address, self.0.settings.stranger_limits),
            Registrant::Local => ("register-local", Ipv4Addr::LOCALHOST.into(), self.0.settings.local_limits),
            Registrant::Trusted => return Ok(Limits::default()),
        };
        let Some(attempts) = limits.attempts_per_hour else { return Ok(limits) };
        let limit = Limit { name, attempts, window: Duration::from_secs(3600), locks: false };
        match self.0.store.attempt(limit, address, Timestamp::now()).await? {
            None => Ok(limits),
            retry_after => {
                Err(Error::Limited { why: format!("at most {attempts} registration attempts an hour"), retry_after })
            }
        }
    }
}

/// Inserts an entry, or registers the one that is there. Tells whether it inserted.
async fn admit(tx: &mut Tx, new: AgentRow<Entry>, registrant: Registrant, limits: Limits) -> Result<bool> {
    let AgentRow { entry: new, card } = new;
    let known = rows::load(tx, &new.id).await?;
    let is_new = known.is_none();
    if known.as_ref().is_some_and(|known| known.url != new.url) {
        return Err(Error::IdCollision);
    }
    if is_new {
        if let Some(limit) = limits.entries_per_host
            && tx.agents_on_host(&new.host, limit as i64).await? >= limit as i64
        {
            let why = format!("{} already has {limit} entries, the most that one host may have", new.host);
            return Err(Error::Limited { why, retry_after: None });
        }
        tx.put_card(&new.id, &card).await?;
    }
    let mut entry = known.unwrap_or(new);
    registrant.sign(&mut entry);
    rows::save(tx, &mut entry).await?;
    Ok(is_new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_full_registry_a_card_may_change_but_not_grow() {
        assert!(has_room(UNMANAGED_BYTES - 10, 100, 110));
        assert!(!has_room(UNMANAGED_BYTES - 10, 100, 111));
        assert!(has_room(UNMANAGED_BYTES + 10, 100, 100));
    }
}
