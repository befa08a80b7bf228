//! Reading sources: on request, and again at each probe interval.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use oacp_client::{Clearance, Failure, Fetch, Found, Listing, Login, card_urls_under};
use oacp_protocol::Timestamp;
use oacp_store::{Change, Document, Tx};
use tokio::time::Instant;

use super::members::Keep;
use super::{Reading, Source};
use crate::{CardUrl, Entry, Error, Registry, Result, notice};

const CARDS_AT_ONCE: usize = 16;
const SOURCES_AT_ONCE: usize = 8;
const FAILURES_KEPT: usize = 50;

/// Which of the cards that a source names are fetched. The others are left to their probes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    NewCards,
    EveryCard,
}

/// How one reading is done.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub depth: Depth,
    /// Until when it waits for agents that have to start first.
    pub patient_until: Option<Instant>,
}

impl Occasion {
    /// Every card is read only when the operator has asked, and that is worth a wait. A routine reading is not.
    pub fn now(depth: Depth) -> Self {
        Self { depth, patient_until: (depth == Depth::EveryCard).then(|| Instant::now() + Fetch::COLD_START) }
    }
}

impl Registry {
    /// Reads a source now. An address that fails is an outcome, not an error.
    pub async fn refresh_source(&self, id: &str) -> Result<Reading> {
        self.read_source(self.source(id).await?, Depth::EveryCard).await
    }

    /// Reads this replica's share of the sources, for ever: new ones at once, and with `again`, all each probe interval.
    pub async fn run_sources(self, again: bool) {
        let interval = self.0.settings.probe_interval;
        let feed = self.0.store.feed();
        loop {
            let mut changes = feed.subscribe(feed.head());
            let now = Timestamp::now();
            let is_due = |source: &Source| source.read_at.is_none_or(|at| again && at + interval <= now);
            let mut due = self.sources().await.unwrap_or_default();
            due.retain(|source| is_due(source) && self.0.store.is_my_share(&source.id));
            self.read_all(due, |source| source.read_at.map_or(Depth::EveryCard, |_| Depth::NewCards)).await;
            let is_source = |change: &Change| matches!(change, Change::Document { kind, .. } if kind == Source::KIND);
            let changed =
                async { while changes.next().await.is_ok_and(|batch| !batch.changes.iter().any(is_source)) {} };
            drop(tokio::time::timeout((interval / 4).min(Duration::from_secs(15)), changed).await);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub(super) async fn read_all(&self, sources: Vec<Source>, depth: fn(&Source) -> Depth) {
        let read = |source: Source| async move {
            match self.read_source(source.clone(), depth(&source)).await {
                Ok(_) | Err(Error::NotFound(_)) => {}
                Err(error) => tracing::warn!(source = source.shown_url(), %error, "could not read a source"),
            }
        };
        stream::iter(sources).for_each_concurrent(SOURCES_AT_ONCE, read).await;
    }

    async fn read_source(&self, source: Source, depth: Depth) -> Result<Reading> {
        let occasion = Occasion::now(depth);
        let listing = self.list(&source, occasion).await?;
        self.take_in(source, listing, occasion).await
    }

    /// What the address names. Where it is an agent's own, that agent's credential may open it too.
    pub(super) async fn list(&self, source: &Source, occasion: Occasion) -> Result<Listing> {
        let discover = async |login: Option<Login>| {
            let fetch = Fetch { login, patient_until: occasion.patient_until, ..self.fetch(Clearance::OPERATOR) };
            self.0.client.discover(&source.url, &fetch, false).await
        };
        let listing = discover(self.login_of(source)?).await;
        if listing.found || !listing.wants_login {
            return Ok(listing);
        }
        let mut card_urls = [source.url.clone()].into_iter().chain(card_urls_under(&source.url));
        let Some(agent) = card_urls.find_map(|url| self.find(&CardUrl::parse(url.as_str()).ok()?.id())) else {
            return Ok(listing);
        };
        match self.card_logins(&agent.entry).await?.pop().flatten() {
            Some(login) => Ok(discover(Some(login)).await),
            None => Ok(listing),
        }
    }

    /// Makes the agents that a listing names the source's.
    pub(super) async fn take_in(&self, mut source: Source, listing: Listing, occasion: Occasion) -> Result<Reading> {
        let Listing { agents: mut found, mut failures, found: is_there, partial, .. } = listing;
        let is_whole = is_there && !partial;
        let mut named = HashSet::new();
        found.retain(|found| named.insert(found.card_url.clone()));
        source.is_catalog = found.len() > 1 || (source.is_catalog && !is_whole);
        let source = Arc::new(source);
        let lent = &source;
        let take = |found: Found| async move { (self.take_one(lent, &found, occasion).await, found) };
        let mut outcomes = stream::iter(found).map(take).buffered(CARDS_AT_ONCE);
        let mut agents = Vec::new();
        let mut replaced = HashSet::new();
        while let Some((outcome, found)) = outcomes.next().await {
            match outcome {
                Ok(Some(agent)) => {
                    agents.push(agent);
                    replaced.extend(found.replaces.into_iter().filter(|url| !named.contains(url)).map(String::from));
                }
                Ok(None) => {}
                Err(error) => failures.push(Failure::new(found.card_url.as_str(), &error)),
            }
        }
        drop(outcomes);
        self.supersede(&source.id, &replaced).await?;
        if is_whole {
            // An agent goes once it is both delisted and down: either alone may be a passing fault.
            let is_gone = |entry: &Entry| entry.is_down() && !entry.url.parse().is_ok_and(|url| named.contains(&url));
            self.release_others(&source.id, &agents, is_gone, Keep::ThoseWithSettings).await?;
        }
        let read = Source {
            read_at: Some(Timestamp::now()),
            failing: !is_there,
            agent_count: if is_there { agents.len() } else { source.agent_count },
            failures: failures.iter().take(FAILURES_KEPT).cloned().collect(),
            ..Source::clone(&source)
        };
        let source = self.write(|tx| Box::pin(record(tx, read))).await?;
        Ok(Reading { source, agents, failures })
    }
}

/// Stores how a reading went, and none of the settings that it was made with.
async fn record(tx: &mut Tx, read: Source) -> Result<Source> {
    let stored = tx.get::<Source>(&read.id).await?.ok_or(Error::NotFound("source"))?;
    if stored.url != read.url {
        return Ok(stored);
    }
    if read.failing && !stored.failing {
        notice::source_failing(tx, &read).await?;
    }
    let Source { read_at, failing, agent_count, is_catalog, failures, .. } = read;
    let source = Source { read_at, failing, agent_count, is_catalog, failures, ..stored };
    tx.put(&source).await?;
    Ok(source)
}
