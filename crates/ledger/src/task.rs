//! A task as its log leaves it.

use std::sync::Arc;
use std::time::Duration;

use oacp_protocol::{
    Artifact, Cause, Change, Event, Json, Message, Part, SendRequest, State, Status, Timestamp, Tracked, json,
};
use oacp_store::{ReplicaId, TaskRow, TaskWrite};

use crate::step::Entry;
use crate::{Direction, Hook, Origin, Route, Step, Via};

/// Past this much progress, it is recorded only now and then, unless it reads as the tokens of an answer.
const PROGRESS_BYTES: usize = 8 << 20;
const PROGRESS_PAUSE: Duration = Duration::from_secs(30);
/// The least that a change weighs, so that a flood of empty ones has an end too.
const CHANGE_BYTES: usize = 256;
/// How many times its cap a task's log may hold, counting content that was replaced.
const LOG_FACTOR: usize = 8;

/// Where the caller's latest message stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mailbox {
    #[default]
    Idle,
    Queued,
    Sending,
    /// Answered, on a call that is still open.
    Answering,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub origin: Arc<Origin>,
    pub route: Option<Route>,
    pub tracked: Tracked,
    pub mailbox: Mailbox,
    pub error: Option<String>,
    pub hooks: Vec<Hook>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub synced_at: Option<Timestamp>,
    pub(crate) log: Vec<Entry>,
    pub(crate) owner: Option<ReplicaId>,
    /// Where in the log each of the caller's messages is.
    pub(crate) messages: Vec<usize>,
    pub(crate) error_is_passing: bool,
    pub(crate) cancel_wanted: bool,
    pub(crate) unfollowed: bool,
    pub(crate) forgotten: bool,
    pub(crate) exchanges: usize,
    pub(crate) earlier_messages: usize,
    pub(crate) first_imported: Option<usize>,
    /// Moves with each change but one of metadata, so that a read can tell that it was overtaken.
    pub(crate) revision: u64,
    /// Makes the next commit fail if another task is working in this context.
    pub(crate) alone_in_context: bool,
    pub(crate) held_bytes: usize,
    logged_bytes: usize,
    progress_bytes: usize,
}

impl Task {
    pub fn new(origin: Origin) -> Self {
        let mut task = Self::default();
        task.push(Step::Opened(origin.into()));
        task
    }

    pub fn id(&self) -> &str {
        &self.origin.id
    }

    pub fn state(&self) -> State {
        self.tracked.task.status.state
    }

    /// The id that the task has in the protocol, once it has one.
    pub fn remote_id(&self) -> Option<&str> {
        Some(self.tracked.task.id.as_str()).filter(|id| !id.is_empty())
    }

    pub fn context_id(&self) -> Option<&str> {
        self.tracked.task.context_id.as_deref()
    }

    /// The number of entries in the log.
    pub fn version(&self) -> i64 {
        self.log.len() as i64
    }

    /// Whether the caller's latest message is still unanswered.
    pub fn is_sending(&self) -> bool {
        matches!(self.mailbox, Mailbox::Queued | Mailbox::Sending)
    }

    /// Whether the commit that made this version ended a call or a turn.
    pub fn ended_call_at(&self, version: i64) -> bool {
        matches!(self.log.get(version as usize - 1), Some(Entry(_, Step::Ended)))
    }

    /// Whether nothing more will happen until someone acts.
    pub fn is_at_rest(&self) -> bool {
        !self.is_sending() && !self.state().is_running()
    }

    /// The caller's latest message, as a request.
    pub fn latest_request(&self) -> Option<SendRequest> {
        let (message, metadata, return_immediately) = self.caller_message(*self.messages.last()?)?;
        Some(SendRequest {
            message: message.clone(),
            metadata: metadata.cloned(),
            return_immediately,
            ..SendRequest::default()
        })
    }

    /// The weight of the caller's latest message.
    pub fn latest_weight(&self) -> usize {
        let latest = self.messages.last().and_then(|index| self.caller_message(*index));
        latest.map_or(0, |(message, metadata, _)| message.weight() + metadata.map_or(0, |json| json.get().len()))
    }

