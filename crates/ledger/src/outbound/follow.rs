//! Following an unfinished task with no one watching: by stream where there is one, and else by polling.

use std::time::Duration;

use oacp_client::{CallError, Trace};
use oacp_protocol::{Code, Dialect, Quirk, State};
use tokio::time::timeout;

use super::Courier;
use super::read::Read;
use super::stream::Source;
use crate::{Mailbox, Result, Step, Task, Via};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// An agent may answer before it has stored the task, so one "not found" is not yet the end.
const MISSES_UNTIL_FORGOTTEN: u32 = 3;

#[derive(Default)]
pub(super) struct Pace {
    pause: Duration,
    misses: u32,
    no_subscriptions: bool,
    no_gets: bool,
}

impl Courier {
    /// One round: a pause, then a subscription or a get.
    pub(super) async fn follow(&mut self) -> Result<()> {
        let handle = self.handle.clone();
        // Growing by half keeps the delay in noticing an end to a third of the task's time.
        self.pace.pause = self.pace.pause.mul_f32(1.5).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let (state, streams) = handle
            .read()
            .await
            .map(|task| (task.state(), task.route.as_ref().is_some_and(|route| route.endpoint.streaming)))?;
        let has_other_work =
            |task: &Task| task.mailbox != Mailbox::Idle || task.cancel_wanted || !handle.holds_lease(task);
        let interrupted = async || {
            tokio::select! {
                outcome = handle.until(|task| (has_other_work(task) || task.state() != state).then_some(())) => outcome,
                () = handle.ledger().stopping() => Ok(()),
            }
        };
        if timeout(self.pace.pause, interrupted()).await.ok().transpose()?.is_some() {
            self.pace.pause = Duration::ZERO;
            return Ok(());
        }
        let (origin, target) = handle.target().await?;
        let (ledger, mut trace) = (&handle.ledger().0, Trace::default());
        let mut subscription = None;
        let target = target.ok().filter(|_| streams && state.is_running() && !self.pace.no_subscriptions);
        // The Python SDK of 0.3 appends each chunk to its own task once more for every subscriber.
        let prefers_polling = target.as_ref().is_some_and(|to| to.endpoint.style.dialect == Dialect::V03);
        if let Some(target) = target.filter(|_| !prefers_polling || self.pace.no_gets) {
            let id = handle.read().await?.tracked.task.id.clone();
            tokio::select! {
                opened = timeout(ledger.settings.call_timeout, Box::pin(ledger.client.subscribe(&target, &id, &mut trace))) => {
                    self.pace.no_subscriptions = opened.as_ref().is_ok_and(|opened| opened.as_ref().is_err_and(is_standing_refusal));
                    subscription = opened.ok().and_then(Result::ok).map(|answer| (answer, target.clone()));
                }
                outcome = interrupted() => return outcome,
            }
        }
        // After subscribing, so that nothing falls between the two.
        let read = tokio::select! {
            read = Box::pin(handle.get_or_cancel(Via::Poll, false)) => read?,
            outcome = handle.until(|task| task.is_sending().then_some(())) => return outcome,
            () = handle.ledger().stopping() => return Ok(()),
        };
        if prefers_polling && !self.pace.no_gets && matches!(&read, Read::Failed(error) if error.is_unsupported()) {
            self.pace.no_gets = true;
            return Ok(());
        }
        if let Some((mut answer, target)) = subscription {
            let before = handle.read().await?.revision;
            let error = self.read_stream(&mut answer, Source::Subscription, &target, &mut trace).await?;
            self.pace.no_subscriptions = error.as_ref().is_some_and(is_standing_refusal);
            handle.report(&origin, &mut trace).await;
            if handle.read().await?.revision != before {
                self.pace.pause = Duration::ZERO;
                return Ok(());
            }
        }
        if let Some(why) = self.pace.after(read) {
            handle.advance(|task| task.unfollow(&why)).await?;
            if !why.is_unsupported() {
                trace.findings.note(Quirk::ForgotTask, "");
                handle.report(&origin, &mut trace).await;
            }
        }
        Ok(())
    }
}

/// Whether subscribing again would be refused again. If the task has just ended instead, the get shows that.
fn is_standing_refusal(error: &CallError) -> bool {
    error.is_unsupported() || matches!(error.status(), Some(404 | 405))
}

impl Pace {
    /// Sets the next pause, and gives the error that ends the following, if this read's does.
    fn after(&mut self, read: Read) -> Option<CallError> {
        let misses = std::mem::take(&mut self.misses);
        match read {
            Read::News => self.pause /= 4,
            Read::Failed(error) if error.is_unsupported() => return Some(error),
            Read::Failed(error) if error.code() == Some(Code::TASK_NOT_FOUND) => {
                (self.misses, self.pause) = (misses + 1, FIRST_PAUSE * 4);
                return (self.misses >= MISSES_UNTIL_FORGOTTEN).then_some(error);
            }
            Read::Same | Read::Failed(_) => {}
        }
        None
    }
}

impl Task {
    fn unfollow(&mut self, why: &CallError) {
        if !self.state().is_active() || self.is_sending() {
            return;
        }
        let forgotten = !why.is_unsupported();
        self.push(Step::Unfollowed { forgotten });
        if forgotten {
            self.note_error(format!("the agent has forgotten this task, perhaps in a restart: {why}"));
        } else if self.state().is_running() {
            self.note_error(format!("the agent has no GetTask, so this task cannot be followed: {why}"));
        } else {
            return;
        }
        self.set_state(State::Unknown, None, Via::Local);
    }
}
