//! Tool results. A peer's prose is fenced, so that a model can tell it from instructions.

use oacp_ledger::Task;
use oacp_protocol::json::{Json, object};
use oacp_protocol::text::{clip, excerpt};
use oacp_protocol::{File, Passage, State};

const CHOICES_LISTED: usize = 50;

/// Wraps untrusted text. Nothing in it can open or close a fence.
pub(super) fn fence(kind: &str, text: &str) -> String {
    let mut fenced = format!("<a2a-{kind} trust=\"untrusted-external\">");
    for (position, piece) in text.split('<').enumerate() {
        let name = piece.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_fence = name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("a2a"));
        fenced.extend([
            if position == 0 {
                ""
            } else if is_fence {
                "&lt;"
            } else {
                "<"
            },
            piece,
        ]);
    }
    fenced + "</a2a-" + kind + ">"
}

/// A peer's name or id. It is not fenced, so it is kept to one short line with no markup.
pub(super) fn label(text: &str) -> String {
    excerpt(text, 200).replace(['<', '>'], "_")
}

pub(super) fn choices<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.take(CHOICES_LISTED).collect();
    if names.is_empty() { "(none)".to_owned() } else { names.join(", ") }
}

/// The text of some passages, with each file named.
fn prose(passages: &[Passage]) -> String {
    let describe = |file: File| {
        let name = file.name.unwrap_or("unnamed");
        let kind = file.media_type.as_deref().unwrap_or("unknown type");
        match file.url() {
            Some(url) => format!("[file {name}, {kind}, at {}]", clip(url, 2000)),
            None => format!("[file {name}, {kind}, {} bytes]", file.size()),
        }
    };
    let lines =
        passages.iter().flat_map(|passage| [passage.text(usize::MAX)].into_iter().chain(passage.files().map(describe)));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The result for a task, or the error if the peer never took it.
pub(super) fn task(task: &Task) -> Result<Json, String> {
    let (remote, agent, error) = (&task.tracked.task, label(&task.origin.agent_name), task.summary(0).error);
    let answer = task.tracked.answer();
    let context_id = task.context_id().map(label);
    match (task.state(), &remote.status.message) {
        (State::Error, _) => {
            return Err(format!("the message was not delivered: {}", fence("status", &error.unwrap_or_default())));
        }
        (State::Unknown, _) => {
            return Err(format!(
                "the outcome is unknown, so do not simply send again: {}",
                fence("status", &error.unwrap_or_default())
            ));
        }
        (State::Replied, Some(reply)) => {
            let message = object().field("response_type", "message").field("message_id", &label(&reply.message_id));
            return Ok(message
                .field("context_id", &context_id)
                .field("agent", &agent)
                .field("reply", &fence("reply", &prose(&answer.words)))
                .build());
        }
        _ => {}
    }
    let artifacts = answer.artifacts.iter().filter(|artifact| !artifact.is_empty()).map(|artifact| {
        let id = label(artifact.artifact_id.unwrap_or_default());
        let text = prose(std::slice::from_ref(artifact));
        object().field("artifact_id", &id).field("text", &fence("artifact", &text)).build()
    });
    let artifacts: Vec<Json> = artifacts.collect();
    let words = if answer.words.is_empty() { Vec::from_iter(task.tracked.note()) } else { answer.words };
    let note = Some(prose(&words)).filter(|note| !note.is_empty());
    let note = Some(note.into_iter().chain(error).collect::<Vec<_>>().join("\n")).filter(|note| !note.is_empty());
    // While our answer is on its way, the old question no longer stands.
    let state = if task.is_sending() { State::Submitted } else { task.state() };
    Ok(object()
        .field("response_type", "task")
        .field("task_id", task.remote_id().filter(|id| label(id) == *id).unwrap_or(task.id()))
        .field("state", state.wire_name())
        .field("context_id", &context_id)
        .field("agent", &agent)
        .field("status_message", &note.map(|note| fence("status", &note)))
        .field("artifacts", &artifacts)
        .build())
}
