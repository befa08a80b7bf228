//! A request, as the call that waits for it sees it.

use oacp_protocol::Timestamp;
use oacp_store::{Result, Subscription};
use tokio::time::{sleep, timeout};

use super::{Approval, Approvals, Decision, Ending, RETRY_AFTER};

/// Dropping it withdraws the request.
pub(crate) struct Held {
    pub request: Approval,
    approvals: Approvals,
    changes: Subscription,
    is_pending: bool,
}

impl Approvals {
    /// Puts a request before the operator, unless there is no room for it.
    pub(crate) async fn ask(&self, request: Approval) -> Result<Option<Held>> {
        let changes = self.store.feed().subscribe(self.store.feed().head());
        // Made first, since the write goes on even if the call is dropped during it.
        let mut held = Held { request, approvals: self.clone(), changes, is_pending: true };
        held.is_pending = self.hold(held.request.clone()).await?;
        if !held.is_pending {
            return Ok(None);
        }
        Ok(Some(held))
    }
}

impl Held {
    /// Waits until the operator approves, or the request is over. [`Self::settle`] tells how it ended.
    pub async fn answer(&mut self) -> Ending {
        let patience = self.request.expires_at.since(Timestamp::now());
        let approver = timeout(patience, self.approver()).await;
        approver.ok().flatten().map_or(Ending::Expired, |by| Ending::Approved { by })
    }

    async fn approver(&mut self) -> Option<String> {
        loop {
            match self.approvals.store.get::<Approval>(&self.request.id).await {
                Ok(Some(Approval { approved_by: None, .. })) => {
                    drop(self.changes.until_written::<Approval>(&self.request.id).await);
                }
                Ok(stored) => return stored?.approved_by,
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    pub async fn settle(mut self, ending: Ending) -> Result<Decision> {
        let decision = self.approvals.settle(self.request.clone(), ending).await?;
        self.is_pending = false;
        Ok(decision)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if !self.is_pending {
            return;
        }
        let approvals = self.approvals.clone();
        let request = self.request.clone();
        tokio::spawn(async move {
            let ending = Ending::Withdrawn { reason: "the call was cancelled" };
            while approvals.settle(request.clone(), ending.clone()).await.is_err_and(|error| error.is_transient()) {
                sleep(RETRY_AFTER).await;
            }
        });
    }
}
