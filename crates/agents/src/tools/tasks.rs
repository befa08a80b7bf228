//! `a2a_send`, `a2a_get_task` and `a2a_cancel`. Each send is a task in the ledger.

use std::time::Duration;

use oacp_ledger::{Handle, Input, Lineage, Origin, Submission, Summary, Wait};
use oacp_protocol::{Json, State};
use oacp_store::TaskFilter;
use tokio::time::timeout;

use super::render::{self, fence, label};
use super::schema::{OnTask, Send};
use super::{Invocation, ToolError};

impl Invocation<'_> {
    pub(super) async fn send(&self, arguments: Send) -> Result<Json, ToolError> {
        let Send { peer, agent, message, parts, return_immediately, context_id, task_id } = arguments;
        self.check_peer(&peer)?;
        let input = Input::new(Some(message), parts.unwrap_or_default(), None).map_err(|error| error.to_string())?;
        let too_deep = || {
            format!(
                "this task has already been delegated {} times, which is the limit. Nothing was sent.",
                Lineage::MAX_HOPS
            )
        };
        let lineage = Lineage::after(self.caller.lineage.as_ref()).ok_or_else(too_deep)?;
        let (context_id, task_id) = (context_id.filter(|id| !id.is_empty()), task_id.filter(|id| !id.is_empty()));
        let earlier = match (&task_id, &context_id) {
            (Some(id), _) => Some(self.own_task(&peer, id, Some(&agent)).await?),
            (None, Some(id)) => Some(self.own_context(&peer, id, &agent).await?),
            (None, None) => None,
        };
        self.authorize(&peer).await?;

        let (scope, parent_id, caller) =
            (Some(self.scope(&peer)), self.caller.parent_id.clone(), Some(self.caller.name.clone()));
        let origin = Origin { scope, parent_id, caller, lineage: Some(lineage), ..self.address(&peer, &agent).await? };
        let (ledger, immediate) = (&self.tools.ledger, return_immediately == Some(true));
        let wait = if immediate { Wait::No } else { Wait::ForRest };
        let handle = match earlier {
            Some(earlier) if task_id.is_some() => {
                ledger
                    .open(&earlier.id)
                    .await
                    .map_err(|error| error.to_string())?
                    .follow_up(input, wait, (origin, None))
                    .await
            }
            earlier => {
                let conversation_id = earlier.map(|earlier| earlier.conversation_id.unwrap_or(earlier.id));
                ledger
                    .submit(Submission {
                        context_id,
                        ..Submission::new(Origin { conversation_id, ..origin }, None, input, wait)
                    })
                    .await
            }
        };
        let handle = handle.map_err(|error| error.to_string())?;
        let is_ready = |task: &oacp_ledger::Task| if immediate { !task.is_sending() } else { task.is_at_rest() };
        drop(timeout(self.patience(), handle.until(|task| is_ready(task).then_some(()))).await);
        result(&handle).await
    }

    pub(super) async fn get_task(&self, arguments: OnTask) -> Result<Json, ToolError> {
        let handle = self.open_own(&arguments).await?;
        if handle.read().await.is_ok_and(|task| !task.state().is_finished() && task.remote_id().is_some()) {
            // Whatever goes wrong is recorded on the task, and shown from there.
            drop(timeout(self.patience(), handle.refresh()).await);
        }
        result(&handle).await
    }

    pub(super) async fn cancel(&self, arguments: OnTask) -> Result<Json, ToolError> {
        let handle = self.open_own(&arguments).await?;
        self.authorize(&arguments.peer).await?;
        match timeout(self.patience(), handle.cancel()).await {
            Ok(Err(oacp_ledger::Error::Conflict(_))) => {
                handle.cancel_soon().await.map_err(|error| error.to_string())?
            }
            Ok(outcome) => outcome.map_err(|error| error.to_string())?,
            Err(_) => {}
        }
        let refusal = handle
            .read()
            .await
            .map(|task| task.error.clone().filter(|_| task.state() != State::Canceled && task.state().is_active()));
        match refusal.map_err(|error| error.to_string())? {
            Some(why) => Err(fence("status", &why)),
            None => result(&handle).await,
        }
    }

    fn patience(&self) -> Duration {
        Duration::from(self.settings.request_timeout_secs).min(self.caller.patience.unwrap_or(Duration::MAX))
    }

    /// All callers share a peer's token, so the ledger must keep their tasks apart.
    fn scope(&self, peer: &str) -> String {
        oacp_gateway::delegation_scope(peer, &self.caller.owner)
    }

    async fn address(&self, peer: &str, agent: &str) -> Result<Origin, ToolError> {
        if let Some(peer) = self.settings.peer(peer) {
            return self.address_peer(peer, agent).await;
        }
        let fleet = &self.tools.fleet;
        let found = match fleet.registry.find(agent).filter(|found| found.entry.managed) {
            Some(found) => found,
            None => fleet
                .named(agent)
                .await
                .map_err(|why| format!("{why}. Use a2a_discover with the peer \"registry\" and a query."))?,
        };
        let (mut origin, obstacle) = fleet.address(&found.entry.id).await.map_err(|error| error.to_string())?;
        origin.route.as_mut().ok_or_else(|| fence("card", &obstacle.unwrap_or_default()))?.delegated = true;
        Ok(origin)
    }

    async fn open_own(&self, arguments: &OnTask) -> Result<Handle, ToolError> {
        self.check_peer(&arguments.peer)?;
        let task = self.own_task(&arguments.peer, &arguments.task_id, arguments.agent.as_deref()).await?;
        self.tools.ledger.open(&task.id).await.map_err(|error| error.to_string())
    }

    /// A task that this caller delegated, by the peer's id for it, or by ours where the peer has given none.
    async fn own_task(&self, peer: &str, id: &str, agent: Option<&str>) -> Result<Summary, ToolError> {
        if let Some(task) =
            self.newest_own(peer, TaskFilter { remote_id: Some(id.to_owned()), ..TaskFilter::default() }, agent).await?
        {
            return Ok(task);
        }
        let whom = if agent.is_some_and(|name| !name.is_empty()) { "agent" } else { "peer" };
        let not_found = || format!("task {id:?} was not found among those that you delegated to this {whom}");
        let handle = self.tools.ledger.open(id).await.map_err(|_| not_found())?;
        let task = handle.read().await.map_err(|error| error.to_string())?;
        let own = (task.origin.scope == Some(self.scope(peer))).then(|| task.summary(0));
        own.filter(|task| is_with(task, agent)).ok_or_else(not_found)
    }

    async fn own_context(&self, peer: &str, id: &str, agent: &str) -> Result<Summary, ToolError> {
        let found = self
            .newest_own(peer, TaskFilter { context_id: Some(id.to_owned()), ..TaskFilter::default() }, Some(agent))
            .await?;
        found.ok_or_else(|| format!("context {id:?} was not found among your conversations with this agent"))
    }

    async fn newest_own(
        &self,
        peer: &str,
        filter: TaskFilter,
        agent: Option<&str>,
    ) -> Result<Option<Summary>, ToolError> {
        let filter = TaskFilter { scope: Some(self.scope(peer)), ..filter };
        let tasks = self.tools.ledger.store().tasks::<Summary>(&filter, 50).await.map_err(|error| error.to_string())?;
        Ok(tasks.into_iter().map(|task| task.document).find(|task| is_with(task, agent)))
    }
}

/// Whether the task is this agent's, if one is named.
fn is_with(task: &Summary, agent: Option<&str>) -> bool {
    agent.is_none_or(|name| {
        name.is_empty() || task.agent_id == name || label(&task.agent_name).eq_ignore_ascii_case(name)
    })
}

async fn result(handle: &Handle) -> Result<Json, ToolError> {
    render::task(&*handle.read().await.map_err(|error| error.to_string())?)
}
