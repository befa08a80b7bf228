use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Where a task stands. The last three states are the ledger's own, and no agent reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    #[default]
    Submitted,
    Working,
    InputRequired,
    AuthRequired,
    Completed,
    Failed,
    Canceled,
    Rejected,
    /// A message came back, and no task.
    Replied,
    /// The agent surely did not take the message.
    Error,
    /// The agent may have taken the message, or has forgotten the task.
    Unknown,
}

impl State {
    pub const ALL: [Self; 11] = [
        Self::Submitted,
        Self::Working,
        Self::InputRequired,
        Self::AuthRequired,
        Self::Completed,
        Self::Failed,
        Self::Canceled,
        Self::Rejected,
        Self::Replied,
        Self::Error,
        Self::Unknown,
    ];

    pub const RUNNING: [Self; 2] = [Self::Submitted, Self::Working];
    pub const ACTIVE: [Self; 4] = [Self::Submitted, Self::Working, Self::InputRequired, Self::AuthRequired];

    pub fn is_running(self) -> bool {
        Self::RUNNING.contains(&self)
    }

    pub fn is_waiting(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    pub fn is_active(self) -> bool {
        Self::ACTIVE.contains(&self)
    }

    pub fn is_finished(self) -> bool {
        !self.is_active() && self != Self::Unknown
    }

    /// Finished, or waiting for the caller.
    pub fn is_settled(self) -> bool {
        self.is_finished() || self.is_waiting()
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Rejected | Self::Error | Self::Unknown)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Submitted => "submitted",
            Self::Working => "working",
            Self::InputRequired => "input-required",
            Self::AuthRequired => "auth-required",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
            Self::Rejected => "rejected",
            Self::Replied => "replied",
            Self::Error => "error",
            Self::Unknown => "unknown",
        }
    }

    /// The nearest A2A 1.0 name.
    pub fn wire_name(self) -> &'static str {
        match self {
            Self::Submitted => "TASK_STATE_SUBMITTED",
            Self::Working => "TASK_STATE_WORKING",
            Self::InputRequired => "TASK_STATE_INPUT_REQUIRED",
            Self::AuthRequired => "TASK_STATE_AUTH_REQUIRED",
            Self::Completed | Self::Replied => "TASK_STATE_COMPLETED",
            Self::Failed | Self::Error => "TASK_STATE_FAILED",
            Self::Canceled => "TASK_STATE_CANCELED",
            Self::Rejected => "TASK_STATE_REJECTED",
            Self::Unknown => "TASK_STATE_UNSPECIFIED",
        }
    }

    /// Reads an A2A state in any spelling, its protobuf number included.
    pub fn from_wire(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace('_', "-");
        Some(match name.strip_prefix("task-state-").unwrap_or(&name) {
            "submitted" | "1" => Self::Submitted,
            "working" | "2" => Self::Working,
            "completed" | "3" => Self::Completed,
            "failed" | "4" => Self::Failed,
            "canceled" | "cancelled" | "5" => Self::Canceled,
            "input-required" | "inputrequired" | "6" => Self::InputRequired,
            "rejected" | "7" => Self::Rejected,
            "auth-required" | "authrequired" | "8" => Self::AuthRequired,
            _ => return None,
        })
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|state| state.as_str() == name);
        known.ok_or_else(|| format!("unknown state {name:?}; use one of {}", Self::ALL.map(Self::as_str).join(", ")))
    }
}
