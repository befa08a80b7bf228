//! Ollama's own chat API, which unlike its OpenAI endpoint can set the size of the context window.

use oacp_client::Framing;
use oacp_protocol::Json;
use oacp_protocol::json::{Builder, Object, object};
use url::Url;

use super::{Api, Piece, Reader, arguments_of, functions, nested_options, objects, opening_messages, text_of, under};
use crate::runners::model::chat::{Call, CallResult, Prompt, Reply};
use crate::settings::Provider;

/// The options that are not part of `options`.
const REQUEST_OPTIONS: [&str; 5] = ["think", "keep_alive", "format", "truncate", "shift"];

pub(super) struct Ollama;

impl Api for Ollama {
    fn url(&self, provider: &Provider) -> Url {
        under(provider, "http://localhost:11434", "api/chat")
    }

    fn body(&self, provider: &Provider, prompt: &Prompt) -> Builder {
        let mut messages = opening_messages(prompt);
        for round in &prompt.rounds {
            messages.push(round.message.clone());
            messages.extend(round.results.iter().map(tool_message));
        }
        object()
            .members(nested_options(provider, "options", &REQUEST_OPTIONS).get())
            .field("model", &provider.model)
            .field("stream", &true)
            .field("messages", &messages)
            .list("tools", &functions(prompt))
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Message>::default()
    }
}

fn tool_message(result: &CallResult) -> Json {
    object()
        .field("role", "tool")
        .field("tool_name", &result.call.name)
        .some("tool_call_id", result.call.id.as_ref())
        .field("content", &result.text())
        .build()
}

#[derive(Default)]
struct Message {
    text: String,
    thinking: String,
    calls: Vec<Call>,
}

impl Reader for Message {
    fn read(&mut self, event: &Object) -> Piece {
        let message = event.object("message").unwrap_or_default();
        for call in objects(&message, "tool_calls") {
            let function = call.object("function").unwrap_or_default();
            let arguments = arguments_of(&function, "arguments");
            self.calls.push(Call { id: call.text("id"), name: text_of(&function, "name"), arguments });
        }
        self.thinking.push_str(&text_of(&message, "thinking"));
        let text = text_of(&message, "content");
        self.text.push_str(&text);
        let is_last = event.flag("done") == Some(true);
        // Early versions give no reason.
        let reason = event.text("done_reason").unwrap_or_else(|| "stop".into());
        Piece { text, reason: is_last.then_some(reason), is_last }
    }

    fn finish(self: Box<Self>) -> Reply {
        let echo = |(index, call): (usize, &Call)| {
            let function = object().field("index", &index).field("name", &call.name).field("arguments", &call.echoed());
            object().some("id", call.id.as_ref()).field("function", &function.build()).build()
        };
        let message = object()
            .field("role", "assistant")
            .field("content", &self.text)
            .some("thinking", Some(&self.thinking).filter(|thinking| !thinking.is_empty()))
            .list("tool_calls", &Vec::from_iter(self.calls.iter().enumerate().map(echo)));
        Reply { message: message.build(), calls: self.calls }
    }
}
