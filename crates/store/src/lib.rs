//! The only SQL: migrations, the batching writer, leases and the change feed, on SQLite or PostgreSQL.
//!
//! Writes take turns, across replicas too. So a check made inside [`Store::write`] holds until it commits, and
//! the feed's numbers are in commit order.

mod agents;
mod alerts;
mod deliveries;
mod documents;
mod error;
mod feed;
mod files;
mod identity;
pub mod legacy;
mod open;
mod pool;
mod postgres;
mod replicas;
mod schema;
pub mod secrets;
mod sql;
mod tasks;
mod throttle;
mod transfer;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

pub use agents::AgentRow;
pub use alerts::{Alert, AlertEvent, AlertItem, Gathered};
pub use deliveries::{Delivery, QueueHead};
pub use documents::{Document, Stored};
pub use error::{Error, Result};
pub use feed::{Batch, Change, Feed, Gap, Subscription};
pub use identity::{DatabaseId, Identity, InboundTask, KeyFingerprint, sign};
pub use open::Location;
pub use replicas::{Replica, ReplicaId};
pub use tasks::{AgentCounts, Log, OutcomeRow, ScopeQuery, ScopeRow, TaskFilter, TaskRow, TaskWrite};
pub use throttle::Limit;
pub use transfer::ImportFile;
pub use writer::Tx;

/// A handle on the database. Clones share the writer, the pools and the feed.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    reads: sql::Pool,
    writer: writer::Writer,
    feed: Feed,
    vault: secrets::Vault,
    cache: documents::Cache,
    membership: replicas::Membership,
    stop: tokio_util::sync::CancellationToken,
    /// Held while an SQLite file is open, to keep a second server out.
    lock: parking_lot::Mutex<Option<std::fs::File>>,
}

impl Store {
    /// Whether other processes may write to this database too.
    pub fn is_shared(&self) -> bool {
        self.0.reads.backend() == sql::Backend::Postgres
    }

    pub fn feed(&self) -> &Feed {
        &self.0.feed
    }

    /// Whether the database answers.
    pub async fn ping(&self) -> Result<()> {
        sql::query("SELECT 1").rows(&self.0.reads).await.map(drop)
    }
}

/// One page of a list.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

/// A number that orders records by creation: microseconds, then ten bits that set replicas apart.
pub fn next_seq() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64);
    let micros = LAST.update(Ordering::Relaxed, Ordering::Relaxed, |last| now.max(last + 1));
    now.max(micros + 1) << 10 | rand::random_range(0..1024)
}

/// The lowest sequence number of a given time.
pub fn seq_at(time: oacp_protocol::Timestamp) -> i64 {
    time.0.saturating_mul(1000 << 10)
}

/// A random id such as `b_3185515c2708dace`.
pub fn random_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", rand::random::<u64>())
}
