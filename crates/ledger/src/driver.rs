//! Making sure that every task that needs work has exactly one driver, in one replica.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use oacp_store::{Change, ReplicaId};
use tokio::time::{sleep, timeout};

use crate::handle::Slot;
use crate::outbound::Courier;
use crate::{Direction, Error, Handle, InboundDriver, Ledger, Mailbox, Result, Step, Task};

/// How often to look for tasks left without a driver, beside whenever a replica comes or goes.
const SWEEP: Duration = Duration::from_secs(10);

impl Ledger {
    /// Takes up unfinished tasks, now and whenever their owner goes.
    pub fn start(&self, inbound: InboundDriver) {
        if self.0.inbound.set(inbound).is_ok() {
            tokio::spawn(self.0.draining.clone().run_until_cancelled_owned(self.clone().keep_claiming()));
            tokio::spawn(self.0.aborted.clone().run_until_cancelled_owned(self.clone().relay_changes()));
        }
    }

    /// Begins nothing new, and gives sends and turns `grace` to end. What is queued stays on disk.
    pub async fn stop(&self, grace: Duration) {
        self.0.draining.cancel();
        self.0.drivers.close();
        if timeout(grace, self.0.drivers.wait()).await.is_err() {
            tracing::warn!(tasks = self.0.drivers.len(), "stopping with work still running");
        }
        self.0.aborted.cancel();
        self.0.drivers.wait().await;
    }

    pub fn is_stopping(&self) -> bool {
        self.0.draining.is_cancelled()
    }

    /// Resolves once the ledger begins to stop.
    pub async fn stopping(&self) {
        self.0.draining.cancelled().await;
    }

    /// How many tasks this replica is sending, following or running.
    pub fn driven(&self) -> usize {
        self.0.drivers.len()
    }

    async fn keep_claiming(self) {
        let mut replicas = self.0.store.alive();
        loop {
            match self.0.store.claimable_tasks().await {
                // In order, so that queued turns keep their place.
                Ok(tasks) => stream::iter(tasks).map(|(id, owner)| self.claim(id, owner)).buffered(64).collect().await,
                Err(error) => tracing::debug!(%error, "could not look for unfinished tasks"),
            }
            drop(timeout(SWEEP, replicas.changed()).await);
        }
    }

    async fn claim(&self, id: String, old_owner: ReplicaId) {
        let me = self.0.store.replica_id();
        if old_owner == me && self.0.live.get(&id).is_some_and(|handle| handle.seems_driven()) {
            return;
        }
        let take_over = |task: &mut Task| {
            if task.owner == Some(old_owner) && old_owner != me {
                task.owner = Some(me);
                task.push(Step::Resumed);
            }
            Ok(())
        };
        match async { self.open(&id).await?.update(take_over).await }.await {
            Ok(()) | Err(Error::NotFound(_)) => {}
            Err(error) => tracing::warn!(task = id, %error, "could not take up a task"),
        }
    }

    /// Tells tasks in memory of what other replicas wrote.
    async fn relay_changes(self) {
        let mut changes = self.0.store.feed().subscribe(self.0.store.feed().head());
        loop {
            let Ok(batch) = changes.next().await else {
                for handle in self.0.live.all() {
                    if handle.resync().await == Err(Error::NotFound("task")) {
                        handle.note_stored(i64::MAX);
                    }
                }
                continue;
            };
            for change in &batch.changes {
                let (id, version) = match change {
                    Change::Task { id, version, .. } => (id, *version),
                    Change::TaskGone { id } => (id, i64::MAX),
                    _ => continue,
                };
                self.0.live.get(id).inspect(|handle| handle.note_stored(version));
            }
        }
    }
}

impl Handle {
    /// Whether this replica is to work on the task.
    pub fn holds_lease(&self, task: &Task) -> bool {
        task.owner == Some(self.ledger().0.store.replica_id())
    }

    pub(crate) fn drive_if_needed(&self, slot: &mut Slot) {
        let ledger = &self.ledger().0;
        if !slot.driving && self.holds_lease(&slot.task) && !ledger.aborted.is_cancelled() {
            slot.driving = true;
            // Only the commit that created the task can leave a message that is marked as sending but not yet sent.
            let unsent = std::mem::take(&mut slot.just_created) && slot.task.mailbox == Mailbox::Sending;
            // Boxed, since the wrapper would hold room for three copies of it.
            let drive = Box::pin(self.clone().drive(unsent));
            ledger.drivers.spawn(ledger.aborted.clone().run_until_cancelled_owned(drive));
        }
    }

    async fn drive(self, unsent: bool) {
        let mut courier = Courier::new(self.clone(), unsent);
        loop {
            match self.step(&mut courier).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(Error::Store(error)) if error.is_transient() => sleep(Duration::from_secs(1)).await,
                Err(Error::LeaseLost) => {}
                Err(error) => {
                    if error != Error::NotFound("task") {
                        tracing::error!(task = self.id(), %error, "could not go on with a task");
                    }
                    return self.stop_driving().await;
                }
            }
        }
    }

    /// Does the next thing that the task needs, and tells whether to look again.
    async fn step(&self, courier: &mut Courier) -> Result<bool> {
        let ledger = self.ledger();
        let mut slot = self.lock().await?;
        if !self.holds_lease(&slot.task) || (ledger.is_stopping() && !courier.has_unsent()) {
            slot.driving = false;
            return Ok(false);
        }
        let direction = slot.task.origin.direction;
        drop(slot);
        match (direction, ledger.0.inbound.get()) {
            (Direction::Outbound, _) => courier.step().await?,
            (Direction::Inbound, Some(run)) => run(self.clone()).await?,
            (Direction::Inbound, None) => return Err(Error::Busy),
        }
        Ok(true)
    }
}
