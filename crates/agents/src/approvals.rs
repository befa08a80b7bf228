//! Holding an act until the operator decides. Requests are on disk, so any replica can take the decision.

use std::time::Duration;

use oacp_protocol::{Json, Timestamp};
use oacp_store::{Alert, AlertEvent, Change, Document, Result, Store, random_id};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::settings::{Level, RiskProfile};

const DECISIONS_KEPT_FOR: Duration = Duration::from_secs(90 * 86_400);
const MAX_PENDING: usize = 1000;
/// The inbox shows every request whole.
const MAX_PENDING_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub tool: String,
    pub arguments: Json,
    pub requested_by: String,
    /// The inbound task whose agent asks.
    pub task_id: Option<String>,
    pub expires_at: Timestamp,
}

impl Document for Approval {
    const KIND: &'static str = "approval";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Approved,
    Denied,
    Expired,
    Withdrawn,
}

/// How a request ended. The first one recorded stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub request: Approval,
    pub verdict: Verdict,
    pub by: Option<String>,
    pub at: Timestamp,
}

impl Document for Decision {
    const KIND: &'static str = "decision";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.request.id.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.at + DECISIONS_KEPT_FOR)
    }
}

#[derive(Clone)]
pub struct Approvals {
    store: Store,
}

/// What wants to act.
pub(crate) struct Act<'a> {
    pub tool: &'a str,
    pub arguments: &'a Json,
    pub requested_by: &'a str,
    pub task_id: Option<&'a str>,
    pub risk: &'a RiskProfile,
}

impl Act<'_> {
    /// Whether the operator listed this very tool. `*` does not count, or it would undo a read-only level.
    pub fn is_named_safe(&self) -> bool {
        self.risk.auto_approve.iter().any(|name| name == self.tool)
    }

    fn is_auto_approved(&self) -> bool {
        self.is_named_safe() || self.risk.auto_approve.iter().any(|name| name == "*")
    }
}

/// Withdraws a request whose caller has gone.
struct Pending(Approvals, Option<Approval>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(request) = self.1.take() {
            let approvals = self.0.clone();
            tokio::spawn(async move { approvals.settle(request, Verdict::Withdrawn, None).await });
        }
    }
}

impl Approvals {
    pub fn new(store: Store) -> Self {
        Self { store }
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

    /// Takes the operator's decision, if the request is still pending.
    pub async fn decide(&self, id: &str, approve: bool, by: String) -> Result<Option<Decision>> {
        let Some(request) = self.store.get::<Approval>(id).await? else { return Ok(None) };
        let verdict = if approve { Verdict::Approved } else { Verdict::Denied };
        Ok(Some(self.settle(request, verdict, Some(by)).await?).filter(|decision| decision.verdict == verdict))
    }

    /// Lets an act through, or says why not. `on_hold` is told when it begins to wait.
    pub(crate) async fn authorize(&self, act: Act<'_>, on_hold: &(dyn Fn(&Approval) + Sync)) -> Result<(), String> {
        let verdict = match act.risk.level {
            Level::Full => return Ok(()),
            Level::Readonly => {
                return Err(format!("{} is refused: this caller's autonomy is read-only. Nothing was sent.", act.tool));
            }
            Level::Supervised if act.is_auto_approved() => return Ok(()),
            Level::Supervised => self
                .ask(&act, on_hold)
                .await
                .map_err(|error| format!("approval could not be asked for: {error}. Nothing was sent."))?
                .ok_or("too much already waits for the operator's approval; try again later. Nothing was sent.")?,
        };
        match verdict {
            Verdict::Approved => Ok(()),
            Verdict::Denied => Err(format!("the operator denied {}. Nothing was sent.", act.tool)),
            Verdict::Expired | Verdict::Withdrawn => {
                Err(format!("{} timed out waiting for the operator's approval. Nothing was sent.", act.tool))
            }
        }
    }

    /// Waits for a verdict, unless there is no room for the request.
    async fn ask(&self, act: &Act<'_>, on_hold: &(dyn Fn(&Approval) + Sync)) -> Result<Option<Verdict>> {
        let patience = Duration::from(act.risk.approval_timeout_secs);
        let request = Approval {
            id: random_id("p"),
            tool: act.tool.to_owned(),
            arguments: act.arguments.clone(),
            requested_by: act.requested_by.to_owned(),
            task_id: act.task_id.map(str::to_owned),
            expires_at: Timestamp::now() + patience,
        };
        let mut pending = Pending(self.clone(), Some(request.clone()));
        let mut changes = self.store.feed().subscribe(self.store.feed().head());
        if !self.hold(request.clone()).await? {
            pending.1 = None;
            return Ok(None);
        }
        on_hold(&request);
        let is_ours = |change: &Change| matches!(change, Change::Document { id, .. } if *id == request.id);
        let decided = async {
            while changes.next().await.is_ok_and(|batch| !batch.changes.iter().any(is_ours))
                || !matches!(self.store.get::<Decision>(&request.id).await, Ok(Some(_)))
            {}
        };
        drop(timeout(patience, decided).await);
        let decision = self.settle(request, Verdict::Expired, None).await?;
        pending.1 = None;
        Ok(Some(decision.verdict))
    }

    /// Stores a request if there is room, and tells whether there was.
    async fn hold(&self, request: Approval) -> Result<bool> {
        let write = self.store.write(move |tx| {
            Box::pin(async move {
                let (count, bytes) = tx.measure::<Approval>().await?;
                if count >= MAX_PENDING || bytes + request.arguments.get().len() > MAX_PENDING_BYTES {
                    return Ok(false);
                }
                tx.raise(Alert::new(AlertEvent::ApprovalWaiting, &request.id, &request.requested_by, &request.tool))
                    .await?;
                tx.put(&request).await.map(|()| true)
            })
        });
        write.await
    }

    async fn settle(&self, request: Approval, verdict: Verdict, by: Option<String>) -> Result<Decision> {
        let write = self.store.write(move |tx| {
            Box::pin(async move {
                if let Some(earlier) = tx.get::<Decision>(&request.id).await? {
                    return Ok(earlier);
                }
                tx.delete::<Approval>(&request.id).await?;
                let decision = Decision { request, verdict, by, at: Timestamp::now() };
                tx.put(&decision).await.map(|()| decision)
            })
        });
        write.await
    }
}
