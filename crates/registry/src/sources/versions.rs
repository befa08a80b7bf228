//! What becomes of an agent when its catalog gains a higher version of it, at another URL.

use std::collections::HashSet;

use oacp_store::Tx;

use crate::flags::Registration;
use crate::layers::Overrides;
use crate::{Entry, Registry, Result, rows};

impl Registry {
    /// Leaves names and broadcasts to the higher versions of the agents with these card URLs.
    ///
    /// The agents stay, since tasks may be under way with them.
    pub(super) async fn supersede(&self, source_id: &str, card_urls: &HashSet<String>) -> Result<()> {
        if card_urls.is_empty() {
            return Ok(());
        }
        let is_picked = |entry: &Entry| {
            card_urls.contains(&entry.url) && entry.source_ids == [source_id] && !entry.reasons.superseded
        };
        self.change_each(is_picked, |tx, entry| Box::pin(step_back(tx, entry))).await
    }
}

async fn step_back(tx: &mut Tx, mut entry: Entry) -> oacp_store::Result<()> {
    // A name must not quietly lead past the credential or the endpoint that the operator set for it.
    let is_set_up = tx.get::<Overrides>(&entry.id).await?.is_some_and(|overrides| overrides.sets_any());
    if is_set_up || entry.reasons.registration == Registration::Registered {
        return Ok(());
    }
    entry.reasons.superseded = true;
    rows::save(tx, &mut entry).await
}
