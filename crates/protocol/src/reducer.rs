//! The one place that decides what an event does to a task.
//!
//! [`Tracked::reduce`] turns an event into the smallest list of changes, dropping what is stale or known.
//! [`Tracked::apply`] makes a change with no further judgement, so a stored list always replays the same.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde::{Deserialize, Serialize};

use crate::model::after_last_request;
use crate::{Artifact, Content, Event, Json, Message, Part, Role, State, Status, Task, Timestamp};

/// How many messages of `working` states are kept for display.
const PROGRESS_KEPT: usize = 200;
/// Above this size, a replaced artifact that only grew is stored as its new end.
const DIFF_ABOVE: usize = 4096;

/// How an event reached us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It is the whole answer to a message of ours.
    Answer,
    /// It opens the stream that answers a message of ours.
    Opening,
    /// It came later on a stream, from a poll or from a runner.
    Update,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    TaskId(String),
    ContextId(String),
    Status {
        state: State,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<Message>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        timestamp: Option<Timestamp>,
    },
    Artifact {
        artifact: Artifact,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        append: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        last_chunk: bool,
    },
    DropArtifacts(Vec<String>),
    Message(Message),
    Metadata(Json),
}

impl From<Status> for Change {
    fn from(Status { state, message, timestamp }: Status) -> Self {
        Self::Status { state, message, timestamp }
    }
}

/// A task, with what must be remembered to tell news from repeats.
#[derive(Clone, Debug, Default)]
pub struct Tracked {
    pub task: Task,
    /// The latest messages of `working` states.
    pub progress: VecDeque<Message>,
    seen: HashSet<u64>,
    /// Where the history goes on after the caller's latest message.
    turn_start: usize,
}

impl Tracked {
    pub fn reduce(&self, event: Event, cause: Cause) -> Vec<Change> {
        let task = &self.task;
        let (id, context) = event.ids();
        let is_message = matches!(event, Event::Message(_));
        // Only the answer to our own message may name the task anew; a message never names it.
        let renamed = id.filter(|id| *id != task.id && !is_message);
        if task.status.state.is_finished() || (renamed.is_some() && !task.id.is_empty() && cause == Cause::Update) {
            return Vec::new();
        }
        // A log keeps this list, and a stream's events bring one change each.
        let mut changes = Vec::with_capacity(1);
        changes.extend(renamed.map(|id| Change::TaskId(id.to_owned())));
        let context = context.filter(|context| task.context_id.as_deref() != Some(context));
        changes.extend(
            context
                .filter(|_| task.context_id.is_none() || cause != Cause::Update)
                .map(|id| Change::ContextId(id.to_owned())),
        );
        let is_new = renamed.is_some();
        match event {
            Event::Task(snapshot) if self.is_stale(&snapshot.status, cause) && !is_new => {}
            Event::Task(snapshot) => self.reduce_snapshot(snapshot, &mut changes),
            Event::StatusUpdate(update) if self.is_stale(&update.status, cause) && !is_new => {}
            Event::StatusUpdate(update) => changes.push(update.status.into()),
            Event::ArtifactUpdate(update) => {
                changes.extend(self.reduce_chunk(update.artifact, update.append, update.last_chunk))
            }
            Event::Message(message) => {
                let task_follows = cause != Cause::Answer && message.task_id.is_some();
                changes.push(if task.id.is_empty() && !task_follows {
                    Change::Status { state: State::Replied, message: Some(message), timestamp: None }
                } else {
                    Change::Message(message)
                });
            }
        }
        changes
    }

    /// A task goes back to `submitted` only when our own message restarts it.
    fn is_stale(&self, status: &Status, cause: Cause) -> bool {
        let current = self.task.status.state;
        let restarted = cause != Cause::Update && current.is_waiting();
        status.state == State::Submitted && current != State::Submitted && current != State::Unknown && !restarted
    }

    fn reduce_snapshot(&self, snapshot: Task, changes: &mut Vec<Change>) {
        self.reduce_history(snapshot.history, snapshot.status.message.as_ref(), changes);
        let gone = self.task.artifacts.keys().filter(|id| !snapshot.artifacts.contains_key(*id));
        let gone: Vec<String> = gone.cloned().collect();
        if !snapshot.artifacts.is_empty() && !gone.is_empty() {
            changes.push(Change::DropArtifacts(gone));
        }
        changes.extend(snapshot.artifacts.into_values().filter_map(|artifact| self.replace(artifact, false)));
        changes.extend(snapshot.metadata.filter(|new| self.task.metadata.as_ref() != Some(new)).map(Change::Metadata));
        if snapshot.status.is_news_after(&self.task.status) {
            changes.push(snapshot.status.into());
        }
    }

    /// Some agents mint message ids on every read, so words are news only if they come more often than we have them.
    fn reduce_history(&self, history: Vec<Message>, status: Option<&Message>, changes: &mut Vec<Change>) {
        let current = status.map(fingerprint);
        let their_turn_start = after_last_request(&history);
        let mut known = tally(&self.task.history);
        for (position, message) in history.into_iter().enumerate() {
            // A new turn may well be answered with the words of an old one.
            if position == their_turn_start {
                known = tally(self.task.history.get(self.turn_start..).unwrap_or_default());
            }
            if message.role != Role::Agent {
                continue;
            }
            if let Some(left @ 1..) = known.get_mut(&hash(&message.parts)) {
                *left -= 1;
                continue;
            }
            let print = fingerprint(&message);
            if !self.seen.contains(&print) && current != Some(print) {
                changes.push(Change::Message(message));
            }
        }
    }

