//! The inbound side: published cards, pairing, the A2A service, turns and webhooks.

mod alerts;
mod announce;
mod callers;
mod cards;
mod deliveries;
mod files;
mod history;
mod identity;
mod lanes;
mod publication;
mod recorder;
mod revoked;
mod runner;
mod service;
mod skills;
mod turn;

use std::collections::HashSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use oacp_egress::Egress;
use oacp_ledger::Ledger;
use oacp_store::Store;
use oacp_store::secrets::{ExposeSecret, Key, SecretString, TokenHash};
use parking_lot::Mutex;
use tokio::sync::watch;

pub use alerts::{AlertFormat, AlertSettings, AlertTarget};
pub use announce::{Announcement, Announcer};
pub use callers::{Caller, PairError, Paired};
pub use cards::Served;
pub use files::{read_open_text, read_text, unseen_cause};
pub use identity::{Identity, IdentitySource};
pub use publication::{Limits, Profile, Publication, Settings};
pub use runner::{Failure, Modes, Output, Runner, Turn};
pub use service::{Call, Refusal, Reply, delegation_scope};
pub use skills::{Bundle, LeftOff, SkillFile, Skills};

/// The publication in force. A reload swaps it.
pub type Published = Arc<ArcSwap<Publication>>;

/// Clones share one gateway.
#[derive(Clone)]
pub struct Gateway(Arc<Inner>);

struct Inner {
    ledger: Ledger,
    egress: Egress,
    published: Published,
    operator: TokenHash,
    lanes: lanes::Lanes,
    /// Fires when a caller may have lost its access.
    access_changed: watch::Sender<()>,
    /// The callers that the settings let in before some reload.
    earlier_callers: Mutex<HashSet<String>>,
}

/// The token with which the panel calls this deployment's own agents. Replicas agree on it, and it is never stored.
pub fn operator_token(key: &Key) -> SecretString {
    key.derive("oacp operator")
}

impl Gateway {
    /// Starts the gateway, and with it the ledger's background work.
    pub fn start(ledger: Ledger, egress: Egress, published: Published) -> Self {
        let operator = TokenHash::of(operator_token(ledger.store().key()).expose_secret());
        let gateway = Self(Arc::new(Inner {
            ledger,
            egress,
            published,
            operator,
            lanes: Default::default(),
            access_changed: Default::default(),
            earlier_callers: Default::default(),
        }));
        gateway.want_alerts();
        let driver = gateway.clone();
        gateway.0.ledger.start(Box::new(move |handle| Box::pin(driver.clone().drive(handle))));
        tokio::spawn(gateway.clone().queue_alerts_for_ever());
        tokio::spawn(gateway.clone().deliver_for_ever());
        tokio::spawn(gateway.clone().watch_callers());
        tokio::spawn(gateway.clone().keep_cancelling_revoked());
        gateway
    }

    pub fn publication(&self) -> Arc<Publication> {
        self.0.published.load_full()
    }

    /// Puts a publication in force. Open streams that it no longer allows are closed, and the work of callers
    /// that it leaves out is cancelled.
    pub fn publish(&self, publication: Publication) {
        self.0.earlier_callers.lock().extend(callers::from_settings(&self.publication().settings));
        self.0.published.store(Arc::new(publication));
        self.want_alerts();
        self.0.access_changed.send_replace(());
    }

    fn store(&self) -> &Store {
        self.0.ledger.store()
    }
}
