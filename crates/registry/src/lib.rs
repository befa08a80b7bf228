//! The ADP registry: entries, the search index, the prober, sources, and how to reach each agent.
//!
//! The database is the truth. The index is a view of it that the change feed keeps current, and every write here
//! waits for that view, so a server's own writes show in its next list.

mod address;
mod cards;
mod connection;
mod entry;
mod error;
mod history;
mod import;
mod index;
mod manage;
mod mirror;
mod notice;
mod probe;
mod prober;
mod register;
mod sources;
mod view;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use oacp_client::{Client, Guard, OwnPorts};
use oacp_protocol::card::Validation;
use oacp_store::Store;
use parking_lot::RwLock;
use tokio::sync::watch;

pub use address::CardUrl;
pub use connection::{Callee, Connection, ConnectionInput, Experience};
pub use entry::{Entry, Probe};
pub use error::{Error, Result};
pub use history::{CardChange, CardVersion};
pub use import::import_agent;
pub use index::{Agent, Counts, Cursor, Filter};
pub use manage::Flags;
pub use register::{Registered, Registrant};
pub use sources::{Added, Source, SourceInput};
pub use view::Record;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The guards for fetching cards, and for calling agents.
    pub cards: Guard,
    pub calls: Guard,
    pub own_ports: OwnPorts,
    pub validation: Validation,
    pub max_card_bytes: usize,
    /// In local mode every registrant is the operator's own, and what the operator adds is listed.
    pub local_mode: bool,
    /// Limits on strangers, where they apply.
    pub max_per_host: Option<usize>,
    pub attempts_per_hour: Option<usize>,
    pub probe_interval: Duration,
    pub down_probe_interval: Duration,
    pub probe_concurrency: usize,
    /// How many more may wait for hosts that are slow to answer.
    pub slow_probes: usize,
}

/// Clones share one registry.
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    store: Store,
    client: Client,
    settings: Settings,
    index: RwLock<index::Index>,
    cards: cards::Cards,
    /// The last commit that the index reflects.
    mirrored: watch::Sender<i64>,
    queue: prober::Queue,
    overdue: AtomicUsize,
}

impl Registry {
    /// Reads every entry into the index, and keeps the index current from then on.
    pub async fn open(store: Store, client: Client, settings: Settings) -> Result<Self> {
        let registry = Self(Arc::new(Inner {
            mirrored: watch::Sender::new(0),
            queue: prober::Queue::new(settings.probe_concurrency, settings.slow_probes),
            index: RwLock::default(),
            cards: cards::Cards::default(),
            overdue: AtomicUsize::new(0),
            store,
            client,
            settings,
        }));
        registry.start_mirror().await?;
        Ok(registry)
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }
}