    pub(crate) fn caller_message(&self, index: usize) -> Option<(&Message, Option<&Json>, bool)> {
        let Step::Queued { message, metadata, immediate } = &self.log.get(index)?.1 else { return None };
        Some((message, metadata.as_ref(), *immediate))
    }

    pub(crate) fn needs_driver(&self) -> bool {
        let is_followed = self.origin.direction == Direction::Outbound && !self.unfollowed;
        let has_question = self.cancel_wanted || (is_followed && self.state().is_active());
        !self.state().is_finished() && (self.mailbox != Mailbox::Idle || (has_question && self.remote_id().is_some()))
    }

    pub fn push(&mut self, step: Step) {
        self.apply(Entry(Timestamp::now(), step));
    }

    /// Reduces an event into the log, and tells whether it was news.
    pub fn absorb(&mut self, event: Event, cause: Cause, via: Via) -> bool {
        let mut changes = self.tracked.reduce(event, cause);
        changes.shrink_to_fit();
        let is_news = !changes.is_empty() && !self.is_excess_progress(&changes);
        if is_news {
            self.push(Step::Changed(via, changes));
        }
        is_news
    }

    /// Sets the state on our own authority, unless the task is finished.
    pub fn set_state(&mut self, state: State, note: Option<&str>, via: Via) {
        if !self.state().is_finished() {
            self.push(Step::Changed(via, vec![Status::now(state, note).into()]));
        }
    }

    /// Records an error, and leaves the state as it is.
    pub fn note_error(&mut self, text: impl Into<String>) {
        self.push(Step::Failed { text: text.into(), passing: false });
    }

    /// Asks that the commit go through only if no other task of this scope is working in this context.
    pub fn claim_context(&mut self) {
        self.alone_in_context = true;
    }

    pub fn exceeds(&self, max_bytes: usize) -> bool {
        self.held_bytes > max_bytes || self.logged_bytes > max_bytes.saturating_mul(LOG_FACTOR).max(256 << 20)
    }

    fn is_excess_progress(&self, changes: &[Change]) -> bool {
        self.progress_bytes > PROGRESS_BYTES
            && self.state() == State::Working
            && matches!(changes, [Change::Status { state: State::Working, .. }])
            && Timestamp::now().since(self.updated_at) < PROGRESS_PAUSE
            && !self.tracked.is_speaking()
    }

    pub(crate) fn apply(&mut self, entry: Entry) {
        let Entry(at, step) = &entry;
        match step {
            Step::Opened(origin) => {
                self.route = origin.route.clone();
                self.origin = origin.clone();
                self.created_at = *at;
            }
            Step::Queued { message, .. } => {
                self.tracked.record(message);
                self.messages.push(self.log.len());
                self.mailbox = Mailbox::Queued;
                self.error = None;
                self.unfollowed = false;
                self.cancel_wanted = false;
            }
            Step::Sending => self.mailbox = Mailbox::Sending,
            Step::Answered(endpoint) => {
                self.mailbox = Mailbox::Answering;
                self.synced_at = Some(*at);
                if let Some((route, endpoint)) = self.route.as_mut().zip(endpoint.as_ref()) {
                    route.endpoint = *endpoint.clone();
                }
            }
            Step::Ended => self.mailbox = Mailbox::Idle,
            Step::Changed(via, changes) => {
                self.heard(*via, *at, changes);
                changes.iter().for_each(|change| self.change(change));
            }
            Step::Failed { text, passing } => {
                self.error = Some(text.clone());
                self.error_is_passing = *passing;
            }
            Step::Unfollowed { forgotten } => {
                self.unfollowed = true;
                self.forgotten = *forgotten;
            }
            Step::CancelWanted => self.cancel_wanted = true,
            Step::CancelGivenUp => self.cancel_wanted = false,
            Step::Exchange(_) => self.exchanges += 1,
            Step::HookSet(hook) => {
                self.hooks.retain(|other| other.id != hook.id);
                self.hooks.push(hook.clone());
            }
            Step::HookRemoved(id) => self.hooks.retain(|hook| hook.id != *id),
            Step::Imported { .. } => self.first_imported = self.first_imported.or(Some(self.log.len())),
            Step::EarlierMessages(count) => self.earlier_messages = *count,
            Step::Resumed | Step::Log(_) => {}
        }
        if step.is_activity() {
            self.updated_at = *at;
        }
        if self.state().is_finished() {
            if self.mailbox == Mailbox::Queued && self.messages.len() > 1 && self.state() != State::Canceled {
                self.error = Some("the task ended before the last message could be sent; send it again".into());
            }
            self.mailbox = Mailbox::Idle;
        }
        self.log.push(entry);
    }

