//! Keeping the index in step with the database. One task does all the writing to it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use oacp_protocol::Timestamp;
use oacp_store::{AgentRow, Change, Gap, Subscription};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use crate::index::{Digest, Seating};
use crate::{Agent, Entry, Registry, Result};

const PAGE: usize = 500;
/// How long after its first-seen second an agent might still arrive from another commit or replica.
const SETTLING: Duration = Duration::from_secs(1);

impl Registry {
    pub(crate) async fn start_mirror(&self) -> Result<()> {
        let feed = self.0.store.feed();
        let changes = feed.subscribe(feed.head());
        self.reload().await?;
        self.0.mirrored.send_replace(changes.position());
        tokio::spawn(self.clone().mirror(changes));
        Ok(())
    }

    /// Waits until the index reflects every commit so far, by any replica.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let newest = self.0.store.feed().newest().await?;
        let mut mirrored = self.0.mirrored.subscribe();
        let waited = timeout(Duration::from_secs(10), mirrored.wait_for(|mirrored| *mirrored >= newest)).await;
        waited.map(drop).map_err(|_| oacp_store::Error::Overloaded.into())
    }

    async fn mirror(self, mut changes: Subscription) {
        let mut tick = interval(Duration::from_millis(500));
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let first = tokio::select! {
                first = changes.next() => first,
                _ = tick.tick() => {
                    if self.seat_some().await {
                        tick.reset_immediately();
                    }
                    continue;
                }
            };
            let touched = touched_agents(first, &mut changes).await;
            while let Err(error) = self.apply(touched.as_ref()).await {
                tracing::warn!(%error, "could not read changed agents; trying again");
                sleep(Duration::from_secs(1)).await;
            }
            self.0.mirrored.send_replace(changes.position());
        }
    }

    /// Gives slots to some loose agents, and tells whether more are ready.
    async fn seat_some(&self) -> bool {
        const AT_ONCE: usize = 2048;
        self.0.index.write().unseat_if_ragged();
        let (first_slot, agents) = self.0.index.read().ready_to_seat(Timestamp::now() - SETTLING, AT_ONCE);
        let count = agents.len();
        if count > 0
            && let Ok(seating) = tokio::task::spawn_blocking(move || Seating::plan(first_slot, agents)).await
        {
            self.0.index.write().seat(seating);
        }
        count == AT_ONCE
    }

    async fn apply(&self, touched: Option<&HashSet<String>>) -> Result<()> {
        let Some(touched) = touched else { return self.reload().await };
        let ids: Vec<&str> = touched.iter().map(String::as_str).collect();
        for ids in ids.chunks(PAGE) {
            let mut unsettled: HashSet<&str> = ids.iter().copied().collect();
            let known: Vec<&str> = ids.iter().copied().filter(|id| self.find(id).is_some()).collect();
            // Most changes are probes, which leave the card alone.
            let entries: Vec<Entry> =
                if known.is_empty() { Vec::new() } else { self.0.store.agent_entries(&known).await? };
            for entry in entries {
                if let Some(old) = self.find(&entry.id).filter(|old| old.has_card_of(&entry)) {
                    unsettled.remove(entry.id.as_str());
                    self.show(Agent::new(entry, old.digest.clone(), &self.0.settings));
                }
            }
            if !unsettled.is_empty() {
                for row in self.0.store.agents::<Entry>(&Vec::from_iter(unsettled.iter().copied())).await? {
                    unsettled.remove(row.entry.id.as_str());
                    self.show(self.digest(row));
                }
                unsettled.into_iter().for_each(|id| self.0.index.write().set(id, None));
            }
        }
        Ok(())
    }

    async fn reload(&self) -> Result<()> {
        let mut gone: HashSet<String> = self.0.index.read().all().map(|agent| agent.entry.id.clone()).collect();
        let mut last = String::new();
        loop {
            let rows = self.0.store.agents_after::<Entry>(&last, PAGE as i64).await?;
            let Some(row) = rows.last() else { break };
            last.clone_from(&row.entry.id);
            for row in rows {
                gone.remove(&row.entry.id);
                self.show(self.digest(row));
            }
        }
        gone.iter().for_each(|id| self.0.index.write().set(id, None));
        Ok(())
    }

    pub(crate) fn digest(&self, AgentRow { entry, card }: AgentRow<Entry>) -> Agent {
        let digest = Arc::new(Digest::new(&entry, &card));
        self.0.cards.keep(&digest, &card, self.counts().card_bytes);
        Agent::new(entry, digest, &self.0.settings)
    }

    fn show(&self, agent: Agent) {
        let agent = Arc::new(agent);
        self.0.index.write().set(&agent.entry.id, Some(agent.clone()));
    }
}

/// The agents that this commit and those already behind it touched, or nothing if that is no longer known.
async fn touched_agents(
    first: Result<Arc<oacp_store::Batch>, Gap>,
    changes: &mut Subscription,
) -> Option<HashSet<String>> {
    let (mut batch, mut ids) = (first.ok()?, HashSet::new());
    loop {
        ids.extend(batch.changes.iter().filter_map(|change| match change {
            Change::Agent { id, .. } => Some(id.clone()),
            _ => None,
        }));
        if !changes.is_behind() || ids.len() >= PAGE {
            return Some(ids);
        }
        batch = changes.next().await.ok()?;
    }
}
