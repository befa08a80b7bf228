//! Sources: addresses that the operator added, and whose agents are kept in step.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use oacp_client::{Auth, Clearance, Failure, Found, Listing, Login};
use oacp_protocol::Timestamp;
use oacp_store::Document;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::connection::{StoredAuth, parse_endpoint};
use crate::manage::Fate;
use crate::{Agent, CardUrl, Entry, Error, Registry, Result, notice};

const CARDS_AT_ONCE: usize = 16;
const SOURCES_AT_ONCE: usize = 8;
const FAILURES_KEPT: usize = 50;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceInput {
    pub url: String,
    pub listed: Option<bool>,
    pub managed: Option<bool>,
    pub endpoint: Option<String>,
    pub auth: Option<Auth>,
}

impl SourceInput {
    /// Refuses what is wrong whatever the network says.
    pub fn validate(&self) -> Result<CardUrl> {
        self.endpoint.as_deref().map(parse_endpoint).transpose()?;
        self.auth.iter().try_for_each(Auth::validate).map_err(|why| Error::Invalid(format!("auth: {why}")))?;
        CardUrl::parse(self.url.trim())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub id: String,
    pub url: Url,
    pub listed: Option<bool>,
    pub managed: Option<bool>,
    pub endpoint: Option<Url>,
    pub auth: Option<StoredAuth>,
    pub from_file: bool,
    pub read_at: Option<Timestamp>,
    pub agent_count: usize,
    /// Whether the last reading found no card or catalog at all.
    pub failing: bool,
    pub failures: Vec<Failure>,
    /// Agents that the operator removed.
    pub(crate) removed: BTreeSet<String>,
}

impl Document for Source {
    const KIND: &'static str = "source";

    fn id(&self) -> String {
        self.id.clone()
    }
}

impl Source {
    pub(crate) fn refuse_if_from_file(&self) -> Result<()> {
        let why = || format!("{} is under [[sources]] in the configuration file; change it there and reload", self.url);
        if self.from_file { Err(Error::Conflict(why())) } else { Ok(()) }
    }
}

#[derive(Debug)]
pub struct Added {
    pub source: Source,
    pub agents: Vec<Arc<Agent>>,
    pub failures: Vec<Failure>,
}

impl Registry {
    pub async fn sources(&self) -> Result<Vec<Source>> {
        Ok(self.0.store.list("", usize::MAX).await?)
    }

    /// Adds an address and all its agents. Adding it again replaces its settings and brings removed agents back.
    pub async fn add_source(&self, input: &SourceInput) -> Result<Added> {
        let source = self.new_source(input, false).await?;
        let known = self.0.store.get::<Source>(&source.id).await?;
        known.iter().try_for_each(Source::refuse_if_from_file)?;
        let listing = self.list(&source).await?;
        if !listing.found {
            let reasons: Vec<String> =
                listing.failures.iter().map(|failure| format!("{}: {}", failure.url, failure.reason)).collect();
            return Err(Error::NothingThere { why: reasons.join("; "), unreachable: listing.unreachable });
        }
        self.0.store.put(Source { read_at: Some(Timestamp::now()), ..source.clone() }).await?;
        self.take_in(source, listing, true).await
    }

    pub async fn remove_source(&self, id: &str) -> Result<()> {
        self.0.store.get::<Source>(id).await?.ok_or(Error::NotFound("source"))?.refuse_if_from_file()?;
        self.drop_source(id).await
    }

    /// Makes the file's sources the ones stored. They are read by [`Self::run_sources`].
    pub async fn set_file_sources(&self, inputs: &[SourceInput]) -> Result<()> {
        let mut wanted = HashSet::new();
        for input in inputs {
            let source = self.new_source(input, true).await?;
            let id = source.id.clone();
            wanted.insert(id.clone());
            // Each start and reload comes here, and must not raise the same alert again.
            let replace = move |stored: &mut Option<Source>| {
                *stored = Some(Source { failing: stored.as_ref().is_some_and(|old| old.failing), ..source });
            };
            self.0.store.modify(&id, replace).await?;
        }
        for stale in self.sources().await?.iter().filter(|source| source.from_file && !wanted.contains(&source.id)) {
            self.drop_source(&stale.id).await?;
        }
        Ok(())
    }

