//! Tasks: a row for lists, and an append-only log. The ledger owns the shape of both bodies.

mod counts;
mod read;
mod write;

use std::time::Duration;

use oacp_protocol::{State, Timestamp};

pub use counts::{AgentCounts, OutcomeRow};
pub use read::{Log, ScopeQuery, ScopeRow, TaskFilter};
pub(crate) use write::write_tasks;

use crate::{Alert, Delivery, ReplicaId};

#[derive(Clone, Debug, Default)]
pub struct TaskRow {
    pub id: String,
    pub seq: i64,
    pub agent_id: String,
    pub direction: &'static str,
    /// Absent for the first task of a conversation.
    pub conversation_id: Option<String>,
    pub parent_id: Option<String>,
    pub broadcast_id: Option<String>,
    /// The caller that may see the task, where that is not just the operator.
    pub scope: Option<String>,
    pub state: State,
    pub context_id: Option<String>,
    pub remote_id: Option<String>,
    /// For an inbound task, the time of its status.
    pub updated_at: Timestamp,
    /// The number of entries in the log. A change of owner adds one, so this is the lease's epoch too.
    pub version: i64,
    /// The replica that drives the task, while it needs driving.
    pub owner: Option<ReplicaId>,
    pub body: String,
}

/// New entries for one task, with the row as it stands after them.
#[derive(Clone, Debug, Default)]
pub struct TaskWrite {
    pub row: TaskRow,
    /// The version that the entries follow; 0 creates the task.
    pub base: i64,
    /// The state at that version.
    pub was: Option<State>,
    pub entries: String,
    /// How long the task took, if these entries end it.
    pub ended_after: Option<Duration>,
    /// Fails with [`crate::Error::Busy`] if another task of the same scope and context is working.
    pub alone_in_context: bool,
    pub alert: Option<Alert>,
    pub deliveries: Vec<Delivery>,
    /// Queues whose waiting deliveries now go elsewhere, each with its new target.
    pub redirects: Vec<(String, oacp_protocol::Json)>,
}
