//! The ADP registry: entries, the search index, the prober, sources, and how to reach each agent.
//!
//! The database is the truth. The index is a view of it that the change feed keeps current, and every write here
//! waits for that view, so a server's own writes show in its next list.

mod address;
mod callee;
mod card_logins;
mod cards;
mod claims;
mod connection;
mod credential;
mod entry;
mod error;
mod flags;
mod history;
mod import;
mod index;
mod layers;
mod mirror;
mod named;
mod notice;
mod probe;
mod prober;
mod reconnect;
mod register;
mod remove;
mod rows;
mod secret_change;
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
pub use callee::{Callee, Experience};
pub use claims::{SetBy, Setting};
pub use connection::{CallSettings, Connection, ShownSecret};
pub use entry::{Entry, Probe};
pub use error::{Error, Result};
pub use flags::{ChosenFlags, Flags};
pub use history::{CardChange, CardVersion};
pub use import::import_agent;
pub use index::{Agent, Counts, Cursor, Filter};
pub use named::Named;
pub use reconnect::ConnectionChange;
pub use register::{Limits, Registered, Registrant};
pub use sources::{Reading, Source, SourceChange, SourceFile, SourceInput};
pub use view::Record;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The guards for fetching cards, and for calling agents.
    pub cards: Guard,
    pub calls: Guard,
    pub own_ports: OwnPorts,
    pub validation: Validation,
    pub max_card_bytes: usize,
    /// In local mode, what the operator adds is listed.
    pub local_mode: bool,
    pub stranger_limits: Limits,
    /// For the server's own account.
    pub local_limits: Limits,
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
    token_commands: sources::TokenCommands,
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
            token_commands: sources::TokenCommands::default(),
            store,
            client,
            settings,
        }));
        registry.start_mirror().await?;
        // Before any source changes, and before `/v1` shows what was listed only for local mode.
        registry.save_each(|entry| entry.lacks_reasons() && !entry.source_ids.is_empty()).await?;
        Ok(registry)
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }
}