    /// Reads this replica's share of the sources, for ever: new ones at once, and with `again`, all each probe interval.
    pub async fn run_sources(self, again: bool) {
        let (interval, mut changes) =
            (self.0.settings.probe_interval, self.0.store.feed().subscribe(self.0.store.feed().head()));
        loop {
            let now = Timestamp::now();
            let is_due = |source: &Source| source.read_at.is_none_or(|at| again && at + interval <= now);
            let mut due = self.sources().await.unwrap_or_default();
            due.retain(|source| is_due(source) && self.0.store.is_my_share(&source.id));
            let rereads = stream::iter(due).for_each_concurrent(SOURCES_AT_ONCE, async |source| {
                let reread =
                    async { self.take_in(source.clone(), self.list(&source).await?, source.read_at.is_none()).await };
                if let Err(error) = reread.await {
                    tracing::warn!(source = %source.url, %error, "could not read a source");
                }
            });
            rereads.await;
            let is_source = |change: &oacp_store::Change| matches!(change, oacp_store::Change::Document { kind, .. } if kind == Source::KIND);
            let changed =
                async { while changes.next().await.is_ok_and(|batch| !batch.changes.iter().any(is_source)) {} };
            drop(tokio::time::timeout((interval / 4).min(Duration::from_secs(15)), changed).await);
            tokio::time::sleep(Duration::from_millis(100)).await;
            changes = self.0.store.feed().subscribe(self.0.store.feed().head());
        }
    }

    async fn new_source(&self, input: &SourceInput, from_file: bool) -> Result<Source> {
        let address = input.validate()?;
        let (id, url) =
            (CardUrl::parse(address.as_str().trim_end_matches('/'))?.id().replacen('a', "s", 1), address.url().clone());
        let auth = match &input.auth {
            Some(auth) => Some(StoredAuth::seal(&self.0.store, &id, &url, auth).await?),
            None => None,
        };
        let (listed, managed, endpoint) =
            (input.listed, input.managed, input.endpoint.as_deref().map(parse_endpoint).transpose()?);
        let (read_at, agent_count, failing, failures, removed) = Default::default();
        Ok(Source {
            id,
            url,
            listed,
            managed,
            endpoint,
            auth,
            from_file,
            read_at,
            agent_count,
            failing,
            failures,
            removed,
        })
    }

    pub(crate) fn login_of(&self, source: &Source) -> Result<Option<Login>> {
        source.auth.as_ref().map(|auth| auth.open(&self.0.store, &source.id, &self.0.settings.calls)).transpose()
    }

    async fn list(&self, source: &Source) -> Result<Listing> {
        let fetch = self.fetch(Clearance { trusted: true, public: false }, self.login_of(source)?);
        Ok(self.0.client.discover(&source.url, &fetch, false).await)
    }

    /// Registers what a listing names. `afresh` also applies the source's flags to entries that are already there.
    async fn take_in(&self, mut source: Source, listing: Listing, afresh: bool) -> Result<Added> {
        let Listing { agents: mut found, mut failures, found: is_there, .. } = listing;
        let (mut named, mut agents) = (HashSet::new(), Vec::new());
        let is_whole = is_there && failures.is_empty();
        found.retain(|found| named.insert(found.card_url.clone()));
        let lent = &source;
        let take = |found: Found| async move { (self.take_one(lent, &found, afresh).await, found.card_url) };
        let mut outcomes = stream::iter(found).map(take).buffered(CARDS_AT_ONCE);
        while let Some((outcome, card_url)) = outcomes.next().await {
            match outcome {
                Ok(agent) => agents.extend(agent),
                Err(error) => failures.push(Failure::new(card_url.as_str(), &error)),
            }
        }
        drop(outcomes);
        if is_whole {
            // An agent goes once it is both delisted and down: either alone may be a passing fault.
            let listed: HashSet<&str> = agents.iter().map(|agent| agent.entry.id.as_str()).collect();
            self.release(&source.id, |agent| agent.entry.is_down() && !listed.contains(agent.entry.id.as_str()))
                .await?;
        }
        (source.read_at, source.failing) = (Some(Timestamp::now()), !is_there);
        source.agent_count = if is_there { agents.len() } else { source.agent_count };
        source.failures = failures.iter().take(FAILURES_KEPT).cloned().collect();
        let read = source.clone();
        let note = self.0.store.write(move |tx| {
            Box::pin(async move {
                let Some(mut stored) = tx.get::<Source>(&read.id).await? else { return Ok(false) };
                if read.failing && !stored.failing {
                    let reason = read.failures.first().map_or("", |failure| &failure.reason);
                    notice::source_failing(tx, &read.id, &read.url, reason).await?;
                }
                (stored.read_at, stored.agent_count, stored.failures) = (read.read_at, read.agent_count, read.failures);
                stored.failing = read.failing;
                tx.put(&stored).await.map(|()| true)
            })
        });
        if !note.await? {
            // It was removed while we read it.
            self.release(&source.id, |_| true).await?;
        }
        Ok(Added { source, agents, failures })
    }

