//! Earlier versions of managed agents' cards.

use std::time::Duration;

use oacp_protocol::Timestamp;
use oacp_protocol::card::{self, Card, Difference};
use oacp_store::{Document, Tx, random_id};
use serde::{Deserialize, Serialize};

use crate::{Entry, Registry, Result};

const VERSIONS_KEPT: usize = 20;
const CHANGES_KEPT_FOR: Duration = Duration::from_secs(14 * 86_400);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardVersion {
    id: String,
    agent_id: String,
    pub at: Timestamp,
    pub hash: String,
    pub card: String,
    /// Against the version before; empty for the first one known.
    pub differences: Vec<Difference>,
}

impl Document for CardVersion {
    const KIND: &'static str = "card-version";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.id.clone()
    }

    fn parent(&self) -> &str {
        &self.agent_id
    }
}

/// A line in the fleet's list of recent card changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardChange {
    id: String,
    pub agent_id: String,
    pub at: Timestamp,
    pub differences: Vec<Difference>,
}

impl Document for CardChange {
    const KIND: &'static str = "card-change";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.id.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.at + CHANGES_KEPT_FOR)
    }
}

/// Keeps `new` as the next version of the entry's card, and says what in it breaks callers, if anything does.
pub(crate) async fn record(tx: &mut Tx, entry: &Entry, new: &card::Document) -> oacp_store::Result<Option<String>> {
    let old = tx.card(&entry.id).await?.unwrap_or_default();
    let differences = card::diff(&Card::read(old.as_bytes()), &new.card);
    let version = |at, hash: &str, card, differences| CardVersion {
        id: random_id("v"),
        agent_id: entry.id.clone(),
        at,
        hash: hash.to_owned(),
        card,
        differences,
    };
    // A card that never changes needs no history, so its first version is stored only now.
    if tx.list::<CardVersion>(&entry.id).await?.first().is_none_or(|newest| newest.hash != entry.card_hash) {
        tx.put(&version(entry.changed_at.unwrap_or(entry.first_seen_at), &entry.card_hash, old, Vec::new())).await?;
    }
    tx.put(&version(entry.last_ok_at, &new.hash, new.text.clone(), differences.clone())).await?;
    tx.trim::<CardVersion>(&entry.id, VERSIONS_KEPT).await?;
    let breaking: Vec<&str> =
        differences.iter().filter(|change| change.breaking).take(3).map(|change| &*change.text).collect();
    let summary = (!breaking.is_empty()).then(|| breaking.join("; "));
    let differences = differences.into_iter().take(3).collect();
    tx.put(&CardChange { id: random_id("c"), agent_id: entry.id.clone(), at: entry.last_ok_at, differences }).await?;
    Ok(summary)
}

/// Gives one agent's earlier cards to another.
pub(crate) async fn hand_over(tx: &mut Tx, from: &str, to: &str) -> oacp_store::Result<()> {
    for version in tx.list::<CardVersion>(from).await?.into_iter().rev() {
        tx.put(&CardVersion { id: random_id("v"), agent_id: to.to_owned(), ..version }).await?;
    }
    tx.trim::<CardVersion>(from, 0).await
}

impl Registry {
    /// Newest first. It is empty until the card first changes.
    pub async fn card_versions(&self, id: &str) -> Result<Vec<CardVersion>> {
        Ok(self.0.store.list(id, VERSIONS_KEPT).await?)
    }

    pub async fn recent_card_changes(&self, limit: usize) -> Result<Vec<CardChange>> {
        Ok(self.0.store.list("", limit).await?)
    }
}
