//! A task as lists show it.

use std::time::Duration;

use oacp_protocol::json::{Builder, object};
use oacp_protocol::text::{clip, excerpt};
use oacp_protocol::{Part, State, Timestamp, parts_text};
use serde::{Deserialize, Serialize};

use crate::{Direction, Task};

pub(crate) const LISTED_CHARS: usize = 2000;
/// A running task that has been silent this long is shown as stalled.
pub(crate) const STALLED_AFTER: Duration = Duration::from_secs(600);

/// Stored with each write, so that a list reads no log.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Summary {
    pub id: String,
    pub direction: Direction,
    pub agent_id: String,
    pub agent_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    pub remote_task_id: Option<String>,
    pub context_id: Option<String>,
    pub state: State,
    pub title: String,
    pub input_text: String,
    pub text: String,
    /// Whether `input_text` or `text` was cut.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub clipped: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sending: bool,
    pub artifact_count: usize,
    pub message_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synced_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broadcast_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
}

impl Summary {
    /// The API's list form, open for more members.
    pub fn fields(&self) -> Builder {
        let stalled = self.state.is_running() && Timestamp::now().since(self.updated_at) > STALLED_AFTER;
        object()
            .field("id", &self.id)
            .field("agentId", &self.agent_id)
            .field("agentName", &self.agent_name)
            .field("agentUrl", &self.agent_url)
            .field("endpoint", &self.endpoint)
            .field("remoteTaskId", &self.remote_task_id)
            .field("contextId", &self.context_id)
            .field("state", &self.state)
            .field("title", &self.title)
            .field("inputText", &self.input_text)
            .field("text", &self.text)
            .field("artifactCount", &self.artifact_count)
            .field("messageCount", &self.message_count)
            .field("error", &self.error)
            .field("createdAt", &self.created_at.shown())
            .field("updatedAt", &self.updated_at.shown())
            .field("syncedAt", &self.synced_at.map(Timestamp::shown))
            .field("direction", &self.direction)
            .field("conversationId", self.conversation_id.as_ref().unwrap_or(&self.id))
            .field("parentId", &self.parent_id)
            .field("broadcastId", &self.broadcast_id)
            .field("caller", &self.caller)
            .field("sending", &self.sending)
            .field("stalled", &stalled)
    }
}

impl Task {
    /// The summary, with its two texts cut to `chars` characters.
    pub fn summary(&self, chars: usize) -> Summary {
        let (origin, parts) = (&self.origin, self.first_parts());
        let (mut input_text, mut text) =
            (parts_text(parts, chars.saturating_add(1)), self.tracked.answer_text(chars.saturating_add(1)));
        let mut clipped = false;
        for text in [&mut input_text, &mut text] {
            let kept = clip(text, chars).len();
            clipped |= kept < text.len();
            text.truncate(kept);
        }
        let file_name = || parts.iter().find_map(|part| part.filename.as_deref());
        Summary {
            id: origin.id.clone(),
            direction: origin.direction,
            agent_id: origin.agent_id.clone(),
            agent_name: origin.agent_name.clone(),
            agent_url: origin.agent_url.clone(),
            endpoint: self.route.as_ref().map(|route| route.endpoint.url.to_string()),
            remote_task_id: self.remote_id().map(|id| clip(id, chars).to_owned()),
            context_id: self.context_id().map(|id| clip(id, chars).to_owned()),
            state: self.state(),
            title: excerpt(if input_text.is_empty() { file_name().unwrap_or_default() } else { &input_text }, 60),
            input_text,
            text,
            clipped,
            sending: self.is_sending(),
            artifact_count: self.tracked.artifact_count(),
            message_count: self.messages.len() + self.earlier_messages,
            error: self.error.clone().or_else(|| self.unexplained_failure()),
            created_at: self.created_at,
            updated_at: self.updated_at,
            synced_at: self.synced_at,
            conversation_id: origin.conversation_id.clone(),
            parent_id: origin.parent_id.clone(),
            broadcast_id: origin.broadcast_id.clone(),
            caller: origin.caller.clone(),
        }
    }

    fn first_parts(&self) -> &[Part] {
        self.messages.first().and_then(|index| self.caller_message(*index)).map_or(&[], |(message, ..)| &message.parts)
    }

    fn unexplained_failure(&self) -> Option<String> {
        let state = self.state();
        let has_reason = self.tracked.task.status.message.as_ref().is_some_and(|message| message.has_content());
        let partial = if self.tracked.artifact_count() == 0 { "" } else { "; the answer is partial" };
        (matches!(state, State::Failed | State::Rejected) && !has_reason)
            .then(|| format!("{state}, no reason given{partial}"))
    }
}
