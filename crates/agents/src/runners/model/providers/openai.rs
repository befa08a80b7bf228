//! OpenAI's Chat Completions, as it and the many servers like it speak them.

use std::collections::BTreeMap;

use oacp_protocol::Json;
use oacp_protocol::json::{Builder, Object, object};
use serde_json::{Map, Value, json};
use url::Url;

use super::openai_calls::Calls;
use super::{Api, Piece, Reader, first_choice, functions, objects, opening_messages, text_of, under};
use crate::runners::model::chat::{Prompt, Reply};
use crate::settings::Provider;

pub(super) struct Openai;

impl Api for Openai {
    fn url(&self, provider: &Provider) -> Url {
        under(provider, "https://api.openai.com/v1", "chat/completions")
    }

    fn body(&self, provider: &Provider, prompt: &Prompt) -> Builder {
        let mut messages = opening_messages(prompt);
        for round in &prompt.rounds {
            messages.push(round.message.clone());
            for result in &round.results {
                let message = json!({"role": "tool", "tool_call_id": result.call.id, "content": result.text()});
                messages.push(Json::of(&message));
            }
        }
        object()
            .field("model", &provider.model)
            .field("stream", &true)
            .field("messages", &messages)
            .list("tools", &functions(prompt))
            .members(Json::of(provider.options.members()).get())
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Message>::default()
    }
}

/// Reasoning goes back in the member that it came in, since servers refuse each other's.
#[derive(Default)]
struct Message {
    text: String,
    calls: Calls,
    /// By the name of its member.
    reasoning: BTreeMap<&'static str, String>,
    /// Mistral's, which is part of the content.
    thinking: String,
    /// OpenRouter's, which holds the signatures of the provider behind it.
    details: Vec<Map<String, Value>>,
}

impl Reader for Message {
    fn read(&mut self, event: &Object) -> Piece {
        let choice = first_choice(event, "choices");
        let delta = choice.object("delta").unwrap_or_default();
        for name in ["reasoning_content", "reasoning"] {
            if delta.has(name) {
                self.reasoning.entry(name).or_default().push_str(&text_of(&delta, name));
            }
        }
        let details = delta.items("reasoning_details").into_iter();
        details.flat_map(|detail| serde_json::from_str(detail.source())).for_each(|detail| self.add_detail(detail));
        objects(&delta, "tool_calls").for_each(|fragment| self.calls.add(&fragment));

        let mut text = text_of(&delta, "content");
        for chunk in objects(&delta, "content") {
            text.push_str(&text_of(&chunk, "text"));
            self.thinking.extend(objects(&chunk, "thinking").map(|thought| text_of(&thought, "text")));
        }
        self.text.push_str(&text);
        if let Some(refusal) = delta.text("refusal") {
            return Piece { text: text + &refusal, reason: Some("refusal".into()), is_last: false };
        }
        Piece { text, reason: choice.text("finish_reason"), is_last: false }
    }

    fn finish(self: Box<Self>) -> Reply {
        let mut content = json!(self.text);
        if !self.thinking.is_empty() {
            let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": self.thinking}]});
            let text = (!self.text.is_empty()).then(|| json!({"type": "text", "text": self.text}));
            content = [thinking].into_iter().chain(text).collect();
        }
        let message = object()
            .field("role", "assistant")
            .field("content", &content)
            .members(Json::of(&self.reasoning).get())
            .list("reasoning_details", &self.details);
        self.calls.finish(message)
    }
}

impl Message {
    /// A block of reasoning comes in fragments, and its signature holds only for the whole.
    fn add_detail(&mut self, detail: Map<String, Value>) {
        let is_continued = |last: &&mut Map<String, Value>| {
            let is_signed = last.get("signature").and_then(Value::as_str).is_some_and(|text| !text.is_empty());
            let is_same = ["type", "index"].iter().all(|name| last.get(*name) == detail.get(*name));
            is_same && !is_signed && !detail.contains_key("data")
        };
        let Some(last) = self.details.last_mut().filter(is_continued) else { return self.details.push(detail) };
        for (name, value) in detail {
            match (last.get_mut(&name), value) {
                (Some(Value::String(text)), Value::String(more)) if name == "text" || name == "summary" => {
                    text.push_str(&more);
                }
                (_, Value::Null) => {}
                (_, value) => drop(last.insert(name, value)),
            }
        }
    }
}
