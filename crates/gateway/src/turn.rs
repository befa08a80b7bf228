//! Running one turn of an inbound task: in its order, at most once, and apart from the connection that asked.

use std::sync::Arc;
use std::time::Duration;

use oacp_ledger::{Error, Handle, Mailbox, Result, Step, Summary, Task, Via};
use oacp_protocol::State;
use oacp_store::TaskFilter;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::recorder::{Recorder, fail, finish};
use crate::revoked::REVOKED;
use crate::service::Scope;
use crate::{Failure, Gateway, Output, Profile, Turn, history};

const BATCH: usize = 1024;
const UNPUBLISHED: &str = "this agent is no longer published";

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
            return handle.advance(|task| fail(task, UNPUBLISHED)).await;
        };
        let (context, weight) = handle.read().await.map(|task| (scope.context(&task), task.latest_weight()))?;
        let place = self.0.lanes.occupy(&profile, handle.id(), weight);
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
        if self.caller(&scope.caller).await?.is_none() {
            return handle.cancel_because(REVOKED).await;
        }
        let Some(profile) = self.publication().agent(&scope.alias).cloned() else {
            return handle.advance(|task| fail(task, UNPUBLISHED)).await;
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
    let earlier = TaskFilter { states: State::RUNNING.into(), before_seq, ..context.clone() };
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

async fn run(handle: &Handle, profile: &Profile, turn: Turn) -> Result<()> {
    let (events, mut emitted) = mpsc::channel(BATCH);
    let last_words = Arc::default();
    let mut recorder = Recorder::new(&turn);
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
