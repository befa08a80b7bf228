//! The task ledger: tasks of both directions, and the sending and following of outbound ones.
//!
//! A task is an append-only log of [`Step`]s. Whatever it still needs follows from that log, so a restart, a
//! takeover and an ordinary next step are the same case.

mod broadcast;
mod closing;
mod detail;
mod driver;
mod error;
mod handle;
mod import;
mod lineage;
mod list;
mod outbound;
mod overview;
mod question;
mod step;
mod summary;
mod task;
mod updates;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use oacp_client::{Client, Endpoint, Target};
use oacp_protocol::Findings;
use oacp_store::Store;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use broadcast::Broadcast;
pub use closing::Audience;
pub use error::{Error, Result};
pub use handle::{Handle, detached};
pub use import::import_task;
pub use lineage::Lineage;
pub use list::Query;
pub use outbound::{Input, Submission, Wait};
pub use overview::{Attention, Overview};
pub use step::{Access, Direction, Hook, Origin, Route, Step, Via};
pub use summary::Summary;
pub use task::{Mailbox, Task};
pub use updates::HookTarget;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long an API request waits, and how long a get or a cancel may take.
    pub call_timeout: Duration,
    /// How long a send may stay unanswered.
    pub task_timeout: Duration,
    /// The most that an agent may put in one event, or in one task.
    pub max_task_bytes: usize,
}

/// What the ledger must be told about the agents that it calls.
pub trait Directory: Send + Sync {
    /// The guard and credential for a task's route, as they stand now. After a database failure it is asked
    /// again; any other error means that the call is not made.
    fn target<'a>(&'a self, origin: &'a Origin, route: &'a Route) -> BoxFuture<'a, Result<Target>>;

    /// Takes note of what a call showed. `sent` is how a send ended, if the call was one.
    fn learn<'a>(
        &'a self,
        origin: &'a Origin,
        sent: Option<Result<&'a Endpoint, String>>,
        findings: &'a Findings,
    ) -> BoxFuture<'a, ()>;
}

/// Takes the next step of an inbound task: runs its queued turn, or ends one that was cut off.
pub type InboundDriver = Box<dyn Fn(Handle) -> BoxFuture<'static, Result<()>> + Send + Sync>;

/// Clones share one ledger.
#[derive(Clone)]
pub struct Ledger(Arc<Inner>);

struct Inner {
    store: Store,
    client: Client,
    settings: Settings,
    directory: Arc<dyn Directory>,
    inbound: OnceLock<InboundDriver>,
    live: handle::LiveTasks,
    broadcasts: broadcast::Lanes,
    open_sends: AtomicUsize,
    drivers: TaskTracker,
    /// Nothing new begins, and following stops.
    draining: CancellationToken,
    /// Whatever still runs is dropped.
    aborted: CancellationToken,
    reconfigured: watch::Sender<()>,
}

impl Ledger {
    /// A ledger that serves requests. [`Self::start`] makes it take up unfinished work too.
    pub fn new(store: Store, client: Client, directory: Arc<dyn Directory>, settings: Settings) -> Self {
        Self(Arc::new(Inner {
            store,
            client,
            settings,
            directory,
            inbound: Default::default(),
            live: Default::default(),
            broadcasts: Default::default(),
            open_sends: Default::default(),
            drivers: Default::default(),
            draining: Default::default(),
            aborted: Default::default(),
            reconfigured: Default::default(),
        }))
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Makes every open call ask the directory again whether it may go on.
    pub fn reconfigured(&self) {
        self.0.reconfigured.send_replace(());
    }
}
