//! What a task amounts to, for a person who wants the answer.

use serde::Serialize;

use crate::json::{Json, Object, object};
use crate::text::clip;
use crate::{Content, Part, Role, State, Task};

const FEWEST_VISITS: usize = 1000;
/// Reading this much metadata counts as one more visit.
const VISIT_BYTES: usize = 64;

/// A tool call that an ADK agent wants approved, with the part that gives each answer.
#[derive(Debug, Serialize)]
pub struct Confirmation {
    pub args: Option<Json>,
    pub approve: Part,
    pub reject: Part,
}

impl Part {
    /// Whether this is a thought or a tool step, and so no part of the answer.
    pub fn is_step(&self) -> bool {
        let Some(metadata) = self.metadata.as_ref().and_then(|metadata| metadata.value().object()) else {
            return false;
        };
        let kind = metadata.text("adk_type");
        metadata.flag("adk_thought") == Some(true)
            || matches!(kind.as_deref(), Some("function_call" | "function_response"))
    }

    fn data_fields(&self) -> Option<Object<'_>> {
        if let Content::Data(data) = &self.content { data.value().object() } else { None }
    }
}

/// The text and data of some parts, to at most `limit` characters. Text runs on; data stands on its own line.
pub fn parts_text(parts: &[Part], limit: usize) -> String {
    let mut text = String::new();
    let mut after_data = false;
    for part in parts.iter().filter(|part| !part.is_step()) {
        let (piece, is_data) = match &part.content {
            Content::Text(piece) => (piece.as_str(), false),
            Content::Data(data) => (data.get(), true),
            Content::Raw(_) | Content::Url(_) => continue,
        };
        if (is_data || after_data) && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(clip(piece, limit));
        after_data = is_data;
        if clip(&text, limit).len() < text.len() {
            break;
        }
    }
    text.truncate(clip(&text, limit).len());
    text
}

impl Task {
    /// The answer, to at most `limit` characters. A running task is asked at each commit, so there the limit also
    /// bounds how many files, thoughts and tool steps are searched for text.
    pub fn answer(&self, limit: usize) -> String {
        let mut text = String::new();
        let state = self.status.state;
        let mut visits = if state.is_running() { limit.max(FEWEST_VISITS) } else { usize::MAX };
        for artifact in self.artifacts.values() {
            let parts = afford(&artifact.parts, &mut visits);
            push_paragraph(&mut text, &parts_text(parts, limit));
            if visits == 0 || clip(&text, limit).len() < text.len() {
                break;
            }
        }
        if text.is_empty() || state.is_waiting() || state.is_failure() {
            let note = self.status.message.as_ref().map(|message| parts_text(&message.parts, limit));
            push_paragraph(&mut text, &note.unwrap_or_default());
        }
        if text.is_empty() && state.is_settled() {
            let this_turn = self.history.iter().rev().take_while(|message| message.role == Role::Agent);
            let last = this_turn.map(|message| parts_text(&message.parts, limit)).find(|text| !text.is_empty());
            text = last.unwrap_or_default();
        }
        text.truncate(clip(&text, limit).len());
        text
    }

    /// The tool confirmation that the task waits for, if it does.
    pub fn confirmation(&self) -> Option<Confirmation> {
        const NAME: &str = "adk_request_confirmation";
        let message = self.status.message.as_ref().filter(|_| self.status.state == State::InputRequired)?;
        let mut calls = message.parts.iter().filter_map(Part::data_fields);
        let call = calls.find(|call| call.text("name").as_deref() == Some(NAME))?;
        let answer = |confirmed: bool| {
            let response = object().field("confirmed", &confirmed).build();
            let data = object().some("id", call.json("id")).field("name", NAME).field("response", &response).build();
            Part {
                metadata: Some(object().field("adk_type", "function_response").build()),
                ..Content::Data(data).into()
            }
        };
        Some(Confirmation { args: call.json("args"), approve: answer(true), reject: answer(false) })
    }
}

/// The first parts, for as long as the visits last. The artifact itself takes one.
fn afford<'a>(parts: &'a [Part], visits: &mut usize) -> &'a [Part] {
    *visits = visits.saturating_sub(1);
    for (index, part) in parts.iter().enumerate() {
        *visits = visits.saturating_sub(1 + crate::weight::json(&part.metadata) / VISIT_BYTES);
        if *visits == 0 {
            return &parts[..index];
        }
    }
    parts
}

fn push_paragraph(text: &mut String, paragraph: &str) {
    if !paragraph.is_empty() {
        text.push_str(if text.is_empty() { "" } else { "\n\n" });
        text.push_str(paragraph);
    }
}