    fn heard(&mut self, via: Via, at: Timestamp, changes: &[Change]) {
        self.revision += u64::from(changes.iter().any(|change| !matches!(change, Change::Metadata(_))));
        self.cancel_wanted &= via != Via::Cancel;
        if via != Via::Local {
            self.synced_at = Some(at);
            // A finished task's error tells how it ended, and no later answer changes that.
            let starts_afresh = matches!(via, Via::Refresh | Via::Cancel) && !self.state().is_finished();
            if self.error_is_passing || starts_afresh {
                self.error = None;
            }
        }
        if via == Via::Refresh {
            self.unfollowed = false;
            self.forgotten = false;
        }
    }

    fn change(&mut self, change: &Change) {
        let artifacts = &self.tracked.task.artifacts;
        let weight = |messages: &[Message]| messages.iter().map(Message::weight).sum();
        let (added, freed) = match change {
            Change::Artifact { artifact, append, .. } => {
                let freed = |old: &Artifact| if *append { old.overlap(artifact) } else { old.weight() };
                (artifact.weight(), artifacts.get(&artifact.artifact_id).map_or(0, freed))
            }
            Change::DropArtifacts(ids) => {
                (0, ids.iter().filter_map(|id| artifacts.get(id)).map(Artifact::weight).sum())
            }
            Change::Status { state, message, .. } => {
                let added = message.as_ref().map_or(0, Message::weight);
                self.progress_bytes += if state.is_running() { added.max(CHANGE_BYTES) } else { 0 };
                (added, if state.is_running() { added } else { 0 })
            }
            Change::Message(message) => (message.weight(), 0),
            Change::Piece(piece) => (piece.parts.iter().map(Part::weight).sum(), 0),
            Change::Retold(messages) => (weight(messages), weight(self.tracked.this_turn())),
            Change::Question(_) | Change::Forgiven(_) => (0, 0),
            Change::Metadata(metadata) => (metadata.get().len(), metadata.get().len()),
            Change::TaskId(id) | Change::ContextId(id) => (id.len(), 0),
        };
        self.held_bytes = (self.held_bytes + added).saturating_sub(freed);
        self.logged_bytes += added.max(CHANGE_BYTES);
        self.tracked.apply(change);
    }

    /// The write that stores every entry after version `base`, at which the state was `was`.
    pub(crate) fn write_since(&mut self, base: i64, was: Option<State>) -> TaskWrite {
        let (origin, state) = (&self.origin, self.state());
        // Only scoped tasks are looked up by the agent's own ids.
        let key = |id: Option<&str>| id.filter(|_| origin.scope.is_some()).map(str::to_owned);
        let row = TaskRow {
            id: origin.id.clone(),
            seq: origin.seq,
            agent_id: origin.agent_id.clone(),
            direction: origin.direction.as_str(),
            conversation_id: origin.conversation_id.clone(),
            parent_id: origin.parent_id.clone(),
            broadcast_id: origin.broadcast_id.clone(),
            scope: origin.scope.clone(),
            state,
            context_id: key(self.context_id()),
            remote_id: key(self.remote_id().filter(|_| origin.direction == Direction::Outbound)),
            updated_at: self.updated_at,
            version: self.version(),
            owner: self.owner,
            body: json::to_text(&self.summary(crate::summary::LISTED_CHARS)),
        };
        let ends = !state.is_active() && was.is_none_or(State::is_active);
        // Time spent waiting for a person's reply is not the agent's.
        let asked_at = self.messages.last().map_or(self.created_at, |index| self.log[*index].0);
        TaskWrite {
            row,
            base,
            was,
            entries: json::to_text(&self.log[base as usize..]),
            ended_after: ends.then(|| self.updated_at.since(asked_at)),
            alert: self.question_since(was),
            deliveries: self.deliveries_since(base, was),
            redirects: self.redirects_since(base),
            alone_in_context: std::mem::take(&mut self.alone_in_context),
        }
    }
}
