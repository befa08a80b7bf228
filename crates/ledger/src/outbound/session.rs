//! Which tasks share a session, at a host that keeps one copy of the agent for each.

use oacp_store::TaskFilter;

use crate::{Error, Ledger, Origin, Result, Summary};

/// How many of an agent's latest tasks are searched for a context, which has no index.
const SEARCHED_TASKS: usize = 1000;

impl Origin {
    pub(super) fn session_key(&self) -> &str {
        self.session_of.as_ref().or(self.conversation_id.as_ref()).unwrap_or(&self.id)
    }
}

impl Ledger {
    /// The session of the context that a new task names by hand. Only that copy of the agent knows the context.
    pub(super) async fn session_of_context(&self, origin: &Origin, context_id: &str) -> Result<Option<String>> {
        if !origin.route.as_ref().is_some_and(|route| route.endpoint.has_sessions) {
            return Ok(None);
        }
        let filter = TaskFilter { agent_id: Some(origin.agent_id.clone()), ..TaskFilter::default() };
        let latest = self.0.store.tasks::<Summary>(&filter, SEARCHED_TASKS).await?;
        let Some(earlier) = latest.iter().find(|task| task.document.context_id.as_deref() == Some(context_id)) else {
            return Ok(None);
        };
        match async { Ok(self.open(&earlier.document.id).await?.read().await?.origin.session_key().to_owned()) }.await {
            Err(Error::NotFound(_)) => Ok(None),
            key => key.map(Some),
        }
    }
}
