//! Anthropic's Messages API.

use oacp_protocol::Json;
use oacp_protocol::json::{Builder, Object, object};
use serde_json::json;
use url::Url;

use super::{Api, Piece, Reader, arguments_of, declaration, index_of, plain_message, text_of, under};
use crate::runners::model::chat::{Call, CallResult, Prompt, Reply};
use crate::settings::Provider;

/// A request must give `max_tokens`, and is refused if that is more than its model can write.
const MAX_TOKENS: u32 = 64_000;
const LOWER_MAX_TOKENS: [(&str, u32); 6] = [
    ("claude-3-haiku", 4096),
    ("claude-3-opus", 4096),
    ("claude-3-5", 8192),
    ("claude-opus-4-0", 32_000),
    ("claude-opus-4-1", 32_000),
    ("claude-opus-4-2025", 32_000),
];

pub(super) struct Anthropic;

impl Api for Anthropic {
    fn url(&self, provider: &Provider) -> Url {
        under(provider, "https://api.anthropic.com/v1", "messages")
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    }

    fn body(&self, provider: &Provider, prompt: &Prompt) -> Builder {
        let mut messages: Vec<Json> = prompt.said.iter().map(plain_message).collect();
        for round in &prompt.rounds {
            let results: Vec<_> = round.results.iter().map(tool_result).collect();
            messages.extend([round.message.clone(), Json::of(&json!({"role": "user", "content": results}))]);
        }
        let tools: Vec<_> = prompt.tools.iter().map(|tool| declaration(tool, "input_schema")).collect();
        let lower = LOWER_MAX_TOKENS.iter().find(|(model, _)| provider.model.contains(model));
        let mut options = provider.options.members().clone();
        options.entry("max_tokens").or_insert(lower.map_or(MAX_TOKENS, |(_, tokens)| *tokens).into());
        object()
            .field("model", &provider.model)
            .field("stream", &true)
            .field("system", &prompt.system)
            .field("messages", &messages)
            .list("tools", &tools)
            .members(Json::of(&options).get())
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Message>::default()
    }
}

fn tool_result(result: &CallResult) -> serde_json::Value {
    let is_error = result.outcome.is_err();
    json!({"type": "tool_result", "tool_use_id": result.call.id, "content": result.text(), "is_error": is_error})
}

#[derive(Default)]
struct Message(Vec<Block>);

struct Block {
    index: Option<i64>,
    /// The block as its first event gave it.
    start: Json,
    /// Its text, its thinking or the JSON of its input.
    content: String,
    signature: String,
}

impl Reader for Message {
    fn read(&mut self, event: &Object) -> Piece {
        let index = index_of(event);
        if let Some(start) = event.json("content_block") {
            self.0.push(Block { index, start, content: String::new(), signature: String::new() });
        }
        let added = event.object("content_block").or_else(|| event.object("delta")).unwrap_or_default();
        if let Some(block) = self.0.iter_mut().rfind(|block| block.index == index) {
            block.content.extend(["text", "thinking", "partial_json"].map(|name| text_of(&added, name)));
            block.signature.push_str(&text_of(&added, "signature"));
        }
        Piece {
            text: text_of(&added, "text"),
            reason: added.text("stop_reason"),
            is_last: text_of(event, "type") == "message_stop",
        }
    }

    fn finish(self: Box<Self>) -> Reply {
        let mut blocks = Vec::new();
        let mut calls = Vec::new();
        for Block { start, content, signature, .. } in self.0 {
            let members = start.value().object().unwrap_or_default();
            let kind = text_of(&members, "type");
            let block = object().field("type", &kind);
            blocks.push(match kind.as_str() {
                // The API writes blank text, but does not take it back.
                "text" if content.trim().is_empty() => continue,
                "text" => block.field("text", &content).build(),
                "thinking" => block.field("thinking", &content).field("signature", &signature).build(),
                "tool_use" => {
                    let arguments = if content.is_empty() { arguments_of(&members, "input") } else { content };
                    let call = Call { id: members.text("id"), name: text_of(&members, "name"), arguments };
                    let block = block.field("id", &call.id).field("name", &call.name).field("input", &call.echoed());
                    calls.push(call);
                    block.build()
                }
                _ => start.clone(),
            });
        }
        Reply { message: object().field("role", "assistant").field("content", &blocks).build(), calls }
    }
}
