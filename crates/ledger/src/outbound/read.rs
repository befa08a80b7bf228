//! Gets and cancels, and the rule that a read never undoes what happened while it was under way.

use futures_util::future::try_join_all;
use oacp_client::{CallError, Trace};
use oacp_protocol::{Cause, Code, Event, Quirk, State};
use oacp_store::TaskFilter;
use tokio::time::timeout;

use crate::{Direction, Error, Handle, Result, Step, Summary, Task, Via, detached};

/// What a read came to.
pub(super) enum Read {
    News,
    Same,
    Failed(CallError),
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
            detached(async move { handle.read_remote(Via::Refresh, streamed).await }).await?;
        }
        Ok(())
    }

    /// Cancels the task, and all that it delegated. A refusal is recorded on the task.
    pub async fn cancel(&self) -> Result<()> {
        let handle = self.clone();
        detached(async move {
            let is_local = handle.update(|task| Ok(task.cancel_locally())).await?;
            if !is_local && handle.callable().await? {
                handle.cancel_remote().await?;
            }
            handle.cancel_children().await
        })
        .await
    }

    /// Cancels as soon as that is possible, without waiting for the agent.
    pub async fn cancel_soon(&self) -> Result<()> {
        self.update(|task| {
            if !task.cancel_locally() && task.state().is_active() && !task.cancel_wanted {
                task.push(Step::CancelWanted);
            }
            Ok(())
        })
        .await
    }

    pub async fn cancel_children(&self) -> Result<()> {
        self.ledger().cancel_all(TaskFilter { parent_id: Some(self.id().to_owned()), ..TaskFilter::default() }).await
    }

    /// Whether there is an agent to ask.
    async fn callable(&self) -> Result<bool> {
        let task = self.read().await?;
        if task.remote_id().is_none() {
            return Err(Error::Conflict("the agent has not named this task, so it cannot be asked about it".into()));
        }
        Ok(task.origin.direction == Direction::Outbound)
    }

    pub(super) async fn cancel_remote(&self) -> Result<()> {
        self.read_remote(Via::Cancel, false).await.map(drop)
    }

    /// Makes one get or cancel. With `streamed`, chunks may be on their way, so only a settled task is taken whole.
    pub(super) async fn read_remote(&self, via: Via, streamed: bool) -> Result<Read> {
        let (origin, target) = self.target().await?;
        let (id, revision, turn) =
            self.read().await.map(|task| (task.tracked.task.id.clone(), task.revision, task.answered_turn()))?;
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
                Ok(event) => {
                    let overtaken = turn.is_none() || turn != task.answered_turn();
                    let is_final = event.state().is_some_and(State::is_finished);
                    let is_partial = streamed && !event.state().is_some_and(State::is_settled);
                    let is_current = if is_final {
                        !overtaken || via == Via::Cancel
                    } else {
                        !overtaken && task.revision == revision
                    };
                    task.take_read(Some(event).filter(|_| is_current && !is_partial), via)
                }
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

impl Task {
    /// How many messages the caller has sent, if the latest is answered.
    fn answered_turn(&self) -> Option<usize> {
        (!self.is_sending()).then_some(self.messages.len())
    }

    /// Cancels a task that no remote agent has, and tells whether it was such a task.
    fn cancel_locally(&mut self) -> bool {
        let never_left = self.mailbox == crate::Mailbox::Queued && self.remote_id().is_none();
        let is_local = self.origin.direction == Direction::Inbound || never_left;
        if is_local {
            self.set_state(State::Canceled, None, Via::Cancel);
        }
        is_local
    }

    fn take_read(&mut self, event: Option<&Event>, via: Via) -> Read {
        let is_news = event.is_some_and(|event| self.absorb(event.clone(), Cause::Update, via));
        if !is_news && (via != Via::Poll || (self.error.is_some() && self.error_is_passing)) {
            self.push(Step::Changed(via, Vec::new()));
        }
        if via == Via::Cancel && is_news && self.state().is_finished() && self.state() != State::Canceled {
            self.fail(format!("the cancel came too late: the task had already {}", self.state()));
        }
        if is_news { Read::News } else { Read::Same }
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
            _ => self.push(Step::Failed { text, passing: via == Via::Poll }),
        }
        if via == Via::Cancel && self.cancel_wanted {
            self.push(Step::CancelGivenUp);
        }
    }
}

impl crate::Ledger {
    /// Asks every unfinished task that matches to cancel.
    pub(crate) async fn cancel_all(&self, mut filter: TaskFilter) -> Result<()> {
        filter.states = State::ALL.into_iter().filter(|state| state.is_active()).collect();
        loop {
            let page = self.0.store.tasks::<Summary>(&filter, 500).await?;
            let Some(last) = page.last() else { return Ok(()) };
            filter.before_seq = Some(last.seq);
            let cancel = async |id: &str| match async { self.open(id).await?.cancel_soon().await }.await {
                Err(Error::NotFound(_)) => Ok(()),
                outcome => outcome,
            };
            try_join_all(page.iter().map(|task| cancel(&task.document.id)).collect::<Vec<_>>()).await?;
        }
    }
}
