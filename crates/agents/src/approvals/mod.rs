//! Holding an act until the operator decides. Requests are on disk, so any replica can take the decision.
//!
//! Only the process in which a call waits records it as approved, so a call that can no longer run never is.

mod held;
mod records;

use std::time::Duration;

use oacp_store::{Alert, AlertEvent, Result, Store};
use tokio::time::{sleep, timeout};

pub(crate) use records::Ending;
pub use records::{Approval, Decision, Verdict};

const MAX_PENDING: usize = 1000;
/// The inbox shows every request whole.
const MAX_PENDING_BYTES: usize = 32 << 20;
/// How long the process in which a call waits has to take note of its approval.
const TAKE_UP_WITHIN: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const ORPHANED: Ending = Ending::Withdrawn { reason: "the server that held the call stopped answering" };

#[derive(Clone)]
pub struct Approvals {
    store: Store,
}

/// What came of the operator's answer.
pub enum Answered {
    /// It stands.
    Taken(Decision),
    /// The request ended in another way first.
    Late(Decision),
    Unknown,
}

impl Approvals {
    pub fn new(store: Store) -> Self {
        Self { store }
    }

    /// Withdraws the requests of processes that are gone, now and whenever a replica goes.
    pub async fn start(&self) -> Result<()> {
        let mut replicas = self.store.alive();
        self.withdraw_orphans().await?;
        let approvals = self.clone();
        tokio::spawn(async move {
            while replicas.changed().await.is_ok() {
                while approvals.withdraw_orphans().await.is_err() {
                    sleep(RETRY_AFTER).await;
                }
            }
        });
        Ok(())
    }

    async fn withdraw_orphans(&self) -> Result<()> {
        let requests = self.pending().await?;
        // Read second, so that it has every replica that has only just come and asked.
        let alive = self.store.replicas().await?;
        for request in requests {
            if alive.iter().all(|replica| Some(replica.id) != request.replica) {
                self.settle(request, ORPHANED).await?;
            }
        }
        Ok(())
    }

    pub async fn pending(&self) -> Result<Vec<Approval>> {
        self.store.list("", MAX_PENDING).await
    }

    pub async fn pending_count(&self) -> Result<usize> {
        self.store.count::<Approval>().await
    }

    pub async fn decisions(&self, limit: usize) -> Result<Vec<Decision>> {
        self.store.list("", limit).await
    }

    pub async fn approve(&self, id: &str, by: String) -> Result<Answered> {
        let mut changes = self.store.feed().subscribe(self.store.feed().head());
        let mark = |request: &mut Option<Approval>| {
            request.as_mut()?.approved_by.get_or_insert(by);
            request.clone()
        };
        let Some(request) = self.store.modify(id, mark).await? else { return self.late(id).await };
        let taken_up = async {
            while !matches!(self.store.get::<Decision>(id).await, Ok(Some(_))) {
                drop(changes.until_written::<Approval>(id).await);
            }
        };
        drop(timeout(TAKE_UP_WITHIN, taken_up).await);
        Ok(Answered::of(self.settle(request, ORPHANED).await?, Verdict::Approved))
    }

    pub async fn deny(&self, id: &str, by: String) -> Result<Answered> {
        let Some(request) = self.store.get::<Approval>(id).await? else { return self.late(id).await };
        Ok(Answered::of(self.settle(request, Ending::Denied { by }).await?, Verdict::Denied))
    }

    async fn late(&self, id: &str) -> Result<Answered> {
        Ok(self.store.get::<Decision>(id).await?.map_or(Answered::Unknown, Answered::Late))
    }

    /// Stores a request if there is room, and tells whether there was.
    async fn hold(&self, request: Approval) -> Result<bool> {
        let write = self.store.write(move |tx| {
            Box::pin(async move {
                let (count, bytes) = tx.measure::<Approval>().await?;
                if count >= MAX_PENDING || bytes + request.arguments.get().len() > MAX_PENDING_BYTES {
                    return Ok(false);
                }
                let alert = Alert::new(AlertEvent::ApprovalWaiting, &request.id, &request.requested_by, &request.tool);
                tx.raise(alert).await?;
                tx.put(&request).await.map(|()| true)
            })
        });
        write.await
    }

    /// Ends a request unless it has ended, and gives the decision that stands.
    async fn settle(&self, request: Approval, ending: Ending) -> Result<Decision> {
        let write = self.store.write(move |tx| {
            Box::pin(async move {
                if let Some(earlier) = tx.get::<Decision>(&request.id).await? {
                    return Ok(earlier);
                }
                tx.delete::<Approval>(&request.id).await?;
                let decision = Decision::new(request, ending);
                tx.put(&decision).await.map(|()| decision)
            })
        });
        write.await
    }
}

impl Answered {
    fn of(decision: Decision, wanted: Verdict) -> Self {
        if decision.verdict == wanted { Self::Taken(decision) } else { Self::Late(decision) }
    }
}
