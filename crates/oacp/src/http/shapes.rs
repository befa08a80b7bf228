//! The answers that services write straight as text, as their readers see them: the OpenAPI document and the CLI.

use std::collections::BTreeMap;

use oacp_protocol::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A whole list.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Items<T> {
    pub items: Vec<T>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

/// What the registry last saw at a card's URL.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sighting {
    pub id: String,
    pub url: String,
    /// `ok` or `down`.
    pub status: String,
    pub card_hash: String,
    pub checked_at: String,
    pub last_ok_at: String,
    pub failures: u32,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Summary {
    #[serde(flatten)]
    pub sighting: Sighting,
    pub name: String,
    pub description: String,
    pub skills: Vec<String>,
    pub tags: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(flatten)]
    pub sighting: Sighting,
    #[schema(value_type = Object)]
    pub card: serde_json::Value,
    pub first_seen_at: String,
    pub changed_at: Option<String>,
    pub prev_hash: Option<String>,
    /// Only in the answer that created the entry.
    pub manage_token: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    #[serde(flatten)]
    pub summary: Summary,
    pub first_seen_at: String,
    pub changed_at: Option<String>,
    pub prev_hash: Option<String>,
    pub last_error: Option<String>,
    pub managed: bool,
    pub listed: bool,
    /// The oldest of its sources.
    pub source_id: Option<String>,
    pub source_ids: Vec<String>,
    pub task_count: i64,
    pub active_task_count: i64,
    pub last_task_at: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub agent_id: String,
    pub agent_name: String,
    pub agent_url: Option<String>,
    pub endpoint: Option<String>,
    pub remote_task_id: Option<String>,
    pub context_id: Option<String>,
    #[schema(value_type = String)]
    pub state: oacp_protocol::State,
    pub title: String,
    pub input_text: String,
    pub text: String,
    pub artifact_count: usize,
    pub message_count: usize,
    pub error: Option<String>,
    pub created_at: String,
    pub updated_at: String,
    pub synced_at: Option<String>,
    pub direction: String,
    pub conversation_id: String,
    pub parent_id: Option<String>,
    pub broadcast_id: Option<String>,
    pub caller: Option<String>,
    pub sending: bool,
    pub stalled: bool,
}

#[derive(Serialize, ToSchema)]
pub struct TaskEvent {
    pub number: usize,
    pub at: String,
    pub kind: String,
    #[schema(value_type = Value)]
    pub payload: Json,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub at: String,
    pub method: String,
    pub url: String,
    pub request_headers: BTreeMap<String, String>,
    pub request_body: String,
    pub request_truncated: bool,
    pub status: Option<u16>,
    pub response_headers: BTreeMap<String, String>,
    pub response_body: String,
    pub response_truncated: bool,
    pub duration_ms: u64,
    pub error: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub events: Vec<TaskEvent>,
    pub event_count: usize,
    pub exchanges: Vec<Exchange>,
}

#[derive(Serialize, ToSchema)]
pub struct TaskDetail {
    #[serde(flatten)]
    task: Task,
    #[serde(flatten)]
    activity: Activity,
    #[schema(value_type = Object)]
    request: Json,
    #[schema(value_type = Option<Object>)]
    response: Option<Json>,
    /// A2A 1.0 messages.
    #[schema(value_type = Vec<Object>)]
    messages: Vec<Json>,
    /// A2A 1.0 artifacts.
    #[schema(value_type = Vec<Object>)]
    artifacts: Vec<Json>,
    files: Vec<AnswerFile>,
    #[schema(value_type = Option<Object>)]
    confirmation: Option<Json>,
}

/// A file of an answer: a `url` that the agent gave, or else a `size` and the `href` of its bytes.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnswerFile {
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub url: Option<String>,
    pub size: Option<usize>,
    pub href: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OneTask<T> {
    pub task: T,
}
