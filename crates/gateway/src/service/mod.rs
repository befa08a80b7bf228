//! The eleven A2A operations, written once for every binding and dialect.

mod list;
mod parts;
mod push;
mod scope;
mod send;
mod watch;

use std::sync::Arc;

use futures_util::stream::BoxStream;
use oacp_ledger::{Handle, Lineage};
use oacp_protocol::{Code, Fault, Json, Request, State, Style};

pub(crate) use push::open_hook;
pub(crate) use scope::Scope;
pub use scope::delegation_scope;

use crate::{Caller, Gateway, Profile};

/// Why a request got no result. All but `Fault` are told in HTTP's terms.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("a valid bearer token is required; get one by pairing")]
    Unauthenticated,
    #[error("no such agent")]
    NoSuchAgent,
    #[error("this token may not call this agent")]
    Forbidden,
    #[error("this agent's queue is full; try again shortly")]
    QueueFull,
    #[error("the server cannot take this request now; try again shortly")]
    Unavailable,
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl From<oacp_ledger::Error> for Refusal {
    fn from(error: oacp_ledger::Error) -> Self {
        match error {
            oacp_ledger::Error::NotFound(_) => Fault::new(Code::TASK_NOT_FOUND, "task not found").into(),
            error => {
                tracing::warn!(%error, "an A2A request failed");
                Self::Unavailable
            }
        }
    }
}

impl From<oacp_store::Error> for Refusal {
    fn from(error: oacp_store::Error) -> Self {
        oacp_ledger::Error::from(error).into()
    }
}

pub enum Reply {
    One(Json),
    Stream(BoxStream<'static, Json>),
}

/// An admitted caller's request to one agent.
#[derive(Clone)]
pub struct Call {
    gateway: Gateway,
    caller: Caller,
    profile: Arc<Profile>,
    /// Fires for every change since before the caller was admitted.
    access_changed: tokio::sync::watch::Receiver<()>,
    pub lineage: Option<Lineage>,
}

impl Gateway {
    /// Checks the token, then that the agent is published, then that the token may call it.
    pub async fn admit(&self, alias: &str, token: Option<&[u8]>) -> Result<Call, Refusal> {
        let access_changed = self.0.access_changed.subscribe();
        if !self.publication().settings.enabled {
            return Err(Refusal::NoSuchAgent);
        }
        let caller = self.authenticate(token).await?.ok_or(Refusal::Unauthenticated)?;
        let profile = self.publication().agent(alias).cloned().ok_or(Refusal::NoSuchAgent)?;
        if !caller.may_call(alias) {
            return Err(Refusal::Forbidden);
        }
        Ok(Call { gateway: self.clone(), caller, profile, access_changed, lineage: None })
    }

    /// The agent, if a scope's caller may still call it.
    pub(crate) async fn allowed(&self, scope: &Scope) -> oacp_store::Result<Option<Arc<Profile>>> {
        let is_welcome = self.caller(&scope.caller).await?.is_some_and(|caller| caller.may_call(&scope.alias));
        Ok(self.publication().agent(&scope.alias).filter(|_| is_welcome).cloned())
    }
}

impl Call {
    pub async fn answer(self, request: Request, style: Style) -> Result<Reply, Refusal> {
        // The body may have been slow to come.
        if self.access_changed.has_changed().unwrap_or(true) && self.gateway.allowed(&self.scope()).await?.is_none() {
            return Err(Refusal::Unauthenticated);
        }
        let result = match request {
            Request::Send(request) => self.send(request, style).await?,
            Request::Stream(request) => return self.stream(request, style).await.map(Reply::Stream),
            Request::Subscribe { id } => return self.subscribe(&id, style).await.map(Reply::Stream),
            Request::Get { id, history_length } => {
                let task = self.task(&id).await?.read().await?.tracked.task.clone();
                style.task(&task.with_history(history_length))
            }
            Request::List(query) => self.list(query, style).await?,
            Request::Cancel { id } => Box::pin(self.cancel(&id, style)).await?,
            Request::SetPush { task_id, config } => self.set_push(&task_id, config, style).await?,
            Request::GetPush { task_id, id } => self.get_push(&task_id, id.as_deref(), style).await?,
            Request::ListPush { task_id } => style.push_configs(&task_id, &self.push_configs(&task_id).await?),
            Request::DeletePush { task_id, id } => self.delete_push(&task_id, &id).await.map(|()| style.nothing())?,
            Request::ExtendedCard => {
                return Err(Fault::new(Code::UNSUPPORTED, "this agent has no extended card").into());
            }
        };
        Ok(Reply::One(result))
    }

    fn scope(&self) -> Scope {
        Scope { alias: self.profile.alias.clone(), caller: self.caller.id.clone(), is_loose: false }
    }

    /// One of this caller's tasks with this agent. Any other is not found.
    async fn task(&self, id: &str) -> Result<Handle, Refusal> {
        let handle = self.gateway.0.ledger.open(id).await?;
        let scope = Scope::of(&*handle.read().await?);
        if (Scope { is_loose: false, ..scope }) == self.scope() {
            Ok(handle)
        } else {
            Err(oacp_ledger::Error::NotFound("task").into())
        }
    }

    async fn cancel(&self, id: &str, style: Style) -> Result<Json, Refusal> {
        let handle = self.task(id).await?;
        let was_active = handle.read().await?.state().is_active();
        if was_active {
            handle.cancel().await?;
        }
        let task = handle.read().await?;
        if !was_active || task.state() != State::Canceled {
            return Err(Fault::new(Code::NOT_CANCELABLE, format!("the task is already {}", task.state())).into());
        }
        Ok(style.task(&task.tracked.task))
    }
}
