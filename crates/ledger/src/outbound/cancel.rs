//! Cancelling tasks of either direction, with all that they delegated.

use futures_util::future::try_join_all;
use oacp_protocol::State;
use oacp_store::TaskFilter;

use crate::step::Entry;
use crate::{Direction, Error, Handle, Ledger, Mailbox, Result, Step, Summary, Task, Via, detached};

impl Handle {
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
            task.cancel_soon();
            Ok(())
        })
        .await
    }

    /// As [`Self::cancel_soon`], and tells the operator why. An agent that has refused is not asked again.
    pub async fn cancel_because(&self, why: &str) -> Result<()> {
        self.update(|task| {
            if task.state().is_active() && !task.was_asked_to_cancel() {
                task.push(Step::Log(format!("cancelling, since {why}")));
                task.cancel_soon();
                task.note_error(why);
            }
            Ok(())
        })
        .await
    }

    pub async fn cancel_children(&self) -> Result<()> {
        self.ledger().cancel_all(TaskFilter { parent_id: Some(self.id().to_owned()), ..TaskFilter::default() }).await
    }

    pub(super) async fn cancel_remote(&self) -> Result<()> {
        self.get_or_cancel(Via::Cancel, false).await.map(drop)
    }
}

impl Task {
    fn cancel_soon(&mut self) {
        if !self.cancel_locally() && self.state().is_active() && !self.cancel_wanted {
            self.push(Step::CancelWanted);
        }
    }

    /// Whether a cancel has been wanted since the caller's latest message.
    fn was_asked_to_cancel(&self) -> bool {
        let latest = self.messages.last().copied().unwrap_or_default();
        self.log[latest..].iter().any(|Entry(_, step)| matches!(step, Step::CancelWanted))
    }

    /// Cancels a task that no remote agent has, and tells whether it was such a task.
    fn cancel_locally(&mut self) -> bool {
        let never_left = self.mailbox == Mailbox::Queued && self.remote_id().is_none();
        let is_local = self.origin.direction == Direction::Inbound || never_left;
        if is_local {
            self.set_state(State::Canceled, None, Via::Cancel);
        }
        is_local
    }
}

impl Ledger {
    /// Asks every unfinished task that matches to cancel.
    pub(crate) async fn cancel_all(&self, filter: TaskFilter) -> Result<()> {
        self.each_active(filter, |handle| async move { handle.cancel_soon().await }).await
    }

    /// Asks every unfinished task of a scope to cancel, once.
    pub async fn cancel_scope(&self, scope: String, why: &'static str) -> Result<()> {
        let filter = TaskFilter { scope: Some(scope), ..TaskFilter::default() };
        self.each_active(filter, |handle| async move { handle.cancel_because(why).await }).await
    }

    async fn each_active<F>(&self, mut filter: TaskFilter, cancel: impl Fn(Handle) -> F) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        filter.states = State::ACTIVE.into();
        loop {
            let page = self.0.store.tasks::<Summary>(&filter, 500).await?;
            let Some(last) = page.last() else { return Ok(()) };
            filter.before_seq = Some(last.seq);
            let cancel = async |id: &str| match async { cancel(self.open(id).await?).await }.await {
                Err(Error::NotFound(_)) => Ok(()),
                outcome => outcome,
            };
            try_join_all(page.iter().map(|task| cancel(&task.document.id)).collect::<Vec<_>>()).await?;
        }
    }
}
