//! Running probes as they fall due, so that a few dead hosts cannot starve the rest.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use oacp_protocol::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{Agent, Registry, Result};

const PER_HOST: usize = 8;
/// A probe that has taken this long is only waiting, and need not keep others from their turn.
const SLOW: Duration = Duration::from_millis(250);

pub(crate) struct Queue {
    slots: Semaphore,
    slow_slots: Semaphore,
    state: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// Agents that wait or are being probed.
    ids: HashSet<String>,
    hosts: HashMap<String, Host>,
}

#[derive(Default)]
struct Host {
    /// Each agent with the time of its last probe, which tells whether it has had another meanwhile.
    waiting: VecDeque<(String, Timestamp)>,
    workers: usize,
}

impl Queue {
    pub fn new(slots: usize, slow_slots: usize) -> Self {
        Self { slots: Semaphore::new(slots), slow_slots: Semaphore::new(slow_slots), state: Mutex::default() }
    }

    /// Trades a slot for a slow one when that is due and one is free, and holds either until it is dropped.
    async fn hold<T>(&self, slot: T) -> Infallible {
        tokio::time::sleep(SLOW).await;
        let _slow_slot = self.slow_slots.acquire().await;
        drop(slot);
        std::future::pending().await
    }

    /// Ends one probe and gives the host's next. A worker that gets none must stop.
    fn next(&self, host: &str, done: Option<&str>) -> Option<(String, Timestamp)> {
        let mut state = self.state.lock();
        done.map(|id| state.ids.remove(id));
        let queue = state.hosts.get_mut(host)?;
        let next = queue.waiting.pop_front();
        queue.workers -= usize::from(next.is_none());
        if queue.workers == 0 {
            state.hosts.remove(host);
        }
        next
    }
}

impl Registry {
    /// Probes this replica's share of the entries, for ever.
    pub async fn run_prober(self) {
        let settings = &self.0.settings;
        let shortest = settings.probe_interval.min(settings.down_probe_interval);
        let tick = (shortest / 10).clamp(Duration::from_millis(50), Duration::from_secs(2));
        loop {
            let now = Timestamp::now();
            let mut due: Vec<_> = self.0.index.read().all().filter(|agent| agent.due_at <= now).cloned().collect();
            due.sort_unstable_by_key(|agent| agent.due_at);
            self.0
                .overdue
                .store(due.partition_point(|agent| agent.due_at + settings.probe_interval < now), Ordering::Relaxed);
            metrics::gauge!("oacp_probe_lag_seconds")
                .set(due.first().map_or(Duration::ZERO, |agent| now.since(agent.due_at)));
            due.iter()
                .filter(|agent| self.0.store.is_my_share(&agent.entry.id))
                .for_each(|agent| self.probe_soon(agent));
            drop(due);
            tokio::time::sleep(tick).await;
        }
    }

    pub(crate) fn probe_soon(&self, agent: &Agent) {
        let (entry, mut state) = (&agent.entry, self.0.queue.state.lock());
        if state.ids.contains(&entry.id) {
            return;
        }
        state.ids.insert(entry.id.clone());
        let host = state.hosts.entry(entry.host.clone()).or_default();
        host.waiting.push_back((entry.id.clone(), entry.checked_at));
        if host.workers < PER_HOST {
            host.workers += 1;
            tokio::spawn(self.clone().work_through(entry.host.clone()));
        }
    }

    async fn work_through(self, host: String) {
        let mut next = self.0.queue.next(&host, None);
        while let Some((id, checked_at)) = next {
            if let Err(error) = self.probe_in_turn(&id, checked_at).await {
                tracing::warn!(agent = id, %error, "could not record a probe");
                tokio::time::sleep(Duration::from_secs(5)).await;
            }
            next = self.0.queue.next(&host, Some(&id));
        }
    }

    async fn probe_in_turn(&self, id: &str, checked_at: Timestamp) -> Result<()> {
        let slot = self.0.queue.slots.acquire().await;
        let Some(agent) = self.find(id).filter(|agent| agent.entry.checked_at == checked_at) else { return Ok(()) };
        // Boxed, so that a worker that only waits for its turn is small.
        let attempt = tokio::select! {
            attempt = Box::pin(self.attempt(&agent)) => attempt?,
            never = self.0.queue.hold(slot) => match never {},
        };
        Box::pin(self.record_attempt(&agent, attempt)).await
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn probes_that_hang_make_room_until_the_slow_slots_are_taken_too() {
        for slow_slots in [0, 5] {
            let (queue, started) = (Queue::new(2, slow_slots), Mutex::new(0));
            let hang = async || {
                let slot = queue.slots.acquire().await;
                *started.lock() += 1;
                queue.hold(slot).await
            };
            let mut probes = Box::pin(join_all((0..20).map(|_| hang())));
            for _ in 0..6 {
                drop(tokio::time::timeout(SLOW * 6 / 5, &mut probes).await);
            }
            assert_eq!(*started.lock(), 2 + slow_slots);
        }
    }
}
