//! Running one turn of an inbound task: in its order, at most once, and apart from the connection that asked.

use std::sync::Arc;
use std::time::Duration;

use oacp_ledger::{Error, Handle, Mailbox, Result, Step, Summary, Task, Via};
use oacp_protocol::{Cause, Event, Message, State, Status, Timestamp, new_id};
use oacp_store::TaskFilter;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::runner::Emitted;
use crate::service::Scope;
use crate::{Failure, Gateway, Output, Profile, Turn, history};

const BATCH: usize = 1024;

impl Gateway {
    pub(crate) async fn drive(self, handle: Handle) -> Result<()> {
        let (mailbox, scope) = handle.read().await.map(|task| (task.mailbox, Scope::of(&task)))?;
        if mailbox != Mailbox::Queued {
            handle
                .advance(|task| fail(task, "the server stopped while this turn was running; it was not run again"))
                .await?;
            return handle.cancel_children().await;
        }
        let Some(profile) = self.publication().agent(&scope.alias).cloned() else {
            return handle.advance(|task| fail(task, "this agent is no longer published")).await;
        };
        let place = self.0.lanes.occupy(&profile, handle.id());
        let context = handle.read().await.map(|task| scope.context(&task))?;
        let is_off = |task: &Task| (task.mailbox != Mailbox::Queued || !handle.holds_lease(task)).then_some(());
        let in_turn = async {
            wait_for_context(&handle, context.as_ref()).await?;
            place.lane.running.acquire().await.map_err(|_| Error::Busy)
        };
        let _slot = tokio::select! {
            slot = in_turn => slot?,
            off = handle.until(is_off) => return off,
            () = handle.ledger().stopping() => return Ok(()),
        };
        // The gates may have closed while it waited.
        let Some(profile) = self.allowed(&scope).await? else {
            return handle
                .advance(|task| fail(task, "the caller was revoked, or this agent is no longer published"))
                .await;
        };
        let history = if profile.runner.remembers() {
            history::before_turn(&handle, context.as_ref()).await?
        } else {
            Vec::new()
        };
        match handle.advance(|task| begin(task, context.is_some())).await {
            Err(Error::Store(oacp_store::Error::Busy)) => {
                sleep(Duration::from_millis(100)).await;
                return Ok(());
            }
            outcome => outcome?,
        }
        let task = handle.read().await?;
        let Some(request) = task.latest_request().filter(|_| task.mailbox == Mailbox::Sending) else { return Ok(()) };
        let turn = Turn {
            task_id: task.id().to_owned(),
            context_id: task.context_id().unwrap_or_default().to_owned(),
            caller: task.origin.caller.clone().unwrap_or_default(),
            owner: scope.owner(&task),
            message: request.message,
            history,
            lineage: task.origin.lineage.clone(),
        };
        drop(task);
        run(&handle, &profile, turn).await
    }

    /// How many turns wait for a free slot in this process.
    pub fn queued_turns(&self) -> usize {
        self.0.lanes.waiting()
    }
}

/// Waits for every earlier task of the context that is queued or running, in any replica.
async fn wait_for_context(handle: &Handle, context: Option<&TaskFilter>) -> Result<()> {
    let (Some(context), ledger) = (context, handle.ledger()) else { return Ok(()) };
    let before_seq = Some(handle.read().await?.origin.seq);
    let earlier = TaskFilter { states: vec![State::Submitted, State::Working], before_seq, ..context.clone() };
    while let Some(ahead) = ledger.store().tasks::<Summary>(&earlier, 1).await?.pop() {
        match async {
            ledger.open(&ahead.document.id).await?.until(|task| (!task.state().is_running()).then_some(())).await
        }
        .await
        {
            Ok(()) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn begin(task: &mut Task, shares_context: bool) {
    if task.mailbox == Mailbox::Queued {
        task.push(Step::Sending);
        task.set_state(State::Working, None, Via::Local);
        if shares_context {
            task.claim_context();
        }
    }
}

fn fail(task: &mut Task, why: &str) {
    if task.mailbox != Mailbox::Idle {
        task.fail(why);
        finish(task, Status::now(State::Failed, Some(why)));
    }
}

fn finish(task: &mut Task, mut status: Status) {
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

async fn run(handle: &Handle, profile: &Profile, turn: Turn) -> Result<()> {
    let (events, mut emitted) = mpsc::channel(BATCH);
    let last_words = Arc::default();
    let mut recorder =
        Recorder { task_id: turn.task_id.clone(), context_id: turn.context_id.clone(), ..Recorder::default() };
    let output = Output { events, last_words: Arc::clone(&last_words) };
    let is_over = |task: &Task| (task.mailbox != Mailbox::Sending || !handle.holds_lease(task)).then_some(());
    let work = async {
        let late = || Failure(format!("the agent did not finish within {} s", profile.limits.timeout.as_secs()));
        tokio::select! {
            outcome = timeout(profile.limits.timeout, profile.runner.run(turn, output)) => outcome.unwrap_or_else(|_| Err(late())),
            _ = handle.until(is_over) => Err(Failure("the turn was stopped".into())),
        }
    };
    let record = async {
        let mut batch = Vec::new();
        while emitted.recv_many(&mut batch, BATCH).await > 0 {
            recorder.record(handle, std::mem::take(&mut batch)).await?;
        }
        Ok(())
    };
    let (outcome, ()) = tokio::try_join!(async { Ok::<_, Error>(work.await) }, record)?;
    let diagnostics = String::from_utf8_lossy(&last_words.lock()).trim().to_owned();
    let ending = recorder.ending(outcome);
    let end = |task: &mut Task| {
        if !diagnostics.is_empty() {
            task.push(Step::Log(diagnostics.clone()));
        }
        match ending.clone() {
            Ok(status) => finish(task, status),
            Err(Failure(why)) => fail(task, &why),
        }
    };
    handle.advance(end).await?;
    if matches!(handle.read().await?.state(), State::Canceled | State::Failed) {
        handle.cancel_children().await?;
    }
    Ok(())
}

/// Puts a runner's events in the ledger.
#[derive(Default)]
struct Recorder {
    task_id: String,
    context_id: String,
    /// A state that settles the task. It is held until the runner ends, since a bad exit overrules it.
    verdict: Option<Status>,
    last_message: Option<Message>,
    did_work: bool,
}

impl Recorder {
    async fn record(&mut self, handle: &Handle, batch: Vec<Emitted>) -> Result<()> {
        let batch: Vec<Emitted> = batch.into_iter().filter_map(|item| self.prepare(item)).collect();
        let max_bytes = handle.ledger().settings().max_task_bytes;
        let append = |task: &mut Task| {
            for item in batch.iter() {
                match item {
                    Emitted::Log(text) => task.push(Step::Log(text.clone())),
                    Emitted::Event(event) if task.mailbox == Mailbox::Sending => {
                        task.absorb(event.clone(), Cause::Update, Via::Local);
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

    fn ending(self, outcome: Result<(), Failure>) -> Result<Status, Failure> {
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
