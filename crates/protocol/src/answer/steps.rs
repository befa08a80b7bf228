//! A model's thoughts and tool calls, which frameworks send along with the answer.

use serde::Serialize;

use crate::json::{Json, Object, object};
use crate::{Content, Part, State, Task};

const THOUGHT_KEYS: [&str; 2] = ["adk_thought", "kagent_thought"];
const TYPE_KEYS: [&str; 2] = ["adk_type", "kagent_type"];
const STEP_TYPES: [&str; 4] = ["function_call", "function_response", "executable_code", "code_execution_result"];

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
        self.is_marked_as_step() || self.is_model_state()
    }

    fn is_marked_as_step(&self) -> bool {
        let Some(metadata) = self.metadata.as_ref().and_then(|metadata| metadata.value().object()) else {
            return false;
        };
        let is_thought = THOUGHT_KEYS.iter().any(|key| metadata.flag(key) == Some(true));
        is_thought || TYPE_KEYS.iter().filter_map(|key| metadata.text(key)).any(|kind| STEP_TYPES.contains(&&*kind))
    }

    /// Gemini's signature and LangGraph's tool results come as data with no mark, and with nothing beside them.
    fn is_model_state(&self) -> bool {
        let Content::Data(data) = &self.content else { return false };
        // Large data is asked at each commit, so only its start is looked at before it is parsed.
        let start = crate::text::clip(data.get(), 40);
        if !start.contains("thought") && !start.contains("tool_results") {
            return false;
        }
        let fields = self.data_fields().filter(|fields| fields.members().count() == 1).unwrap_or_default();
        let is_result = |item: &crate::json::Value| item.object().is_some_and(|item| item.has("toolCallId"));
        fields.has("thoughtSignature")
            || fields.exact("tool_results").and_then(|list| list.array()).is_some_and(|list| list.iter().any(is_result))
    }

    pub(crate) fn data_fields(&self) -> Option<Object<'_>> {
        if let Content::Data(data) = &self.content { data.value().object() } else { None }
    }
}

impl Task {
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
