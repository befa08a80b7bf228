//! The change feed: every commit, from any replica, once and in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use oacp_protocol::State;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::sql::{Backend, Pool, number, query};
use crate::{ReplicaId, Result};

const IN_MEMORY: usize = 128;
const PAGE: i64 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// `was` is the state before this commit, and absent for a new task.
    Task {
        id: String,
        state: State,
        was: Option<State>,
        version: i64,
    },
    TaskGone {
        id: String,
    },
    /// `quiet` means that nothing moved but the times of the last probe.
    Agent {
        id: String,
        quiet: bool,
    },
    Document {
        kind: String,
        id: String,
    },
    Deliveries,
}

/// What one commit changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    #[serde(skip)]
    pub number: i64,
    pub origin: ReplicaId,
    pub changes: Vec<Change>,
}

/// The reader fell so far behind that changes are gone. It now stands at the newest, and must read the state afresh.
#[derive(Debug, PartialEq, Eq)]
pub struct Gap;

#[derive(Clone)]
pub struct Feed(Arc<Shared>);

struct Shared {
    reads: Pool,
    recent: Mutex<VecDeque<Arc<Batch>>>,
    head: watch::Sender<i64>,
    behind: Notify,
    document_commits: AtomicU64,
}

impl Feed {
    /// How many commits stay on disk for readers that resume.
    pub(crate) const KEPT: i64 = 10_000;

    pub(crate) async fn start(reads: Pool, stop: CancellationToken) -> Result<Self> {
        let head = watch::Sender::new(newest(&reads).await?);
        let (recent, behind, document_commits) = Default::default();
        let feed = Self(Arc::new(Shared { reads, recent, head, behind, document_commits }));
        if let Pool::Postgres { pool, .. } = &feed.0.reads {
            let options = PgConnectOptions::clone(&pool.connect_options());
            tokio::spawn(stop.clone().run_until_cancelled_owned(feed.clone().listen(options)));
        }
        tokio::spawn(stop.run_until_cancelled_owned(feed.clone().tail()));
        Ok(feed)
    }

    /// The number of the newest commit that this process knows.
    pub fn head(&self) -> i64 {
        *self.0.head.borrow()
    }

    /// The number of the newest commit by any replica.
    pub async fn newest(&self) -> Result<i64> {
        if self.0.reads.backend() == Backend::Postgres {
            self.catch_up().await?;
        }
        Ok(self.head())
    }

    /// Reads every commit after number `after`.
    pub fn subscribe(&self, after: i64) -> Subscription {
        Subscription { feed: self.clone(), head: self.0.head.subscribe(), position: after, ready: VecDeque::new() }
    }

    pub(crate) fn document_commits(&self) -> u64 {
        self.0.document_commits.load(Ordering::Acquire)
    }

    /// Takes a commit if it is the next one; one that comes early is read from the table in its turn.
    pub(crate) fn publish(&self, batch: Batch) {
        if batch.changes.iter().any(|change| matches!(change, Change::Document { .. })) {
            self.0.document_commits.fetch_add(1, Ordering::Release);
        }
        let mut recent = self.0.recent.lock();
        let number = batch.number;
        if number == self.head() + 1 {
            recent.truncate(IN_MEMORY - 1);
            recent.push_front(Arc::new(batch));
            self.0.head.send_replace(number);
        } else if number > self.head() {
            self.0.behind.notify_one();
        }
    }

    async fn catch_up(&self) -> Result<()> {
        loop {
            let batches = self.read(self.head()).await?;
            let is_last_page = batches.len() < PAGE as usize;
            if let Some(first) = batches.first() {
                // Skips what was pruned while we were away; subscribers then meet a gap.
                let mut recent = self.0.recent.lock();
                if first.number > self.head() + 1 {
                    recent.clear();
                    self.0.head.send_replace(first.number - 1);
                }
            }
            batches.into_iter().for_each(|batch| self.publish(batch));
            if is_last_page {
                return Ok(());
            }
        }
    }

    async fn read(&self, after: i64) -> Result<Vec<Batch>> {
        let select = query("SELECT number, body FROM changes WHERE number > ? ORDER BY number LIMIT ?");
        let rows = select.bind(after).bind(PAGE).rows(&self.0.reads).await?;
        rows.iter().map(|row| Ok(Batch { number: row.int(0)?, ..row.json(1)? })).collect()
    }

    async fn tail(self) {
        loop {
            // A notification can be lost while the listener reconnects, so replicas also look each second.
            let woken = tokio::time::timeout(Duration::from_secs(1), self.0.behind.notified()).await.is_ok();
            if (woken || self.0.reads.backend() == Backend::Postgres)
                && let Err(error) = self.catch_up().await
            {
                tracing::debug!(%error, "could not read the change feed");
            }
        }
    }

    async fn listen(self, options: PgConnectOptions) {
        let pool =
            PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None).connect_lazy_with(options);
        loop {
            if let Ok(mut listener) = PgListener::connect_with(&pool).await
                && listener.listen("oacp_changes").await.is_ok()
            {
                while listener.recv().await.is_ok() {
                    self.0.behind.notify_one();
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn newest(reads: &Pool) -> Result<i64> {
    number(&query("SELECT MAX(number) FROM changes").rows(reads).await?)
}

pub struct Subscription {
    feed: Feed,
    head: watch::Receiver<i64>,
    position: i64,
    ready: VecDeque<Arc<Batch>>,
}

impl Subscription {
    /// The number of the last commit handed out.
    pub fn position(&self) -> i64 {
        self.position
    }

    /// Whether a commit is known that has not been handed out.
    pub fn is_behind(&self) -> bool {
        self.position < self.feed.head()
    }

    /// Waits for a commit that writes or deletes this document.
    pub async fn until_written<T: crate::Document>(&mut self, id: &str) -> Result<(), Gap> {
        let wanted = Change::Document { kind: T::KIND.into(), id: id.to_owned() };
        while !self.next().await?.changes.contains(&wanted) {}
        Ok(())
    }

    /// Waits for the next commit. It can be cancelled without losing one.
    pub async fn next(&mut self) -> Result<Arc<Batch>, Gap> {
        while self.ready.is_empty() {
            let position = self.position;
            drop(self.head.wait_for(|head| *head > position).await);
            let in_memory = self.feed.0.recent.lock().iter().find(|batch| batch.number == position + 1).cloned();
            if let Some(batch) = in_memory {
                self.ready.push_back(batch);
            } else if let Ok(batches) = self.feed.read(position).await {
                if batches.first().is_none_or(|first| first.number != position + 1) {
                    self.position = self.feed.head();
                    return Err(Gap);
                }
                self.ready.extend(batches.into_iter().map(Arc::new));
            } else {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
        let batch = self.ready.pop_front().ok_or(Gap)?;
        self.position = batch.number;
        Ok(batch)
    }
}
