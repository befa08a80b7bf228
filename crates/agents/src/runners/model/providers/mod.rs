//! Each provider's streaming API, as text in and text out. Nothing here does I/O.

mod anthropic;
mod gemini;
mod ollama;
mod openai;
mod openai_calls;

use oacp_client::Framing;
use oacp_protocol::json::{Builder, Object, Value};
use oacp_protocol::{Json, Role};
use serde_json::{Map, json};
use url::Url;

use super::chat::{Offer, Prompt, Reply, Said};
use crate::settings::{Provider, ProviderKind};

pub(super) trait Api: Sync {
    fn url(&self, provider: &Provider) -> Url;

    /// With no key, there is no header for one.
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
    }

    fn body(&self, provider: &Provider, prompt: &Prompt) -> Builder;

    fn framing(&self) -> Framing {
        Framing::Events
    }

    fn reader(&self) -> Box<dyn Reader>;
}

/// Puts one reply together from the events of its stream.
pub(super) trait Reader: Send {
    fn read(&mut self, event: &Object) -> Piece;

    fn finish(self: Box<Self>) -> Reply;
}

/// What one event adds for the caller.
#[derive(Default)]
pub(super) struct Piece {
    pub text: String,
    /// Why the model stopped, in the provider's word.
    pub reason: Option<String>,
    /// Whether the protocol says that nothing follows.
    pub is_last: bool,
}

pub(super) fn api(kind: ProviderKind) -> &'static dyn Api {
    match kind {
        ProviderKind::Openai => &openai::Openai,
        ProviderKind::Anthropic => &anthropic::Anthropic,
        ProviderKind::Gemini => &gemini::Gemini,
        ProviderKind::Ollama => &ollama::Ollama,
    }
}

/// The provider's base URL with more path. Its query stays, since Azure names the API's version there.
fn under(provider: &Provider, usual: &str, path: &str) -> Url {
    let mut url = provider.uri.clone().unwrap_or_else(|| usual.parse().expect("a constant URL"));
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    url
}

/// A member's text, or none of it.
fn text_of(object: &Object, name: &str) -> String {
    object.text(name).unwrap_or_default()
}

fn objects<'a>(object: &Object<'a>, name: &str) -> impl Iterator<Item = Object<'a>> + use<'a> {
    object.items(name).into_iter().filter_map(Value::object)
}

fn index_of(object: &Object) -> Option<i64> {
    object.get("index")?.integer()
}

/// The first of the alternative answers, of which an option may ask for several.
fn first_choice<'a>(event: &Object<'a>, name: &str) -> Object<'a> {
    objects(event, name).find(|choice| index_of(choice).unwrap_or(0) == 0).unwrap_or_default()
}

/// A call's arguments, which come as an object or as its text.
fn arguments_of(object: &Object, name: &str) -> String {
    let text = object.get(name).map(|value| value.string().unwrap_or(value.source().into()));
    text.unwrap_or_default().into_owned()
}

fn plain_message(said: &Said) -> Json {
    let role = if said.role == Role::User { "user" } else { "assistant" };
    Json::of(&json!({"role": role, "content": said.text}))
}

/// The system prompt and what was said, as OpenAI and Ollama take them.
fn opening_messages(prompt: &Prompt) -> Vec<Json> {
    let system = Json::of(&json!({"role": "system", "content": prompt.system}));
    [system].into_iter().chain(prompt.said.iter().map(plain_message)).collect()
}

/// The tools, as OpenAI and Ollama take them.
fn functions(prompt: &Prompt) -> Vec<serde_json::Value> {
    let function = |tool| json!({"type": "function", "function": declaration(tool, "parameters")});
    prompt.tools.iter().map(function).collect()
}

fn declaration(tool: &Offer, schema_name: &str) -> serde_json::Value {
    json!({"name": tool.name, "description": tool.description, schema_name: tool.schema})
}

/// The options for an API that reads all but those in `outside` from the member `inner`.
fn nested_options(provider: &Provider, inner: &str, outside: &[&str]) -> Json {
    let mut request = Map::new();
    let mut nested = Map::new();
    for (name, value) in provider.options.members().clone() {
        match value {
            serde_json::Value::Object(members) if name == inner => nested.extend(members),
            value if outside.contains(&name.as_str()) => drop(request.insert(name, value)),
            value => drop(nested.insert(name, value)),
        }
    }
    if !nested.is_empty() {
        request.insert(inner.to_owned(), nested.into());
    }
    Json::of(&request)
}
