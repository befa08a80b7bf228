//! Gemini's `streamGenerateContent`.

use oacp_protocol::json::{Builder, Object, object};
use oacp_protocol::{Json, Role};
use serde_json::json;
use url::Url;

use super::{Api, Piece, Reader, arguments_of, declaration, first_choice, nested_options, text_of, under};
use crate::runners::model::chat::{Call, CallResult, Prompt, Reply, Said};
use crate::settings::Provider;

/// The options that are not part of `generationConfig`.
const REQUEST_OPTIONS: [&str; 6] = ["safetySettings", "toolConfig", "cachedContent", "labels", "serviceTier", "store"];

pub(super) struct Gemini;

impl Api for Gemini {
    fn url(&self, provider: &Provider) -> Url {
        let model = provider.model.strip_prefix("models/").unwrap_or(&provider.model);
        let path = format!("models/{model}:streamGenerateContent");
        let mut url = under(provider, "https://generativelanguage.googleapis.com/v1beta", &path);
        url.query_pairs_mut().append_pair("alt", "sse");
        url
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(|key| ("x-goog-api-key", key.to_owned())))
    }

    fn body(&self, provider: &Provider, prompt: &Prompt) -> Builder {
        let mut contents: Vec<Json> = prompt.said.iter().map(content).collect();
        for round in &prompt.rounds {
            let parts: Vec<Json> = round.results.iter().map(function_response).collect();
            contents.extend([round.message.clone(), object().field("role", "user").field("parts", &parts).build()]);
        }
        // `parameters` would take only a subset of JSON Schema.
        let tools: Vec<_> = prompt.tools.iter().map(|tool| declaration(tool, "parametersJsonSchema")).collect();
        object()
            .field("systemInstruction", &json!({"parts": [{"text": prompt.system}]}))
            .field("contents", &contents)
            .some("tools", (!tools.is_empty()).then(|| json!([{"functionDeclarations": tools}])))
            .members(nested_options(provider, "generationConfig", &REQUEST_OPTIONS).get())
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Message>::default()
    }
}

fn content(said: &Said) -> Json {
    let role = if said.role == Role::User { "user" } else { "model" };
    Json::of(&json!({"role": role, "parts": [{"text": said.text}]}))
}

fn function_response(result: &CallResult) -> Json {
    let response = match &result.outcome {
        Ok(output) => json!({"output": output}),
        Err(error) => json!({"error": error}),
    };
    let call = &result.call;
    let answer = object().some("id", call.id.as_ref()).field("name", &call.name).field("response", &response);
    object().field("functionResponse", &answer.build()).build()
}

#[derive(Default)]
struct Message {
    /// As they came, since a thought signature must go back on the very part that had it.
    parts: Vec<Json>,
    calls: Vec<Call>,
}

impl Reader for Message {
    fn read(&mut self, event: &Object) -> Piece {
        if event.object("promptFeedback").is_some_and(|feedback| feedback.has("blockReason")) {
            return Piece { reason: Some("content_filter".into()), ..Piece::default() };
        }
        let candidate = first_choice(event, "candidates");
        let mut text = String::new();
        for source in candidate.object("content").unwrap_or_default().items("parts") {
            let part = source.object().unwrap_or_default();
            if let Some(call) = part.object("functionCall") {
                let arguments = arguments_of(&call, "args");
                self.calls.push(Call { id: call.text("id"), name: text_of(&call, "name"), arguments });
            }
            if part.flag("thought") != Some(true) {
                text.push_str(&text_of(&part, "text"));
            }
            let is_empty = part.members().all(|(_, value)| value.source() == "\"\"");
            if !is_empty {
                self.parts.push(source.to_json());
            }
        }
        Piece { text, reason: candidate.text("finishReason"), is_last: false }
    }

    fn finish(self: Box<Self>) -> Reply {
        Reply { message: object().field("role", "model").field("parts", &self.parts).build(), calls: self.calls }
    }
}
