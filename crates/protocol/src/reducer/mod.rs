//! The one place that decides what an event does to a task.
//!
//! [`Tracked::reduce`] turns an event into the smallest list of changes, dropping what is stale or known.
//! [`Tracked::apply`] makes a change with no further judgement, so a stored list always replays the same.

mod artifacts;
mod ending;
mod messages;

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde::{Deserialize, Serialize};

use crate::{Artifact, Event, Json, Message, Quirk, Role, State, Status, Task, Timestamp};

/// How many messages of `working` states are kept for display.
const PROGRESS_KEPT: usize = 200;

/// How an event reached us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It is the whole answer to a message of ours.
    Answer,
    /// It opens the stream that answers a message of ours.
    Opening,
    /// It came later on a stream, or from a poll.
    Update,
    /// It is from one of our own runners, and means just what it says.
    Local,
}

impl Cause {
    fn answers_us(self) -> bool {
        matches!(self, Self::Answer | Self::Opening)
    }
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
    /// These artifacts were a question, and are no part of an answer.
    Question(Vec<String>),
    Message(Message),
    /// More of the message with this id.
    Piece(Message),
    /// These take the place of all that the agent has said in this turn.
    Retold(Vec<Message>),
    Metadata(Json),
    Forgiven(Quirk),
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
    pub(crate) forgiven: Vec<Quirk>,
    /// The messages of this turn's `working` states, for as long as they may turn out to be the answer.
    pub(crate) speech: Vec<Message>,
    marks: HashMap<String, artifacts::Mark>,
    /// The ids of the artifacts that were questions.
    questions: HashSet<String>,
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
        if task.status.state.is_finished() || (renamed.is_some() && !task.id.is_empty() && !cause.answers_us()) {
            return Vec::new();
        }
        // A log keeps this list, and a stream's events bring one change each.
        let mut changes = Vec::with_capacity(1);
        changes.extend(renamed.map(|id| Change::TaskId(id.to_owned())));
        let context = context.filter(|context| task.context_id.as_deref() != Some(context));
        changes.extend(
            context
                .filter(|_| task.context_id.is_none() || cause.answers_us())
                .map(|id| Change::ContextId(id.to_owned())),
        );
        let is_new = renamed.is_some();
        match event {
            Event::Task(snapshot) if self.is_stale(&snapshot.status, cause) && !is_new => {}
            Event::Task(snapshot) => self.reduce_snapshot(snapshot, &mut changes),
            Event::StatusUpdate(update) if self.is_stale(&update.status, cause) && !is_new => {}
            Event::StatusUpdate(update) if cause == Cause::Local => changes.push(update.status.into()),
            Event::StatusUpdate(update) if self.is_replayed(&update.status) => {}
            Event::StatusUpdate(update) => self.reduce_status(update.status, &mut changes),
            Event::ArtifactUpdate(update) => {
                changes.extend(self.reduce_chunk(update.artifact, update.append, update.last_chunk))
            }
            Event::Message(message) if cause == Cause::Local => changes.push(Change::Message(message)),
            Event::Message(message) if cause == Cause::Answer && task.id.is_empty() => {
                changes.push(Change::Status { state: State::Replied, message: Some(message), timestamp: None })
            }
            Event::Message(message) => changes.extend(self.reduce_message(message)),
        }
        changes
    }

    /// A task goes back to `submitted` only when our own message restarts it.
    fn is_stale(&self, status: &Status, cause: Cause) -> bool {
        let current = self.task.status.state;
        let restarted = cause.answers_us() && current.is_waiting();
        status.state == State::Submitted && current != State::Submitted && current != State::Unknown && !restarted
    }

    fn reduce_status(&self, mut status: Status, changes: &mut Vec<Change>) {
        changes.extend(self.find_question(&mut status, &self.task.artifacts));
        if self.lacks_answer(&status, &self.task.artifacts) {
            changes.extend(self.keep_speech(&status));
        }
        changes.push(status.into());
    }

    fn reduce_snapshot(&self, mut snapshot: Task, changes: &mut Vec<Change>) {
        let artifacts = if snapshot.artifacts.is_empty() { &self.task.artifacts } else { &snapshot.artifacts };
        let question = self.find_question(&mut snapshot.status, artifacts);
        let lacks_answer = self.lacks_answer(&snapshot.status, artifacts);
        let retold = if lacks_answer { self.retell(&mut snapshot) } else { None };
        let before = changes.len();
        match retold {
            Some(retold) => changes.extend(retold),
            None => {
                self.reduce_history(snapshot.history, &snapshot.status, changes);
                if lacks_answer && changes.len() == before {
                    changes.extend(self.keep_speech(&snapshot.status));
                }
            }
        }
        let gone = self.task.artifacts.keys().filter(|id| !snapshot.artifacts.contains_key(*id));
        let gone: Vec<String> = gone.cloned().collect();
        if !snapshot.artifacts.is_empty() && !gone.is_empty() {
            changes.push(Change::DropArtifacts(gone));
        }
        changes.extend(snapshot.artifacts.into_values().filter_map(|artifact| self.replace(artifact, false)));
        changes.extend(question);
        changes.extend(snapshot.metadata.filter(|new| self.task.metadata.as_ref() != Some(new)).map(Change::Metadata));
        let was_overtaken = changes.iter().any(|change| matches!(change, Change::Status { .. }));
        if (was_overtaken || snapshot.status.is_news_after(&self.task.status)) && !self.is_replayed(&snapshot.status) {
            changes.push(snapshot.status.into());
        }
    }

    pub fn apply(&mut self, change: &Change) {
        match change {
            Change::TaskId(id) => self.task.id.clone_from(id),
            Change::ContextId(id) => self.task.context_id = Some(id.clone()),
            Change::Status { state, message, timestamp } => {
                self.apply_status(Status { state: *state, message: message.clone(), timestamp: *timestamp })
            }
            Change::Artifact { artifact, append, last_chunk } => self.apply_artifact(artifact, *append, *last_chunk),
            Change::DropArtifacts(ids) => {
                for id in ids {
                    self.marks.remove(id);
                }
                self.task.artifacts.retain(|id, _| self.marks.contains_key(id));
                self.questions.retain(|id| self.marks.contains_key(id));
            }
            Change::Question(ids) => {
                self.questions.extend(ids.iter().filter(|id| self.marks.contains_key(*id)).cloned())
            }
            Change::Message(message) => self.record(message),
            Change::Piece(piece) => self.apply_piece(piece),
            Change::Retold(messages) => {
                self.task.history.truncate(self.turn_start);
                messages.iter().for_each(|message| self.record(message));
            }
            Change::Metadata(metadata) => self.task.metadata = Some(metadata.clone()),
            Change::Forgiven(quirk) => self.forgive(*quirk),
        }
    }

    fn apply_status(&mut self, status: Status) {
        if status.state.is_settled() {
            self.speech = Vec::new();
        }
        if let Some(message) = &status.message {
            let is_new = self.seen.insert(fingerprint(message));
            if status.state.is_running() {
                if self.progress.len() == PROGRESS_KEPT {
                    self.progress.pop_front();
                }
                self.progress.push_back(message.clone());
                // Some agents open with the caller's own message.
                self.speech.extend((message.role == Role::Agent).then(|| message.clone()));
            } else if is_new || self.task.history.last().is_none_or(|last| last.parts != message.parts) {
                self.task.history.push(Message { role: Role::Agent, ..message.clone() });
            }
        }
        self.task.status = status;
    }

    fn forgive(&mut self, quirk: Quirk) {
        if !self.forgiven.contains(&quirk) {
            self.forgiven.push(quirk);
        }
    }

    /// Adds a message to the history.
    pub fn record(&mut self, message: &Message) {
        if message.role == Role::Agent {
            self.seen.insert(fingerprint(message));
        } else {
            self.turn_start = self.task.history.len() + 1;
            self.speech = Vec::new();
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
