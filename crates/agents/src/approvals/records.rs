//! Requests and decisions, as they are stored.

use std::time::Duration;

use oacp_protocol::text::excerpt;
use oacp_protocol::{Json, Timestamp};
use oacp_store::{Document, ReplicaId};
use serde::{Deserialize, Serialize};

const DECISIONS_KEPT_FOR: Duration = Duration::from_secs(90 * 86_400);
const TITLE_PIECE_CHARS: usize = 60;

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
    /// The process in which the call waits.
    #[serde(default)]
    pub(crate) replica: Option<ReplicaId>,
    /// Who has approved it, while that process has yet to take note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) approved_by: Option<String>,
}

impl Approval {
    /// The call in one line, such as `a2a_send to bank at team: “pay”`.
    pub fn title(&self) -> String {
        let arguments = self.arguments.value().object();
        let piece = |name: &str| Some(excerpt(&arguments.as_ref()?.text(name)?, TITLE_PIECE_CHARS));
        let pieces = [
            Some(self.tool.clone()),
            piece("task_id").map(|task| format!(" for task {task}")),
            piece("agent").map(|agent| format!(" to {agent}")),
            piece("peer").map(|peer| format!(" at {peer}")),
            piece("message").map(|message| format!(": “{message}”")),
        ];
        pieces.into_iter().flatten().collect()
    }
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
    /// Why it was withdrawn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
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

/// A decision that is yet to be recorded.
#[derive(Clone)]
pub(crate) enum Ending {
    Approved { by: String },
    Denied { by: String },
    Expired,
    Withdrawn { reason: &'static str },
}

impl Decision {
    pub(super) fn new(request: Approval, ending: Ending) -> Self {
        let expired = Self { request, verdict: Verdict::Expired, by: None, reason: None, at: Timestamp::now() };
        match ending {
            Ending::Approved { by } => Self { verdict: Verdict::Approved, by: Some(by), ..expired },
            Ending::Denied { by } => Self { verdict: Verdict::Denied, by: Some(by), ..expired },
            Ending::Expired => expired,
            Ending::Withdrawn { reason } => {
                Self { verdict: Verdict::Withdrawn, reason: Some(reason.into()), ..expired }
            }
        }
    }

    /// What became of the request, to follow its name in a sentence.
    pub fn outcome(&self) -> String {
        match (self.verdict, &self.reason) {
            (Verdict::Approved, _) => "was approved".into(),
            (Verdict::Denied, _) => "was denied".into(),
            (Verdict::Expired, _) => "timed out waiting for the operator's approval".into(),
            (Verdict::Withdrawn, Some(reason)) => format!("was withdrawn: {reason}"),
            (Verdict::Withdrawn, None) => "was withdrawn".into(),
        }
    }
}
