//! Outbound tasks: what the operator and the tools ask for, and the courier that carries it out.

mod cancel;
mod follow;
mod read;
mod send;
mod stream;
mod submit;

use std::sync::Arc;

use oacp_client::{CallError, Target, Trace};
use oacp_protocol::{Quirk, State};

pub use submit::{Input, Submission, Wait};

use crate::{Error, Handle, Mailbox, Origin, Result, Step, Task, Via};

/// Past this many exchanges, only those that someone asked for are kept.
const BACKGROUND_EXCHANGES: usize = 100;

/// How the answer to a message came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    /// The agent closed it, or had nothing more to say.
    Whole,
    /// It broke, or we stopped reading.
    Cut,
}

/// Carries one outbound task forward, a step at a time.
pub(crate) struct Courier {
    handle: Handle,
    /// The message is on disk as sending, and we know that it has not left.
    unsent: bool,
    pace: follow::Pace,
}

impl Courier {
    pub fn new(handle: Handle, unsent: bool) -> Self {
        Self { handle, unsent, pace: follow::Pace::default() }
    }

    pub fn has_unsent(&self) -> bool {
        self.unsent
    }

    pub async fn step(&mut self) -> Result<()> {
        let (mailbox, cancel_wanted) = self.handle.read().await.map(|task| (task.mailbox, task.cancel_wanted))?;
        // Boxed, so that a task that only waits does not carry the state of every kind of call.
        match mailbox {
            Mailbox::Queued => Box::pin(self.send()).await,
            Mailbox::Sending if self.unsent => Box::pin(self.send()).await,
            Mailbox::Sending => {
                let why = "oacp stopped while sending, so the agent may have the message; it is not sent again";
                self.handle.advance(|task| task.end_unanswered(State::Unknown, why)).await
            }
            Mailbox::Answering => self.handle.advance(|task| task.end_call(Ending::Cut)).await,
            Mailbox::Idle if cancel_wanted => Box::pin(self.handle.cancel_remote()).await,
            Mailbox::Idle => Box::pin(self.follow()).await,
        }
    }
}

impl Handle {
    /// The task's origin, and how to call its agent now.
    async fn target(&self) -> Result<(Arc<Origin>, Result<Target, CallError>)> {
        let (origin, route) = self.read().await.map(|task| (task.origin.clone(), task.route.clone()))?;
        let ledger = &self.ledger().0;
        let Some(route) = route else {
            return Ok((origin, Err(CallError::NotMade("the task has no endpoint".into()))));
        };
        let target = match ledger.directory.target(&origin, &route).await {
            Err(Error::Store(error)) if error.is_transient() => return Err(error.into()),
            target => target.map_err(|why| CallError::NotMade(why.to_string())),
        };
        let target = target.map(|mut target| {
            target.max_bytes = target.max_bytes.min(ledger.settings.max_task_bytes);
            for (name, value) in origin.lineage.iter().flat_map(|lineage| lineage.headers()) {
                target.headers.extend(
                    value.parse().ok().map(|value| (oacp_egress::header::HeaderName::from_static(name), value)),
                );
            }
            target
        });
        Ok((origin, target))
    }

    /// Resolves when a reload has taken away the right to call this task's agent.
    async fn cut_off(&self) -> CallError {
        let mut reconfigured = self.ledger().0.reconfigured.subscribe();
        loop {
            drop(reconfigured.changed().await);
            if let Ok((_, Err(error))) = Box::pin(self.target()).await {
                return error;
            }
        }
    }

    async fn report(&self, origin: &Origin, trace: &mut Trace) {
        if let Ok(task) = self.read().await {
            task.tracked.note_findings(&mut trace.findings);
            if task.state() == State::Failed && task.tracked.task.status.message.is_none() && task.error.is_none() {
                trace.findings.note(Quirk::NoReason, "");
            }
        }
        if !trace.findings.is_empty() {
            self.ledger().0.directory.learn(origin, None, &trace.findings).await;
        }
    }
}

impl Task {
    fn keep_exchanges(&mut self, trace: &Trace, asked_for: bool) {
        if asked_for || self.exchanges < BACKGROUND_EXCHANGES {
            trace.exchanges.iter().for_each(|exchange| self.push(Step::Exchange(exchange.clone().into())));
        }
    }

    /// Ends a send that got no answer. Only a task that the agent never named takes `state`.
    fn end_unanswered(&mut self, state: State, why: &str) {
        if !self.is_sending() {
            return;
        }
        self.note_error(why);
        self.push(Step::Ended);
        if self.remote_id().is_none() {
            self.set_state(state, None, Via::Local);
        }
    }

    /// Ends a call that was answered. If it named no task, there is nothing to follow.
    fn end_call(&mut self, ending: Ending) {
        if self.mailbox != Mailbox::Answering {
            return;
        }
        self.push(Step::Ended);
        if self.remote_id().is_some() || self.state().is_settled() {
            return;
        }
        let why = match self.tracked.reply() {
            Some(reply) if ending == Ending::Whole => return self.push(Step::Changed(Via::Stream, reply)),
            Some(_) => "the agent's reply was cut off, and it names no task to ask for; what is here may be partial",
            None => "the agent's answer ended without naming its task, so it cannot be followed",
        };
        let cause = self.error.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        self.note_error(format!("{why}{cause}"));
        self.set_state(State::Unknown, None, Via::Local);
    }

    /// Fails the task if the agent has sent more than we keep.
    fn enforce_size(&mut self, max_bytes: usize, error: Option<&CallError>) {
        let too_large = matches!(error, Some(CallError::Transport(oacp_egress::Error::TooLarge(_))));
        if (too_large || self.exceeds(max_bytes)) && self.state().is_active() {
            let why = error.map_or_else(|| format!("the answer is larger than {max_bytes} bytes"), ToString::to_string);
            self.note_error(format!("{why}; what is here is partial"));
            self.set_state(State::Failed, None, Via::Local);
        }
    }
}
