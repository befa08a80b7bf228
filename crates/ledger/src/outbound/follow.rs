//! Following an unfinished task with no one watching: by stream where there is one, and else by polling.

use std::time::Duration;

use oacp_client::{CallError, Trace};
use oacp_protocol::{Dialect, Quirk, State};
use tokio::time::timeout;

use super::Courier;
use super::pace::{LONGEST_DEPLOY, Lost};
use super::read::Read;
use super::stream::Source;
use crate::{Mailbox, Result, Step, Task, Via};

impl Courier {
    /// One round: a pause, then a subscription or a get.
    pub(super) async fn follow(&mut self) -> Result<()> {
        let handle = self.handle.clone();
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
        if let Ok(outcome) = timeout(self.pace.next_pause(), interrupted()).await {
            self.pace.pause = Duration::ZERO;
            return outcome;
        }
        let (origin, target) = handle.target().await?;
        let (ledger, mut trace) = (&handle.ledger().0, Trace::default());
        let mut subscription = None;
        let mut unopened = None;
        let target = target.ok().filter(|_| streams && state.is_running() && !self.pace.no_subscriptions);
        // The Python SDK of 0.3 appends each chunk to its own task once more for every subscriber.
        let prefers_polling = target.as_ref().is_some_and(|to| to.endpoint.style.dialect == Dialect::V03);
        if let Some(target) = target.filter(|_| !prefers_polling || self.pace.no_gets) {
            let id = handle.read().await?.tracked.task.id.clone();
            let opened = tokio::select! {
                opened = timeout(ledger.settings.call_timeout, Box::pin(ledger.client.subscribe(&target, &id, &mut trace))) => opened,
                outcome = interrupted() => return outcome,
            };
            match opened.unwrap_or(Err(oacp_egress::Error::Timeout.into())) {
                Ok(answer) => subscription = Some((answer, target)),
                Err(error) => unopened = Some(error),
            }
        }
        if let Some(error) = &unopened {
            self.pace.no_subscriptions = error.is_unsupported();
            self.pace.heed(error);
            if let Ok(outcome) = timeout(self.pace.asked_wait(), interrupted()).await {
                return outcome;
            }
        }
        // After subscribing, so that nothing falls between the two.
        let read = tokio::select! {
            read = Box::pin(handle.get_or_cancel(Via::Poll, false)) => read?,
            outcome = handle.until(|task| task.is_sending().then_some(())) => return outcome,
            () = handle.ledger().stopping() => return Ok(()),
        };
        if let Read::Failed(error) = &read {
            self.pace.heed(error);
            if error.finds_no_route() {
                trace.findings.note(Quirk::BareNotFound, "");
                handle.report(&origin, &mut trace).await;
            }
        }
        if let Some((mut answer, target)) = subscription {
            let before = handle.read().await?.revision;
            let error = self.read_stream(&mut answer, Source::Subscription, &target, &mut trace).await?;
            // If the task has just ended instead, the get shows that.
            self.pace.no_subscriptions = error.as_ref().is_some_and(CallError::is_unsupported);
            handle.report(&origin, &mut trace).await;
            if handle.read().await?.revision != before {
                self.pace.heard();
                return Ok(());
            }
        }
        let patience = LONGEST_DEPLOY.min(ledger.settings.task_timeout);
        let Some(lost) = self.pace.after(read, unopened, patience) else { return Ok(()) };
        let is_forgotten = matches!(lost, Lost::Forgotten(_));
        if prefers_polling && !is_forgotten && !self.pace.no_gets {
            self.pace.no_gets = true;
            return Ok(());
        }
        handle.advance(|task| task.unfollow(&lost)).await?;
        if is_forgotten {
            trace.findings.note(Quirk::ForgotTask, "");
            handle.report(&origin, &mut trace).await;
        }
        Ok(())
    }
}

impl Task {
    fn unfollow(&mut self, lost: &Lost) {
        if !self.state().is_active() || self.is_sending() {
            return;
        }
        self.push(Step::Unfollowed { forgotten: matches!(lost, Lost::Forgotten(_)) });
        let why = match lost {
            Lost::Forgotten(why) => format!("the agent has forgotten this task, perhaps in a restart: {why}"),
            // A question can still be answered.
            _ if !self.state().is_running() => return,
            Lost::NoGetTask(why) => format!("the agent has no GetTask, so this task cannot be followed: {why}"),
            Lost::NoRoute(why) => {
                format!("the agent is gone or has no GetTask, so this task is followed no more: {why}")
            }
        };
        self.note_error(why);
        self.set_state(State::Unknown, None, Via::Local);
    }
}
