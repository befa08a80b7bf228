//! What a task's log is made of. This is a stored format: add to it, and never change what is here.

use std::sync::Arc;

use oacp_client::{Clearance, Endpoint, Exchange};
use oacp_protocol::{Change, Dialect, Json, Message, Timestamp};
use oacp_store::next_seq;
use oacp_store::secrets::Sealed;
use serde::{Deserialize, Serialize};

use crate::Lineage;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    #[default]
    Outbound,
    Inbound,
}

impl Direction {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Outbound => "outbound",
            Self::Inbound => "inbound",
        }
    }
}

/// What is fixed when a task is created.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Origin {
    pub id: String,
    pub seq: i64,
    pub direction: Direction,
    /// A registry id, `published:ALIAS` or `peer:NAME/AGENT`.
    pub agent_id: String,
    pub agent_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_url: Option<String>,
    /// Absent when the agent cannot be called, and for inbound tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// Absent for the first task of a conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
    /// The conversation whose session at the agent's host this task uses, if that is not its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broadcast_id: Option<String>,
    /// Who, beside the operator, may see the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Who asked for it, for people to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
}

impl Origin {
    /// Ids start with the time, so that they land at the end of an index, and end in enough chance to be a secret.
    pub fn new(direction: Direction, agent_id: String, agent_name: String) -> Self {
        let seq = next_seq();
        let id = format!("t_{:011x}{:021x}", seq >> 20, rand::random::<u128>() >> 44);
        Self { id, seq, direction, agent_id, agent_name, ..Self::default() }
    }
}

/// Where a task's calls go, whatever the agent's card says later.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub endpoint: Endpoint,
    pub access: Access,
    /// Whether a tool made the task, so that it stops when the tools are turned off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub delegated: bool,
}

/// Which guard and which credential a task's calls use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Access {
    /// Those of the registry entry.
    Agent { clearance: Clearance, card_hash: String },
    /// Those of a peer in the configuration file.
    Peer(String),
    /// One of this deployment's published agents.
    Own(String),
}

/// A caller's webhook on an inbound task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hook {
    pub id: String,
    pub dialect: Dialect,
    /// The URL and its credentials.
    pub config: Sealed,
}

/// What brought some changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Response,
    Stream,
    Poll,
    Refresh,
    Cancel,
    /// The ledger itself, or a runner.
    Local,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Step {
    Opened(Arc<Origin>),
    /// A caller's message waits to be sent, or for its turn.
    Queued {
        message: Box<Message>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        metadata: Option<Json>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        immediate: bool,
    },
    /// From here on the message may have reached the agent, and is never sent again.
    Sending,
    /// The agent took the message. It gives the endpoint that worked, if that is news.
    Answered(Option<Box<Endpoint>>),
    /// The call or the turn is over.
    Ended,
    Changed(Via, Vec<Change>),
    /// A `passing` failure is a background read's, and the next good read clears it.
    Failed {
        text: String,
        passing: bool,
    },
    Exchange(Box<Exchange>),
    /// Cancel as soon as that is possible.
    CancelWanted,
    /// That cancel failed, and is not tried again.
    CancelGivenUp,
    /// The agent cannot tell us more; `forgotten` if it no longer knows the task.
    Unfollowed {
        forgotten: bool,
    },
    /// Another process took the task over.
    Resumed,
    /// Diagnostics for the operator alone.
    Log(String),
    HookSet(Hook),
    HookRemoved(String),
    /// Follow-ups that an imported task had, whose text was not kept.
    EarlierMessages(usize),
    /// An event of the program that the task was imported from.
    Imported {
        kind: String,
        payload: Option<Json>,
    },
}

impl Step {
    /// Whether the task counts as updated by it.
    pub(crate) fn is_activity(&self) -> bool {
        match self {
            Self::Changed(_, changes) => !changes.is_empty(),
            Self::Failed { passing, .. } => !passing,
            Self::Exchange(_) | Self::Log(_) | Self::Resumed | Self::Imported { .. } => false,
            Self::HookSet(_) | Self::HookRemoved(_) => false,
            _ => true,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry(pub Timestamp, pub Step);