    async fn take_one(&self, source: &Source, found: &Found, afresh: bool) -> Result<Option<Arc<Agent>>> {
        let url = CardUrl::parse(found.card_url.as_str())?;
        let known = self.find(&url.id());
        if source.removed.contains(&url.id())
            || (!afresh && known.as_ref().is_some_and(|known| known.entry.source_id.is_some()))
        {
            return Ok(known);
        }
        let at_home = url.url().origin() == source.url.origin();
        let (login, managed) = (self.login_of(source)?.filter(|_| at_home), source.managed.unwrap_or(at_home));
        let (clearance, credentialed) = (Clearance { trusted: true, public: found.public }, login.is_some());
        let fetched = self.0.client.card(url.url(), &self.fetch(clearance, login)).await?;
        let listed = source.listed.unwrap_or(self.0.settings.local_mode) && !credentialed;
        let source_id = Some(source.id.clone());
        let new = Entry {
            managed,
            adopted: true,
            listed,
            credentialed,
            source_id: source_id.clone(),
            ..Entry::new(&url, &fetched, clearance)
        };
        let (wants_listed, wants_managed) = (source.listed, source.managed);
        let join = move |known: &mut Entry| {
            if at_home || known.source_id.is_none() {
                known.source_id = source_id;
            }
            if known.token.is_none() && at_home {
                known.credentialed |= credentialed;
            }
            known.managed = wants_managed.unwrap_or(known.managed || managed);
            known.listed = wants_listed.unwrap_or(known.listed) && !known.credentialed;
            (known.adopted, known.clearance.trusted) = (true, true);
        };
        self.admit(new, &fetched, None, join).await?;
        // Whoever adds an agent again has usually just mended it.
        if known.is_some_and(|known| known.entry.failures > 0 || known.entry.card_hash != fetched.body.hash) {
            self.refresh(&url.id()).await?;
        }
        Ok(self.find(&url.id()))
    }

    async fn drop_source(&self, id: &str) -> Result<()> {
        self.catch_up().await?;
        self.release(id, |_| true).await?;
        Ok(self.0.store.take::<Source>(id).await.map(drop)?)
    }

    /// Removes a source's agents that `pick` picks. One that also registered itself stays, on its own.
    async fn release(&self, source_id: &str, pick: impl Fn(&Agent) -> bool) -> Result<()> {
        let is_picked = |agent: &&Arc<Agent>| agent.entry.source_id.as_deref() == Some(source_id) && pick(agent);
        let ids: Vec<String> =
            self.0.index.read().all().filter(is_picked).map(|agent| agent.entry.id.clone()).collect();
        let let_go = |entry: &mut Entry| {
            entry.source_id = None;
            Ok(if entry.token.is_some() { Fate::Keep } else { Fate::Remove })
        };
        for ids in ids.chunks(256) {
            let outcomes = futures_util::future::join_all(ids.iter().map(|id| self.change(id, let_go))).await;
            outcomes
                .into_iter()
                .filter(|outcome| !matches!(outcome, Err(Error::NotFound(_))))
                .collect::<Result<()>>()?;
        }
        Ok(())
    }
}
