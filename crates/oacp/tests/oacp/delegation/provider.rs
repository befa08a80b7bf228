//! A scripted OpenAI-compatible server.

use super::*;

pub const COMPLETIONS: &str = "/v1/chat/completions";

pub fn model(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Mock {
    let mock = Mock::empty();
    mock.on(COMPLETIONS, script);
    mock
}

/// A model that makes the calls that its user's message lists, and then answers with their results.
pub fn obedient() -> Mock {
    model(|seen| match results(seen) {
        results if results.is_empty() => calls(serde_json::from_str(asked(seen)).unwrap()),
        results => says(&json!(results).to_string()),
    })
}

/// The results that an obedient model got.
pub fn reported(task: &Value) -> Vec<String> {
    serde_json::from_str(answer(task)).unwrap()
}

/// The tables of a published model agent named `bot`.
pub fn bot(model: &Mock, keys: &str) -> String {
    format!(
        "[providers.models.openai.m]\nmodel = 'tiny'\nuri = '{}'\napi_key = 'hush-key'\n\
         [agents.bot]\nmodel_provider = 'openai.m'\na2a.published = true\n{keys}\n",
        model.at("/v1")
    )
}

fn asked(seen: &Seen) -> &str {
    seen.body["messages"].list().iter().rfind(|message| message["role"] == "user").unwrap()["content"].str()
}

/// The results of this turn's tool calls so far.
pub fn results(seen: &Seen) -> Vec<&str> {
    let messages = seen.body["messages"].list().iter();
    messages.filter(|message| message["role"] == "tool").map(|message| message["content"].str()).collect()
}

pub fn offered(seen: &Seen) -> Vec<&str> {
    seen.body["tools"].as_array().into_iter().flatten().map(|tool| tool["function"]["name"].str()).collect()
}

pub fn frames(deltas: impl Iterator<Item = Value>, reason: &str) -> Answer {
    Answer::http(200, "text/event-stream", chunks(&Vec::from_iter(deltas), reason))
}

pub fn says(text: &str) -> Answer {
    frames(text.split_inclusive(' ').map(|word| json!({"content": word})), "stop")
}

/// One round of calls. Arguments given as a string are sent as they are.
pub fn calls(calls: Vec<(String, Value)>) -> Answer {
    let deltas = calls.into_iter().enumerate().map(|(index, (name, arguments))| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        json!({"tool_calls": [{"index": index, "id": format!("c{index}"), "function": {"name": name, "arguments": arguments}}]})
    });
    frames(deltas, "tool_calls")
}

/// A provider of any type that gives these bodies, one to a request.
pub fn replying(bodies: Vec<String>) -> Mock {
    let mock = Mock::empty();
    mock.on("", move |seen| Answer::http(200, "text/event-stream", bodies[seen.earlier].clone()));
    mock
}

pub fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub fn chunks(deltas: &[Value], reason: &str) -> String {
    let choices = deltas.iter().map(|delta| json!({"delta": delta}));
    let choices = choices.chain([json!({"delta": {}, "finish_reason": reason})]);
    events(&Vec::from_iter(choices.map(|choice| json!({"choices": [choice]})))) + "data: [DONE]\n\n"
}
