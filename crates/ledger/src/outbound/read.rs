//! Asking the agent about a task, and the rule that a read never undoes what happened while it was under way.

use oacp_client::{CallError, Trace};
use oacp_protocol::{Cause, Code, Event, Quirk, Role, State};
use tokio::time::timeout;

use crate::{Direction, Error, Handle, Result, Step, Task, Via, detached};

/// What a read came to.
pub(super) enum Read {
    News,
    Same,
    Failed(CallError),
}

/// A read, and how its task stood when it began.
struct Began {
    via: Via,
    streamed: bool,
    revision: u64,
    turn: Option<usize>,
}

impl Handle {
    /// Asks the agent for the task now. A failure is recorded on the task.
    pub async fn refresh(&self) -> Result<()> {
        if self.callable().await? {
            let handle = self.clone();
            let task = self.read().await?;
            let streamed =
                task.state().is_running() && task.route.as_ref().is_some_and(|route| route.endpoint.streaming);
            drop(task);
            detached(async move { handle.get_or_cancel(Via::Refresh, streamed).await }).await?;
        }
        Ok(())
    }

    /// Whether there is an agent to ask.
    pub(super) async fn callable(&self) -> Result<bool> {
        let task = self.read().await?;
        if task.remote_id().is_none() {
            return Err(Error::Conflict("the agent has not named this task, so it cannot be asked about it".into()));
        }
        Ok(task.origin.direction == Direction::Outbound)
    }

    /// Makes one get or cancel. With `streamed`, chunks may be on their way, so only a settled task is taken whole.
    pub(super) async fn get_or_cancel(&self, via: Via, streamed: bool) -> Result<Read> {
        let (origin, target) = self.target().await?;
        let task = self.read().await?;
        let id = task.tracked.task.id.clone();
        let began = Began { via, streamed, revision: task.revision, turn: task.answered_turn() };
        drop(task);
        let (ledger, mut trace) = (&self.ledger().0, Trace::default());
        let max_bytes = target.as_ref().map_or(usize::MAX, |target| target.max_bytes);
        let call = async {
            let target = target?;
            if via == Via::Cancel {
                ledger.client.cancel(&target, &id, &mut trace).await
            } else {
                ledger.client.get(&target, &id, &mut trace).await
            }
        };
        let outcome = timeout(ledger.settings.call_timeout, call).await.unwrap_or_else(|_| {
            trace.failed(&oacp_egress::Error::Timeout);
            Err(oacp_egress::Error::Timeout.into())
        });
        let record = |task: &mut Task| {
            let before = task.version();
            let read = match &outcome {
                Ok(event) => task.take_read(task.may_apply(event, &began).then_some(event), via),
                Err(error) => {
                    task.take_failure(error, via);
                    Read::Failed(error.clone())
                }
            };
            task.enforce_size(max_bytes, outcome.as_ref().err());
            if task.version() > before {
                task.keep_exchanges(&trace, via != Via::Poll);
            }
            Ok(read)
        };
        let read = self.update(record).await?;
        if via != Via::Cancel && outcome.is_err_and(|error| error.is_unsupported()) {
            trace.findings.note(Quirk::NoGetTask, "");
        }
        self.report(&origin, &mut trace).await;
        Ok(read)
    }
}

fn holds_an_answer(read: &Event) -> bool {
    let Event::Task(task) = read else { return false };
    let said = task.history.last().filter(|last| last.role == Role::Agent);
    // A history that does not reach back to the request may have lost its start.
    let is_whole = task.history.len() == 1 || task.history.iter().any(|message| message.role == Role::User);
    !task.artifacts.is_empty() || (said.is_some() && is_whole)
}

impl Task {
    /// How many messages the caller has sent, if the latest is answered.
    fn answered_turn(&self) -> Option<usize> {
        (!self.is_sending()).then_some(self.messages.len())
    }

    /// Whether what a read brought is still the latest word, and whole.
    fn may_apply(&self, event: &Event, began: &Began) -> bool {
        let state = event.state();
        if began.streamed && !state.is_some_and(State::is_settled) {
            return false;
        }
        let is_same_turn = began.turn.is_some() && began.turn == self.answered_turn();
        if state.is_some_and(State::is_finished) {
            return is_same_turn || began.via == Via::Cancel;
        }
        is_same_turn && self.revision == began.revision
    }

    /// Takes in an event that did not come on the stream that answered our message, so that pieces may be missing.
    pub(super) fn absorb_after_gap(&mut self, event: &Event, via: Via) -> bool {
        let may_complete = self.state().is_running() && event.state() == Some(State::Completed);
        let was_speaking = may_complete && self.tracked.is_speaking();
        let was_in_chunks = may_complete && self.tracked.has_open_artifact() && via != Via::Stream;
        let is_news = self.absorb(event.clone(), Cause::Update, via);
        if (was_speaking || was_in_chunks) && self.state() == State::Completed && !holds_an_answer(event) {
            let answer = self.tracked.answer();
            let is_note = answer.artifacts.is_empty()
                && self
                    .tracked
                    .note()
                    .zip(answer.words.first())
                    .is_some_and(|(note, first)| note.text(200) == first.text(200));
            if !is_note {
                self.note_error(
                    "the stream was cut, and the agent keeps no copy of its answer; what is here may be partial",
                );
            }
        }
        is_news
    }

    fn take_read(&mut self, event: Option<&Event>, via: Via) -> Read {
        let before = self.revision;
        let is_news = event.is_some_and(|event| self.absorb_after_gap(event, via));
        if !is_news && (via != Via::Poll || (self.error.is_some() && self.error_is_passing)) {
            self.push(Step::Changed(via, Vec::new()));
        }
        if via == Via::Cancel && is_news && self.state().is_finished() && self.state() != State::Canceled {
            self.note_error(format!("the cancel came too late: the task had already {}", self.state()));
        }
        if self.revision != before { Read::News } else { Read::Same }
    }

    fn take_failure(&mut self, error: &CallError, via: Via) {
        let text = match via {
            Via::Cancel if error.code() == Some(Code::NOT_CANCELABLE) => {
                format!("the cancel came too late or is not allowed: {error}")
            }
            Via::Cancel => format!("could not cancel: {error}"),
            _ => format!("could not read the task: {error}"),
        };
        match via {
            // A background failure is told once, and never hides one that someone must act on.
            Via::Poll if self.error.is_some() && (!self.error_is_passing || self.error.as_ref() == Some(&text)) => {}
            // An agent without GetTask can still hold a conversation.
            Via::Poll if error.is_unsupported() || self.state().is_finished() => {}
            // Why a finished task failed matters more.
            _ if self.state().is_finished() && self.error.is_some() && !self.error_is_passing => {
                self.push(Step::Log(text));
            }
            _ => self.push(Step::Failed { text, passing: via == Via::Poll || self.state().is_finished() }),
        }
        if via == Via::Cancel && self.cancel_wanted {
            self.push(Step::CancelGivenUp);
        }
    }
}
