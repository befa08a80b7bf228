//! Putting a runner's events, and the end of its turn, in the ledger.

use oacp_ledger::{Handle, Mailbox, Result, Step, Task, Via};
use oacp_protocol::{Cause, Event, Message, State, Status, Timestamp, new_id};

use crate::runner::Emitted;
use crate::{Failure, Turn};

#[derive(Default)]
pub(crate) struct Recorder {
    task_id: String,
    context_id: String,
    /// A state that settles the task. It is held until the runner ends, since a bad exit overrules it.
    verdict: Option<Status>,
    last_message: Option<Message>,
    did_work: bool,
}

impl Recorder {
    pub fn new(turn: &Turn) -> Self {
        Self { task_id: turn.task_id.clone(), context_id: turn.context_id.clone(), ..Self::default() }
    }

    pub async fn record(&mut self, handle: &Handle, batch: Vec<Emitted>) -> Result<()> {
        let batch: Vec<Emitted> = batch.into_iter().filter_map(|item| self.prepare(item)).collect();
        let max_bytes = handle.ledger().settings().max_task_bytes;
        let append = |task: &mut Task| {
            for item in batch.iter() {
                match item {
                    Emitted::Log(text) => task.push(Step::Log(text.clone())),
                    Emitted::Event(event) if task.mailbox == Mailbox::Sending => {
                        task.absorb(event.clone(), Cause::Local, Via::Local);
                    }
                    Emitted::Event(_) => {}
                }
            }
            if task.exceeds(max_bytes) {
                fail(task, &format!("the answer is larger than {max_bytes} bytes"));
            }
        };
        handle.advance(append).await
    }

    fn prepare(&mut self, item: Emitted) -> Option<Emitted> {
        let Emitted::Event(event) = item else { return Some(item) };
        self.did_work |= !matches!(event, Event::Message(_));
        Some(Emitted::Event(match event {
            Event::Message(mut message) => {
                address(&mut message, &self.task_id, &self.context_id);
                self.last_message = Some(message.clone());
                Event::Message(message)
            }
            Event::StatusUpdate(update) if update.status.state.is_settled() => {
                self.verdict = Some(update.status);
                return None;
            }
            Event::StatusUpdate(update) => {
                let mut status = Status { state: State::Working, timestamp: Some(Timestamp::now()), ..update.status };
                status.message.iter_mut().for_each(|message| address(message, &self.task_id, &self.context_id));
                self.verdict.take_if(|verdict| verdict.state.is_waiting());
                Event::status(status)
            }
            Event::ArtifactUpdate(mut update) => {
                if update.artifact.artifact_id.is_empty() && !update.append {
                    update.artifact.artifact_id = new_id();
                }
                Event::artifact(update.artifact, update.append, update.last_chunk)
            }
            Event::Task(_) => return None,
        }))
    }

    pub fn ending(self, outcome: Result<(), Failure>) -> Result<Status, Failure> {
        match (outcome, self.verdict) {
            (Ok(()), Some(verdict)) => Ok(verdict),
            (Err(_), Some(verdict)) if verdict.state.is_failure() => Ok(verdict),
            (Err(failure), _) => Err(failure),
            (Ok(()), None) => {
                let state =
                    if self.last_message.is_some() && !self.did_work { State::Replied } else { State::Completed };
                Ok(Status { state, message: self.last_message.filter(|_| state == State::Replied), timestamp: None })
            }
        }
    }
}

pub(crate) fn fail(task: &mut Task, why: &str) {
    if task.mailbox != Mailbox::Idle {
        task.note_error(why);
        finish(task, Status::now(State::Failed, Some(why)));
    }
}

pub(crate) fn finish(task: &mut Task, mut status: Status) {
    if task.mailbox != Mailbox::Idle {
        status
            .message
            .iter_mut()
            .for_each(|message| address(message, task.id(), task.context_id().unwrap_or_default()));
        task.push(Step::Changed(Via::Local, vec![Status { timestamp: Some(Timestamp::now()), ..status }.into()]));
        task.push(Step::Ended);
    }
}

/// A runner's ids are optional, and never believed.
fn address(message: &mut Message, task_id: &str, context_id: &str) {
    (message.task_id, message.context_id) = (Some(task_id.to_owned()), Some(context_id.to_owned()));
    message.role = oacp_protocol::Role::Agent;
    if message.message_id.is_empty() {
        message.message_id = new_id();
    }
}
