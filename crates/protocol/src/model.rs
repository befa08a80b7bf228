//! The objects that agents exchange. They serialize as A2A 1.0.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use crate::{Json, State, Timestamp};

/// A fresh id for a message, an artifact or a context. It starts with the time, so that it lands at the end of an
/// index, and has 74 random bits, so that it cannot be guessed.
pub fn new_id() -> String {
    uuid::Builder::from_unix_timestamp_millis(Timestamp::now().0 as u64, &rand::random()).into_uuid().to_string()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Text(String),
    /// A file's bytes in base64.
    Raw(String),
    Url(String),
    Data(Json),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    #[serde(flatten)]
    pub content: Content,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, filename: None, media_type: None, metadata: None }
    }
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    pub fn file(name: impl Into<String>, media_type: impl Into<String>, bytes: &[u8]) -> Self {
        let content = Content::Raw(STANDARD.encode(bytes));
        Self { filename: Some(name.into()), media_type: Some(media_type.into()), ..content.into() }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// An inline file's bytes.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        let Content::Raw(encoded) = &self.content else { return None };
        from_base64(&[encoded])
    }

    pub fn is_file(&self) -> bool {
        matches!(self.content, Content::Raw(_) | Content::Url(_))
    }

    /// The size of what the part carries, with a file counted as decoded.
    pub fn size(&self) -> usize {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text.len(),
            Content::Raw(encoded) => encoded.trim_end_matches('=').len() * 3 / 4,
            Content::Data(data) => data.get().len(),
        };
        content + self.metadata.as_ref().map_or(0, |metadata| metadata.get().len())
    }

    /// The text of `next`, if it runs on from this part's.
    pub(crate) fn continued_by<'a>(&self, next: &'a Self) -> Option<&'a str> {
        next.as_text().filter(|_| self.as_text().is_some() && self.is_labelled_like(next))
    }

    /// Whether the two differ at most in their content.
    pub(crate) fn is_labelled_like(&self, other: &Self) -> bool {
        (&self.filename, &self.media_type, &self.metadata) == (&other.filename, &other.media_type, &other.metadata)
    }
}

/// Decodes one text, given in pieces. Protobuf's JSON mapping allows either base64 alphabet, padded or not.
pub(crate) fn from_base64(pieces: &[&str]) -> Option<Vec<u8>> {
    let encoded: String = pieces.iter().flat_map(|piece| piece.split_ascii_whitespace()).collect();
    STANDARD_PAD_INDIFFERENT.decode(&encoded).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(&encoded)).ok()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub enum Role {
    #[serde(rename = "ROLE_USER")]
    User,
    #[default]
    #[serde(rename = "ROLE_AGENT")]
    Agent,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub message_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    pub role: Role,
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reference_task_ids: Vec<String>,
}

impl Message {
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { message_id: new_id(), role, parts, ..Self::default() }
    }

    pub fn has_content(&self) -> bool {
        self.parts.iter().any(|part| part.as_text().is_none_or(|text| !text.trim().is_empty()))
    }

    /// Says what makes a caller's message unfit to send or to take.
    pub fn check(&self) -> Result<(), &'static str> {
        let mut metadata = self.parts.iter().filter_map(|part| part.metadata.as_ref()).chain(&self.metadata);
        if metadata.any(|metadata| !metadata.get().starts_with('{')) {
            return Err("metadata must be an object");
        }
        if !self.has_content() {
            return Err("the message is empty: its text and parts have no content");
        }
        if self.parts.iter().any(|part| matches!(part.content, Content::Raw(_)) && part.bytes().is_none()) {
            return Err("a part's raw bytes are not base64");
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    pub artifact_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
}

impl Artifact {
    pub fn new(id: impl Into<String>, parts: Vec<Part>) -> Self {
        Self { artifact_id: id.into(), parts, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Status {
    #[serde(serialize_with = "wire_state")]
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "wire_time")]
    pub timestamp: Option<Timestamp>,
}

impl Status {
    /// A status as of now, with an optional word from the agent.
    pub fn now(state: State, note: Option<&str>) -> Self {
        let message = note.map(|note| Message::new(Role::Agent, vec![Part::text(note)]));
        Self { state, message, timestamp: Some(Timestamp::now()) }
    }

    /// Whether the state or the words are new. Some agents stamp the time, or mint a message id, on every read.
    pub fn is_news_after(&self, old: &Self) -> bool {
        let is_new = |message: &Message| old.message.as_ref().is_none_or(|old| old.parts != message.parts);
        self.state != old.state || self.message.as_ref().is_some_and(is_new)
    }
}

fn wire_state<S: Serializer>(state: &State, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(state.wire_name())
}

fn wire_time<S: Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(Timestamp::precise).serialize(serializer)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// Empty until the agent names the task.
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    pub status: Status,
    #[serde(skip_serializing_if = "IndexMap::is_empty", serialize_with = "values")]
    pub artifacts: IndexMap<String, Artifact>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

pub(crate) fn after_last_request(history: &[Message]) -> usize {
    history.iter().rposition(|message| message.role == Role::User).map_or(0, |last| last + 1)
}

fn values<S: Serializer>(artifacts: &IndexMap<String, Artifact>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(artifacts.values())
}

impl Task {
    /// Where in the history the artifacts are read: after the last request, and before a closing word or a question.
    pub fn artifacts_position(&self) -> usize {
        after_last_request(&self.history)
    }

    /// Keeps the newest `length` messages, if a length is given.
    pub fn with_history(mut self, length: Option<usize>) -> Self {
        self.history.drain(..length.map_or(0, |length| self.history.len().saturating_sub(length)));
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusUpdate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactUpdate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    pub artifact: Artifact,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub append: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub last_chunk: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

/// News of a task, whether it came from a stream, a poll or a runner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    Task(Task),
    Message(Message),
    StatusUpdate(StatusUpdate),
    ArtifactUpdate(ArtifactUpdate),
}

impl Event {
    pub fn status(status: Status) -> Self {
        Self::StatusUpdate(StatusUpdate { status, ..StatusUpdate::default() })
    }

    pub fn artifact(artifact: Artifact, append: bool, last_chunk: bool) -> Self {
        Self::ArtifactUpdate(ArtifactUpdate { artifact, append, last_chunk, ..ArtifactUpdate::default() })
    }

    pub fn state(&self) -> Option<State> {
        match self {
            Self::Task(Task { status, .. }) | Self::StatusUpdate(StatusUpdate { status, .. }) => Some(status.state),
            Self::Message(_) | Self::ArtifactUpdate(_) => None,
        }
    }

    /// The task and context that the event names.
    pub fn ids(&self) -> (Option<&str>, Option<&str>) {
        match self {
            Self::Task(task) => (Some(task.id.as_str()).filter(|id| !id.is_empty()), task.context_id.as_deref()),
            Self::Message(Message { task_id, context_id, .. })
            | Self::StatusUpdate(StatusUpdate { task_id, context_id, .. })
            | Self::ArtifactUpdate(ArtifactUpdate { task_id, context_id, .. }) => {
                (task_id.as_deref(), context_id.as_deref())
            }
        }
    }
}
