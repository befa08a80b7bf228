//! Reading the registry: look-ups, lists and records.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use oacp_protocol::Json;
use oacp_protocol::card::Card;
use oacp_store::{AgentRow, Page};

use crate::{Agent, Counts, Entry, Error, Filter, Probe, Registry, Result};

/// An agent with its card's own text.
#[derive(Clone, Debug)]
pub struct Record {
    pub agent: Arc<Agent>,
    pub card: String,
}

impl Record {
    /// Appends ADP's Record.
    pub fn write(&self, out: &mut String) {
        let entry = &self.agent.entry;
        out.reserve(self.card.len() + entry.url.len() + 400);
        out.extend(["{\"id\":\"", &entry.id, "\",\"url\":", Json::of(&entry.url).get(), ",\"card\":", &self.card]);
        write!(out, ",\"firstSeenAt\":\"{}\",", entry.first_seen_at).expect("a string takes any text");
        match entry.changed_at.zip(entry.prev_hash.as_ref()) {
            Some((at, hash)) => out.push_str(&format!("\"changedAt\":\"{at}\",\"prevHash\":{}", Json::of(hash).get())),
            None => out.push_str("\"changedAt\":null,\"prevHash\":null"),
        }
        self.agent.write_state(out);
    }

    pub fn json(&self) -> String {
        let mut out = String::new();
        self.write(&mut out);
        out
    }
}

impl Registry {
    /// Looks in the index alone.
    pub fn find(&self, id: &str) -> Option<Arc<Agent>> {
        self.0.index.read().get(id).cloned()
    }

    /// Also finds an agent that another replica registered a moment ago.
    pub async fn agent(&self, id: &str) -> Result<Arc<Agent>> {
        if let Some(agent) = self.find(id) {
            return Ok(agent);
        }
        self.catch_up().await?;
        self.find(id).ok_or(Error::NotFound("agent"))
    }

    pub async fn record(&self, id: &str) -> Result<Record> {
        let agent = self.agent(id).await?;
        match self.0.cards.text(&agent.digest) {
            Some(card) => Ok(Record { agent, card }),
            None => self.read_records(vec![agent]).await?.pop().ok_or(Error::NotFound("agent")),
        }
    }

    /// These agents with their cards, less any that have just been removed.
    pub async fn records(&self, agents: Vec<Arc<Agent>>) -> Result<Vec<Record>> {
        let (mut records, mut missing) = (Vec::new(), Vec::new());
        for agent in agents {
            match self.0.cards.text(&agent.digest) {
                Some(card) => records.push(Record { agent, card }),
                None => missing.push(agent),
            }
        }
        if !missing.is_empty() {
            records.extend(self.read_records(missing).await?);
            records.sort_by_key(|record| std::cmp::Reverse(record.agent.cursor()));
        }
        Ok(records)
    }

    async fn read_records(&self, agents: Vec<Arc<Agent>>) -> Result<Vec<Record>> {
        let ids: Vec<&str> = agents.iter().map(|agent| agent.entry.id.as_str()).collect();
        let rows = self.0.store.agents::<Entry>(&ids).await?;
        let pair = |row: AgentRow<Entry>| {
            let agent = agents.iter().find(|agent| agent.entry.id == row.entry.id)?;
            if agent.has_card_of(&row.entry) {
                self.0.cards.keep(&agent.digest, &row.card, self.counts().card_bytes);
                return Some(Record { card: row.card, agent: agent.clone() });
            }
            // The card changed since the index was read. The row is whole, but must not show what is now unlisted.
            Some(self.unindexed(row)).filter(|record| record.agent.entry.listed || !agent.entry.listed)
        };
        Ok(rows.into_iter().filter_map(pair).collect())
    }

    pub(crate) fn unindexed(&self, row: AgentRow<Entry>) -> Record {
        Record { card: row.card.clone(), agent: Arc::new(self.digest(row)) }
    }

    /// What the card says.
    pub fn read_card(&self, record: &Record) -> Arc<Card> {
        self.0.cards.parsed(&record.agent.digest, &record.card)
    }

    pub fn search(&self, filter: &Filter, limit: usize) -> Page<Arc<Agent>> {
        self.with_page(filter, limit, |page| Page {
            items: page.items.into_iter().cloned().collect(),
            next_cursor: page.next_cursor,
        })
    }

    /// Lends a page to `read`, which must be quick: the index waits for it.
    pub fn with_page<T>(&self, filter: &Filter, limit: usize, read: impl FnOnce(Page<&Arc<Agent>>) -> T) -> T {
        let index = self.0.index.read();
        let mut items = index.search(filter, limit.saturating_add(1));
        let has_more = items.len() > limit;
        items.truncate(limit);
        let next_cursor = items.last().filter(|_| has_more).map(|last| last.cursor().to_string());
        read(Page { items, next_cursor })
    }

    pub fn counts(&self) -> Counts {
        self.0.index.read().counts
    }

    /// How many entries are late for their probe by more than one interval.
    pub fn overdue(&self) -> usize {
        self.0.overdue.load(Ordering::Relaxed)
    }

    /// An agent's latest probes, oldest first.
    pub async fn probes(&self, id: &str) -> Result<Vec<Probe>> {
        Ok(self.0.store.agent_entries::<Entry>(&[id]).await?.pop().map(|entry| entry.probes).unwrap_or_default())
    }
}
