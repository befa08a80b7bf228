//! Cancelling tasks of either direction, with all that they delegated.

use futures_util::future::try_join_all;
use oacp_protocol::State;
use oacp_store::TaskFilter;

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

    pub(super) async fn cancel_remote(&self) -> Result<()> {
        self.get_or_cancel(Via::Cancel, false).await.map(drop)
    }
}

impl Task {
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
    pub(crate) async fn cancel_all(&self, mut filter: TaskFilter) -> Result<()> {
        filter.states = State::ACTIVE.into();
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
