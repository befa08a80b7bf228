//! The only way in: a successful fetch of a card's URL.

use std::net::IpAddr;
use std::time::Duration;

use oacp_client::{Clearance, Fetch, Fetched, Login};
use oacp_protocol::Timestamp;
use oacp_protocol::card::Document;
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash, new_token};
use oacp_store::{AgentRow, Limit};

use crate::manage::Fate;
use crate::{CardUrl, Entry, Error, Record, Registry, Result, Source};

/// What all unmanaged entries' cards may take together.
const UNMANAGED_BYTES: usize = 1 << 30;

/// Whether an unmanaged card may go from `old` to `new` bytes, while all of them take `total`.
pub(crate) fn has_room(total: usize, old: usize, new: usize) -> bool {
    new <= old || total + (new - old) <= UNMANAGED_BYTES
}

#[derive(Clone, Copy, Debug)]
pub enum Registrant {
    Anonymous(IpAddr),
    /// The server's own account, in local mode and with no token.
    Local,
    /// Holds the registry token or the panel token.
    Trusted,
}

#[derive(Debug)]
pub struct Registered {
    pub record: Record,
    /// Present only when this request created the entry.
    pub manage_token: Option<SecretString>,
}

impl Registry {
    pub async fn register(&self, url: &str, registrant: Registrant) -> Result<Registered> {
        let settings = &self.0.settings;
        let trusted = matches!(registrant, Registrant::Trusted);
        match registrant {
            Registrant::Anonymous(address) => self.count_attempt(address).await?,
            Registrant::Local => self.count_attempt(std::net::Ipv4Addr::LOCALHOST.into()).await?,
            Registrant::Trusted => {}
        }
        let (url, clearance) = (CardUrl::parse(url)?, Clearance { trusted, public: false });
        let fetch = self.fetch(clearance, None);
        if url.url().scheme() == "http" && !fetch.policy.allows_http() {
            return Err(Error::BadUrl("the URL must use https".into()));
        }
        let managed = trusted || matches!(registrant, Registrant::Local);
        let join = move |known: &mut Entry| {
            known.listed |= !known.withheld && !known.credentialed;
            known.managed |= managed;
            known.clearance.trusted |= trusted;
        };
        if let Some(known) = self.find(&url.id()).filter(|known| known.entry.listed) {
            if known.entry.url != url.as_str() {
                return Err(Error::IdCollision);
            }
            if managed && !known.entry.managed {
                let promote = move |entry: &mut Entry| {
                    join(entry);
                    Ok(Fate::Keep)
                };
                self.change(&known.entry.id, promote).await?;
            }
            if known.entry.failures > 0 {
                self.probe_soon(&known);
            }
            return Ok(Registered { record: self.record(&known.entry.id).await?, manage_token: None });
        }
        // An unlisted entry is fetched like a new one, so a registrant learns only what it could fetch anyway.
        let fetched = self.0.client.card(url.url(), &fetch).await?;
        if !managed && !has_room(self.counts().unmanaged_bytes, 0, fetched.body.text.len()) {
            return Err(Error::Limited { why: "the registry is full".into(), retry_after: None });
        }
        let token = new_token();
        let entry = Entry { managed, listed: true, ..Entry::new(&url, &fetched, clearance) };
        let new = Entry { token: Some(TokenHash::of(token.expose_secret())), ..entry.clone() };
        let created = self.admit(new, &fetched, settings.max_per_host.filter(|_| !trusted), join).await?;
        let record = self.record(&entry.id).await?;
        if record.agent.entry.failures > 0 {
            self.probe_soon(&record.agent);
        }
        Ok(Registered {
            record: if record.agent.entry.listed {
                record
            } else {
                self.unindexed(AgentRow { entry, card: fetched.body.text })
            },
            manage_token: created.then_some(token),
        })
    }

    /// Inserts an entry, or applies `join` to the one that is there. Tells whether it inserted.
    pub(crate) async fn admit(
        &self,
        new: Entry,
        fetched: &Fetched<Document>,
        host_limit: Option<usize>,
        join: impl FnOnce(&mut Entry) + Send + 'static,
    ) -> Result<bool> {
        let card = fetched.body.text.clone();
        let write = self.0.store.write(move |tx| {
            Box::pin(async move {
                if let Some(mut known) = tx.agent::<Entry>(&new.id).await? {
                    if known.url != new.url {
                        return Ok(Err(Error::IdCollision));
                    }
                    join(&mut known);
                    return tx.put_agent(&known.id, &known.host, &known, false).await.map(|()| Ok(false));
                }
                // The operator may have removed it while its source was being read.
                if let Some(source_id) = &new.source_id
                    && tx.get::<Source>(source_id).await?.is_some_and(|source| source.removed.contains(&new.id))
                {
                    return Ok(Ok(false));
                }
                if let Some(limit) = host_limit
                    && tx.agents_on_host(&new.host, limit as i64).await? >= limit as i64
                {
                    let why = format!("{} already has {limit} entries, the most that one host may have", new.host);
                    return Ok(Err(Error::Limited { why, retry_after: None }));
                }
                tx.put_agent(&new.id, &new.host, &new, false).await?;
                tx.put_card(&new.id, &card).await.map(|()| Ok(true))
            })
        });
        let created = write.await??;
        self.catch_up().await?;
        Ok(created)
    }

    pub(crate) fn fetch(&self, clearance: Clearance, login: Option<Login>) -> Fetch {
        let settings = &self.0.settings;
        let (max_bytes, validation) = (settings.max_card_bytes, settings.validation);
        Fetch { login, max_bytes, validation, ..Fetch::new(settings.cards.policy(clearance)) }
    }

    async fn count_attempt(&self, address: IpAddr) -> Result<()> {
        let Some(attempts) = self.0.settings.attempts_per_hour else { return Ok(()) };
        let limit = Limit { name: "register", attempts, window: Duration::from_secs(3600), locks: false };
        match self.0.store.attempt(limit, address, Timestamp::now()).await? {
            None => Ok(()),
            retry_after => {
                Err(Error::Limited { why: format!("at most {attempts} registration attempts an hour"), retry_after })
            }
        }
    }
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
