//! An agent joining a source, and leaving one.

use std::collections::HashSet;
use std::sync::Arc;

use oacp_client::{CardError, Clearance, Fetch, Found};
use oacp_store::Tx;

use super::Source;
use super::read::{Depth, Occasion};
use crate::card_logins::CardReading;
use crate::claims::Claim;
use crate::{Agent, CardUrl, Entry, Error, Registry, Result, rows};

/// Which agents stay with a source that no longer lists them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    None,
    ThoseWithSettings,
    /// None stays with the source, but one that was set up by hand stays in the registry.
    SettingsAlone,
}

impl Registry {
    /// Makes an agent one of the source's, and gives it unless the operator has removed it.
    pub(super) async fn take_one(
        &self,
        source: &Arc<Source>,
        found: &Found,
        occasion: Occasion,
    ) -> Result<Option<Arc<Agent>>> {
        let url = CardUrl::parse(found.card_url.as_str())?;
        let known = self.find(&url.id());
        if source.removed.contains(&url.id()) {
            return Ok(None);
        }
        let is_member = |known: &Arc<Agent>| known.entry.has_source(&source.id) && !known.entry.reasons.superseded;
        let must_join = occasion.depth == Depth::EveryCard || !known.as_ref().is_some_and(is_member);
        if !must_join && found.embedded.is_none() {
            return Ok(known);
        }
        let claim = Claim::new(source.clone(), &url);
        let clearance = Clearance { public: found.public, ..Clearance::OPERATOR };
        let fetch = Fetch { patient_until: occasion.patient_until, ..self.fetch(clearance) };
        let reading = match &found.embedded {
            Some(card) => CardReading {
                fetched: Some(self.0.client.card_of(found, &fetch).await?),
                took_a_credential: card.took_a_credential,
            },
            None => self.read_member(&claim, &url, known.as_deref(), &fetch).await?,
        };
        let fetched = reading.fetched.as_ref().ok_or(CardError::Status(304))?;
        if must_join {
            let joining = Joining {
                new: Entry::new(&url, fetched, clearance),
                card: fetched.body.text.clone(),
                claim,
                has_login: reading.took_a_credential,
                local_mode: self.0.settings.local_mode,
            };
            self.write(|tx| Box::pin(joining.apply(tx))).await?;
        }
        match known {
            Some(known) if found.embedded.is_some() => self.record_reading(&known, reading).await?,
            // Whoever adds an agent again has usually just mended it.
            Some(known) if known.entry.failures > 0 || known.entry.card_hash != fetched.body.hash => {
                self.refresh(&url.id()).await?;
            }
            _ => {}
        }
        Ok(self.find(&url.id()))
    }

    /// Fetches a card that a source names. The reading took a credential if the source has one for it.
    async fn read_member(
        &self,
        claim: &Claim,
        url: &CardUrl,
        known: Option<&Agent>,
        fetch: &Fetch,
    ) -> Result<CardReading> {
        let mut logins = Vec::from_iter(self.login_for(claim, url).await?.map(Some));
        let has_login = !logins.is_empty();
        match known {
            Some(known) => logins.extend(self.card_logins(&known.entry).await?),
            None if has_login => {}
            None => logins.push(None),
        }
        let reading = self.read_card_with(logins, url.url(), fetch, None).await?;
        Ok(CardReading { took_a_credential: has_login, ..reading })
    }

    pub(super) async fn drop_source(&self, id: &str, keep: Keep) -> Result<()> {
        self.release_others(id, &[], |_| true, keep).await?;
        self.0.store.take::<Source>(id).await?;
        // A reading that was under way may have added some more.
        self.release_others(id, &[], |_| true, keep).await
    }

    /// Takes a source's agents from it that are not `listed` and that `pick` picks.
    ///
    /// An agent is deleted with its last source, unless it also registered itself.
    pub(super) async fn release_others(
        &self,
        source_id: &str,
        listed: &[Arc<Agent>],
        pick: impl Fn(&Entry) -> bool,
        keep: Keep,
    ) -> Result<()> {
        let listed: HashSet<&str> = listed.iter().map(|agent| agent.entry.id.as_str()).collect();
        let is_picked = |entry: &Entry| entry.has_source(source_id) && !listed.contains(&*entry.id) && pick(entry);
        let source_id: Arc<str> = source_id.into();
        self.change_each(is_picked, move |tx, entry| Box::pin(release(tx, entry, source_id.clone(), keep))).await
    }
}

async fn release(tx: &mut Tx, mut entry: Entry, source_id: Arc<str>, keep: Keep) -> oacp_store::Result<()> {
    if keep == Keep::ThoseWithSettings && rows::is_worth_keeping(tx, &entry).await? {
        return Ok(());
    }
    entry.source_ids.retain(|id| **id != *source_id);
    let stays_alone = keep == Keep::SettingsAlone && rows::is_set_by_hand(tx, &entry).await?;
    if entry.source_ids.is_empty() && entry.token.is_none() && !stays_alone {
        rows::delete(tx, &entry.id).await
    } else {
        rows::save(tx, &mut entry).await
    }
}

/// A card that a source named, ready to be stored.
struct Joining {
    new: Entry,
    card: String,
    claim: Claim,
    has_login: bool,
    local_mode: bool,
}

impl Joining {
    async fn apply(self, tx: &mut Tx) -> Result<()> {
        let source = &self.claim.source;
        // The source may have been removed or moved while it was read, or the agent removed from it.
        let stored = tx.get::<Source>(&source.id).await?;
        if stored.is_none_or(|stored| stored.url != source.url || stored.removed.contains(&self.new.id)) {
            return Ok(());
        }
        let mut entry = match rows::load(tx, &self.new.id).await? {
            Some(known) if known.url != self.new.url => return Err(Error::IdCollision),
            Some(known) => known,
            None => {
                tx.put_card(&self.new.id, &self.card).await?;
                self.new
            }
        };
        // A card that was listed on purpose stays so for as long as it can be read without a credential.
        entry.credentialed |= self.has_login && !entry.is_public();
        entry.clearance.trusted = true;
        entry.reasons.superseded = false;
        entry.reasons.vouched |= self.claim.at_home;
        if !entry.has_source(&source.id) {
            entry.reasons.added_in_local_mode |= self.local_mode;
            entry.source_ids.push(source.id.clone());
        }
        Ok(rows::save(tx, &mut entry).await?)
    }
}
