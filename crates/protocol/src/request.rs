//! What a caller can ask of an agent.

use std::fmt;

use crate::{Json, Message, Method, State, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SendRequest {
    pub message: Message,
    pub metadata: Option<Json>,
    pub return_immediately: bool,
    pub history_length: Option<usize>,
    pub push: Option<PushConfig>,
}

/// A webhook for one task.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct PushConfig {
    pub id: Option<String>,
    pub url: String,
    pub token: Option<String>,
    pub authentication: Option<PushAuth>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct PushAuth {
    pub scheme: String,
    pub credentials: Option<String>,
}

impl fmt::Debug for PushConfig {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PushConfig").field("id", &self.id).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ListQuery {
    pub context_id: Option<String>,
    pub state: Option<State>,
    pub page_size: usize,
    pub page_token: Option<String>,
    pub history_length: Option<usize>,
    pub updated_after: Option<Timestamp>,
    pub include_artifacts: bool,
}

/// One operation with its parameters, in no particular dialect or binding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Send(SendRequest),
    Stream(SendRequest),
    Get { id: String, history_length: Option<usize> },
    List(ListQuery),
    Cancel { id: String },
    Subscribe { id: String },
    SetPush { task_id: String, config: PushConfig },
    GetPush { task_id: String, id: Option<String> },
    ListPush { task_id: String },
    DeletePush { task_id: String, id: String },
    ExtendedCard,
}

impl Request {
    pub fn method(&self) -> Method {
        match self {
            Self::Send(_) => Method::Send,
            Self::Stream(_) => Method::Stream,
            Self::Get { .. } => Method::Get,
            Self::List(_) => Method::List,
            Self::Cancel { .. } => Method::Cancel,
            Self::Subscribe { .. } => Method::Subscribe,
            Self::SetPush { .. } => Method::SetPush,
            Self::GetPush { .. } => Method::GetPush,
            Self::ListPush { .. } => Method::ListPush,
            Self::DeletePush { .. } => Method::DeletePush,
            Self::ExtendedCard => Method::ExtendedCard,
        }
    }
}
