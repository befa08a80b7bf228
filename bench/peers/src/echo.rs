//! The cheapest echo that `a2a-server-lf` allows: one event, kept in memory.

use std::sync::Arc;

use a2a::{A2AError, Artifact, StreamResponse, Task, TaskState, TaskStatus};
use a2a_server::{AgentExecutor, DefaultRequestHandler, ExecutorContext, InMemoryTaskStore};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

struct Echo;

fn ending(context: ExecutorContext, state: TaskState) -> BoxStream<'static, Result<StreamResponse, A2AError>> {
    let artifact = context.message.as_ref().map(|message| Artifact {
        artifact_id: a2a::new_artifact_id(),
        name: None,
        description: None,
        parts: message.parts.clone(),
        metadata: None,
        extensions: None,
    });
    let task = Task {
        id: context.task_id,
        context_id: context.context_id,
        status: TaskStatus { state, message: None, timestamp: None },
        artifacts: artifact.map(|artifact| vec![artifact]),
        history: context.message.map(|message| vec![message]),
        metadata: None,
    };
    stream::iter([Ok(StreamResponse::Task(task))]).boxed()
}

impl AgentExecutor for Echo {
    fn execute(&self, context: ExecutorContext) -> BoxStream<'static, Result<StreamResponse, A2AError>> {
        ending(context, TaskState::Completed)
    }

    fn cancel(&self, context: ExecutorContext) -> BoxStream<'static, Result<StreamResponse, A2AError>> {
        ending(context, TaskState::Canceled)
    }
}

pub fn router() -> axum::Router {
    a2a_server::jsonrpc::jsonrpc_router(Arc::new(DefaultRequestHandler::new(Echo, InMemoryTaskStore::new())))
}