    fn reduce_chunk(&self, mut artifact: Artifact, append: bool, last_chunk: bool) -> Option<Change> {
        let known = &self.task.artifacts;
        if artifact.artifact_id.is_empty() {
            let last = known.last().filter(|_| append).map(|(id, _)| id.clone());
            artifact.artifact_id = last.unwrap_or_else(|| format!("#{}", known.len()));
        }
        let old = known.get(&artifact.artifact_id);
        // A closing chunk with no parts only marks the end, with or without `append`.
        let append = old.is_some() && (append || artifact.parts.is_empty());
        if !append && old.is_some_and(|old| old.parts.iter().map(Part::size).sum::<usize>() > DIFF_ABOVE) {
            return self.replace(artifact, last_chunk);
        }
        (append || !artifact.parts.is_empty()).then_some(Change::Artifact { artifact, append, last_chunk })
    }

    /// The change that makes an artifact equal to `new`: none, its new end, or all of it.
    fn replace(&self, mut new: Artifact, last_chunk: bool) -> Option<Change> {
        let old = self.task.artifacts.get(&new.artifact_id);
        let end = old.and_then(|old| Some((old, continuation(joined(&old.parts), joined(&new.parts))?)));
        let Some((old, end)) = end else { return Some(Change::Artifact { artifact: new, append: false, last_chunk }) };
        let relabelled = new.name.is_some() && new.name != old.name;
        new.parts = end;
        (relabelled || !new.parts.is_empty()).then_some(Change::Artifact { artifact: new, append: true, last_chunk })
    }

    pub fn apply(&mut self, change: &Change) {
        let task = &mut self.task;
        match change {
            Change::TaskId(id) => task.id.clone_from(id),
            Change::ContextId(id) => task.context_id = Some(id.clone()),
            Change::Status { state, message, timestamp } => {
                task.status = Status { state: *state, message: message.clone(), timestamp: *timestamp };
                let Some(message) = message else { return };
                let is_new = self.seen.insert(fingerprint(message));
                if state.is_running() {
                    if self.progress.len() == PROGRESS_KEPT {
                        self.progress.pop_front();
                    }
                    self.progress.push_back(message.clone());
                } else if is_new || task.history.last().is_none_or(|last| last.parts != message.parts) {
                    task.history.push(message.clone());
                }
            }
            Change::Artifact { artifact, append, .. } => match task.artifacts.get_mut(&artifact.artifact_id) {
                Some(old) if *append => extend(old, artifact),
                _ => drop(task.artifacts.insert(artifact.artifact_id.clone(), artifact.clone())),
            },
            Change::DropArtifacts(ids) => {
                let ids: HashSet<&String> = ids.iter().collect();
                task.artifacts.retain(|id, _| !ids.contains(id));
            }
            Change::Message(message) => self.record(message),
            Change::Metadata(metadata) => task.metadata = Some(metadata.clone()),
        }
    }

    /// Adds a message to the history.
    pub fn record(&mut self, message: &Message) {
        if message.role == Role::Agent {
            self.seen.insert(fingerprint(message));
        } else {
            self.turn_start = self.task.history.len() + 1;
        }
        self.task.history.push(message.clone());
    }
}

/// Agents reuse and omit message ids, so the content is part of a message's identity.
fn fingerprint(message: &Message) -> u64 {
    hash((&message.message_id, &message.parts))
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// How often the agent has said each thing.
fn tally(history: &[Message]) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for message in history.iter().filter(|message| message.role == Role::Agent) {
        *counts.entry(hash(&message.parts)).or_default() += 1;
    }
    counts
}

fn extend(artifact: &mut Artifact, chunk: &Artifact) {
    chunk.parts.iter().for_each(|part| push_joined(&mut artifact.parts, part));
    for (old, new) in [(&mut artifact.name, &chunk.name), (&mut artifact.description, &chunk.description)] {
        if new.is_some() {
            old.clone_from(new);
        }
    }
    if chunk.metadata.is_some() {
        artifact.metadata.clone_from(&chunk.metadata);
    }
}

/// Adds a part, running text on into the text before it.
fn push_joined(parts: &mut Vec<Part>, part: &Part) {
    if let Some(last) = parts.last_mut()
        && let Some(more) = last.continued_by(part)
        && let Content::Text(text) = &mut last.content
    {
        text.push_str(more);
    } else {
        parts.push(part.clone());
    }
}

fn joined(parts: &[Part]) -> Vec<Part> {
    let mut result = Vec::new();
    parts.iter().for_each(|part| push_joined(&mut result, part));
    result
}

/// What must be appended to `old` to get `new`, if `new` starts with it.
fn continuation(old: Vec<Part>, mut new: Vec<Part>) -> Option<Vec<Part>> {
    if new.starts_with(&old) {
        return Some(new.split_off(old.len()));
    }
    let (last, before) = old.split_last()?;
    let mut end = new.starts_with(before).then(|| new.split_off(before.len()))?;
    let first = end.first_mut().filter(|first| first.is_labelled_like(last))?;
    first.content = Content::Text(first.as_text()?.strip_prefix(last.as_text()?)?.to_owned());
    Some(end)
}
