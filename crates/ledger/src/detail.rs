//! A task in full: its events, messages, artifacts and exchanges.

use oacp_client::Exchange;
use oacp_protocol::json::{Builder, Json, object};
use oacp_protocol::{Artifact, Change, Event, File, State, Style, parts_text};

use crate::step::Entry;
use crate::{Step, Task, Via};

/// A detail holds the first few events and the newest; all of them can be paged through.
const FIRST_EVENTS: usize = 20;
const NEWEST_EVENTS: usize = 480;
const NEWEST_EXCHANGES: usize = 50;
const PAYLOAD_CHARS: usize = 2000;

impl Task {
    /// The API's detail form.
    pub fn detail(&self) -> String {
        let (task, summary) = (&self.tracked.task, self.summary(usize::MAX));
        let first = self.messages.first().and_then(|index| self.caller_message(*index));
        let request = object()
            .field("text", &summary.input_text)
            .field("contextId", &first.and_then(|(message, ..)| message.context_id.as_ref()))
            .field("metadata", &first.and_then(|(_, metadata, _)| metadata));
        let fields = summary.fields().field("request", &request.build()).field("response", &self.response());
        let fields = fields
            .field("messages", &task.history)
            .field("artifacts", &task.artifacts.values().collect::<Vec<&Artifact>>())
            .field("files", &self.files());
        self.with_activity(fields.field("confirmation", &task.confirmation())).into_string()
    }

    /// The files of the answer, each with the place to get it from.
    fn files(&self) -> Vec<Json> {
        let describe = |(number, file): (usize, File)| {
            let fields = object().field("name", &file.name).field("mediaType", &file.media_type);
            match file.url() {
                Some(url) => fields.field("url", url).build(),
                None => {
                    let href = format!("/api/panel/tasks/{}/files/{number}", self.id());
                    fields.field("size", &file.size()).field("href", &href).build()
                }
            }
        };
        self.tracked.answer().files().enumerate().map(describe).collect()
    }

    /// Adds the event log and the wire exchanges.
    pub fn with_activity(&self, fields: Builder) -> Builder {
        let shown: Vec<usize> = (0..self.log.len()).filter(|index| self.kind(*index).is_some()).collect();
        let (first, rest) = shown.split_at(FIRST_EVENTS.min(shown.len()));
        let kept = first.iter().chain(&rest[rest.len().saturating_sub(NEWEST_EVENTS)..]);
        let events: Vec<Json> = kept.filter_map(|index| self.event(*index)).collect();
        let exchanges = self
            .log
            .iter()
            .filter_map(|entry| if let Step::Exchange(exchange) = &entry.1 { Some(&**exchange) } else { None });
        let exchanges: Vec<&Exchange> = exchanges.skip(self.exchanges.saturating_sub(NEWEST_EXCHANGES)).collect();
        fields.field("events", &events).field("eventCount", &shown.len()).field("exchanges", &exchanges)
    }

    /// Up to `limit` events numbered above `after`, and the number of the last if more follow.
    pub fn events(&self, after: usize, limit: usize) -> (Vec<Json>, Option<usize>) {
        let mut shown = (after..self.log.len()).filter(|index| self.kind(*index).is_some());
        let page: Vec<usize> = shown.by_ref().take(limit).collect();
        (
            page.iter().filter_map(|index| self.event(*index)).collect(),
            shown.next().and(page.last()).map(|index| index + 1),
        )
    }

    /// The latest result, in the agent's own dialect.
    fn response(&self) -> Option<Json> {
        let (task, style) = (&self.tracked.task, self.route.as_ref().map_or(Style::V1, |route| route.endpoint.style));
        match &task.status.message {
            Some(reply) if self.state() == State::Replied && style == Style::V03 => {
                Some(style.event(&Event::Message(reply.clone())))
            }
            Some(reply) if self.state() == State::Replied => Some(Json::of(reply)),
            _ => self.remote_id().map(|_| style.task(task)),
        }
    }

    fn kind(&self, index: usize) -> Option<&str> {
        Some(match &self.log[index].1 {
            // An imported task brings its own events.
            _ if index < self.first_imported.unwrap_or(0) => return None,
            Step::Queued { .. } if self.messages.first() == Some(&index) => "submit",
            Step::Queued { .. } => "message",
            Step::Changed(Via::Response, _) => "response",
            Step::Changed(Via::Refresh, _) => "refresh",
            Step::Changed(Via::Cancel, _) => "cancel",
            Step::Changed(_, changes) if changes.iter().any(|change| matches!(change, Change::Status { .. })) => {
                "status"
            }
            Step::Changed(_, changes) if changes.iter().any(|change| matches!(change, Change::Artifact { .. })) => {
                "artifact"
            }
            Step::Changed(_, changes)
                if changes.iter().any(|change| matches!(change, Change::Message(_) | Change::Piece(_))) =>
            {
                "agent-message"
            }
            Step::Failed { .. } => "error",
            Step::CancelWanted => "cancel-wanted",
            Step::Resumed => "resumed",
            Step::Log(_) => "log",
            Step::Imported { kind, .. } => kind,
            _ => return None,
        })
    }

    fn event(&self, index: usize) -> Option<Json> {
        let Entry(at, step) = &self.log[index];
        let payload = match step {
            Step::Queued { message, .. } => {
                Some(object().field("text", &parts_text(&message.parts, PAYLOAD_CHARS)).build())
            }
            Step::Changed(_, changes) => Some(changes_payload(changes)),
            Step::Failed { text, .. } => Some(object().field("error", text).build()),
            Step::Log(text) => Some(object().field("text", text).build()),
            Step::Imported { payload, .. } => payload.clone(),
            _ => None,
        };
        let event = object().field("number", &(index + 1)).field("at", &at.shown()).field("kind", self.kind(index)?);
        Some(event.field("payload", &payload.unwrap_or_else(|| object().build())).build())
    }
}

fn changes_payload(changes: &[Change]) -> Json {
    let (mut state, mut artifact_id, mut text) = (None, None, String::new());
    for change in changes {
        let parts = match change {
            Change::Status { state: new, message, .. } => {
                state = Some(*new);
                message.as_ref().map(|message| &message.parts)
            }
            Change::Artifact { artifact, .. } => {
                artifact_id = Some(&artifact.artifact_id);
                Some(&artifact.parts)
            }
            Change::Message(message) | Change::Piece(message) => Some(&message.parts),
            _ => None,
        };
        text = parts.map(|parts| parts_text(parts, PAYLOAD_CHARS)).filter(|text| !text.is_empty()).unwrap_or(text);
    }
    object().some("state", state).some("artifactId", artifact_id).field("text", &text).build()
}
