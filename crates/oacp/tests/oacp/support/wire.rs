//! Small A2A 1.0 documents. States are spelled as the panel spells them, such as `input-required`.

use super::{Value, json};

/// The ids of the task that these builders speak of.
pub const TASK: &str = "remote-1";
pub const CONTEXT: &str = "context-1";

/// A card that passes strict validation and does not stream.
pub fn card(name: &str, endpoint: &str) -> Value {
    json!({
        "name": name,
        "description": "An agent for tests.",
        "version": "1.0.0",
        "supportedInterfaces": [{"url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": false},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "chat", "name": "Chat", "description": "Talks.", "tags": ["talk"]}],
    })
}

/// `base` with these top-level members set.
pub fn with(mut base: Value, members: Value) -> Value {
    let Value::Object(members) = members else { panic!("not an object: {members}") };
    base.as_object_mut().unwrap().extend(members);
    base
}

pub fn state(name: &str) -> String {
    format!("TASK_STATE_{}", name.to_uppercase().replace('-', "_"))
}

pub fn message(role: &str, text: &str) -> Value {
    json!({"messageId": oacp_store::random_id("m"), "role": role, "parts": [{"text": text}]})
}

/// The params of a send.
pub fn send(text: &str) -> Value {
    json!({"message": message("ROLE_USER", text)})
}

/// A status, with a message unless `text` is empty.
fn status(name: &str, text: &str) -> Value {
    let status = json!({"state": state(name)});
    if text.is_empty() { status } else { with(status, json!({"message": message("ROLE_AGENT", text)})) }
}

/// A task whose status message is `text`. A mock wraps it as `{"task": …}` where the method needs that.
pub fn task(state: &str, text: &str) -> Value {
    json!({"id": TASK, "contextId": CONTEXT, "status": status(state, text)})
}

/// A completed task with one artifact of these parts.
pub fn done_with(parts: Value) -> Value {
    with(task("completed", ""), json!({"artifacts": [{"artifactId": "answer", "parts": parts}]}))
}

pub fn done(text: &str) -> Value {
    done_with(json!([{"text": text}]))
}

/// A direct reply, with no task.
pub fn reply(text: &str) -> Value {
    json!({"message": with(message("ROLE_AGENT", text), json!({"contextId": CONTEXT}))})
}

pub fn update(state: &str, text: &str) -> Value {
    json!({"statusUpdate": {"taskId": TASK, "contextId": CONTEXT, "status": status(state, text)}})
}

pub fn chunk(text: &str, append: bool) -> Value {
    let artifact = json!({"artifactId": "answer", "parts": [{"text": text}]});
    json!({"artifactUpdate": {"taskId": TASK, "contextId": CONTEXT, "artifact": artifact, "append": append}})
}
