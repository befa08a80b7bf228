//! Sending, listing and steering tasks.

use axum::extract::State;
use axum::http::StatusCode;
use oacp_ledger::{Direction, Handle, Input, Origin, Submission, Summary, Wait};
use oacp_protocol::json::object;
use oacp_protocol::{Json as Text, Part};
use oacp_store::TaskFilter;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::error::{ApiError, Result};
use crate::http::front::Visitor;
use crate::http::input::{self, Json, LARGE, Paging, Path, Query, given};
use crate::http::output::{Body, page};
use crate::http::shapes::{self, OneTask, TaskDetail};
use crate::http::{Routes, Shared};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(submit))
        .routes(routes!(list))
        .routes(routes!(detail, forget))
        .routes(routes!(follow_up))
        .routes(routes!(refresh))
        .routes(routes!(cancel))
        .routes(routes!(activity))
        .routes(routes!(events))
}

pub fn list_forms(tasks: &[Summary]) -> Vec<Text> {
    tasks.iter().map(|task| task.fields().build()).collect()
}

async fn shown(handle: &Handle) -> Result<Body> {
    Ok(Body(["{\"task\":", &handle.read().await?.detail(), "}"].concat()))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct NewMessage {
    text: Option<String>,
    /// A2A 1.0 parts, 10 MiB in all.
    #[schema(value_type = Option<Vec<Object>>)]
    parts: Option<Vec<Part>>,
    /// For a new task only.
    context_id: Option<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Text>,
    /// True answers at rest, false once on disk, and absent as a blocking send would.
    wait: Option<bool>,
}

impl NewMessage {
    fn read(self) -> Result<(Input, Wait, Option<String>)> {
        if self.context_id.as_ref().is_some_and(|id| id.len() > 2000) {
            return Err(ApiError::invalid("contextId must be at most 2,000 bytes"));
        }
        Ok((
            Input::new(self.text, self.parts.unwrap_or_default(), self.metadata)?,
            self.wait.into(),
            given(self.context_id),
        ))
    }
}

/// Send an agent a task
#[utoipa::path(post, path = "/agents/{id}/tasks", request_body = NewMessage, responses((status = CREATED, body = OneTask<TaskDetail>)))]
async fn submit(
    State(app): Shared,
    visitor: Visitor,
    Path(id): Path<String>,
    Json(body): Json<NewMessage, LARGE>,
) -> Result<(StatusCode, Body)> {
    let (origin, obstacle) = app.fleet.address(&id).await?;
    let (input, wait, context_id) = body.read()?;
    let submission = Submission::new(Origin { caller: visitor.user, ..origin }, obstacle, input, wait);
    let handle = app.ledger.submit(Submission { context_id, ..submission }).await?;
    handle.wait(wait, app.flags.a2a_timeout).await?;
    Ok((StatusCode::CREATED, shown(&handle).await?))
}

/// Answer a task, or go on with its conversation
#[utoipa::path(post, path = "/tasks/{id}/messages", request_body = NewMessage, responses((status = CREATED, body = OneTask<TaskDetail>)))]
async fn follow_up(
    State(app): Shared,
    visitor: Visitor,
    Path(id): Path<String>,
    Json(body): Json<NewMessage, LARGE>,
) -> Result<(StatusCode, Body)> {
    let earlier = app.ledger.open(&id).await?;
    let (input, wait, _) = body.read()?;
    let origin = earlier.read().await?.origin.clone();
    let next = app.fleet.address_again(&origin).await?;
    let (origin, obstacle) =
        next.ok_or_else(|| ApiError::conflict("this task's agent was removed; add it again to go on"))?;
    let handle = earlier.follow_up(input, wait, (Origin { caller: visitor.user, ..origin }, obstacle)).await?;
    handle.wait(wait, app.flags.a2a_timeout).await?;
    Ok((StatusCode::CREATED, shown(&handle).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct TaskQuery {
    agent_id: Option<String>,
    /// States, separated by commas, or `active`.
    state: Option<String>,
    /// Only running tasks that have been silent for ten minutes.
    stalled: Option<bool>,
    /// `outbound` or `inbound`.
    direction: Option<String>,
    conversation_id: Option<String>,
    parent_id: Option<String>,
    broadcast_id: Option<String>,
    /// A substring of the title, input, answer or remote id, in any case.
    #[param(max_length = 200)]
    q: Option<String>,
    #[param(minimum = 1, maximum = 200)]
    limit: Option<usize>,
    cursor: Option<String>,
}

impl TaskQuery {
    fn read(self) -> Result<oacp_ledger::Query> {
        let mut states = std::collections::BTreeSet::new();
        for name in self.state.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty()) {
            match name {
                "active" => states.extend(oacp_protocol::State::ACTIVE),
                _ => states.extend([name.parse::<oacp_protocol::State>().map_err(ApiError::invalid)?]),
            }
        }
        let direction = given(self.direction).map(|name| {
            let known = [Direction::Outbound, Direction::Inbound]
                .map(Direction::as_str)
                .into_iter()
                .find(|known| *known == name);
            known.ok_or_else(|| ApiError::invalid("direction must be outbound or inbound"))
        });
        let filter = TaskFilter {
            agent_id: given(self.agent_id),
            states: states.into_iter().collect(),
            direction: direction.transpose()?,
            conversation_id: given(self.conversation_id),
            parent_id: given(self.parent_id),
            broadcast_id: given(self.broadcast_id),
            before_seq: input::cursor(self.cursor)?,
            ..TaskFilter::default()
        };
        Ok(oacp_ledger::Query { filter, text: input::search_text(self.q)?, stalled: self.stalled == Some(true) })
    }
}

/// List and search tasks, newest first
#[utoipa::path(get, path = "/tasks", params(TaskQuery), responses((status = OK, body = shapes::Page<shapes::Task>)))]
async fn list(State(app): Shared, Query(query): Query<TaskQuery>) -> Result<Body> {
    let limit = input::limit(query.limit, 50, 200)?;
    let found = app.ledger.list(query.read()?, limit).await?;
    Ok(page(&found.items, found.next_cursor.as_deref(), |task, out| out.push_str(&task.fields().into_string())))
}

/// Get a task in full
#[utoipa::path(get, path = "/tasks/{id}", responses((status = OK, body = OneTask<TaskDetail>)))]
async fn detail(State(app): Shared, Path(id): Path<String>) -> Result<Body> {
    shown(&app.ledger.open(&id).await?).await
}

/// Ask the agent for the task now
#[utoipa::path(post, path = "/tasks/{id}/refresh", responses((status = OK, body = OneTask<TaskDetail>)))]
async fn refresh(State(app): Shared, Path(id): Path<String>) -> Result<Body> {
    let handle = app.ledger.open(&id).await?;
    handle.refresh().await?;
    shown(&handle).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Urgency {
    /// False queues the cancel, to happen as soon as the agent has named the task.
    wait: Option<bool>,
}

/// Cancel a task, and all that it delegated
#[utoipa::path(post, path = "/tasks/{id}/cancel", params(Urgency), responses((status = OK, body = OneTask<TaskDetail>)))]
async fn cancel(State(app): Shared, Path(id): Path<String>, Query(urgency): Query<Urgency>) -> Result<Body> {
    let handle = app.ledger.open(&id).await?;
    if urgency.wait == Some(false) {
        handle.cancel_soon().await?;
        handle.cancel_children().await?;
    } else {
        handle.cancel().await?;
    }
    shown(&handle).await
}

/// Forget a task, with its events, exchanges and files
#[utoipa::path(delete, path = "/tasks/{id}", responses((status = NO_CONTENT)))]
async fn forget(State(app): Shared, Path(id): Path<String>) -> Result<StatusCode> {
    app.ledger.forget(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get a task's events and wire exchanges
#[utoipa::path(get, path = "/tasks/{id}/activity", responses((status = OK, body = shapes::Activity)))]
async fn activity(State(app): Shared, Path(id): Path<String>) -> Result<Body> {
    Ok(Body(app.ledger.open(&id).await?.read().await?.with_activity(object()).into_string()))
}

/// List all of a task's events, oldest first
#[utoipa::path(get, path = "/tasks/{id}/events", params(Paging), responses((status = OK, body = shapes::Page<shapes::TaskEvent>)))]
async fn events(State(app): Shared, Path(id): Path<String>, Query(paging): Query<Paging>) -> Result<Body> {
    let (after, limit) = (input::cursor(paging.cursor)?.unwrap_or(0), input::limit(paging.limit, 200, 200)?);
    let (events, last) = app.ledger.open(&id).await?.read().await?.events(after, limit);
    Ok(page(&events, last.map(|number| number.to_string()).as_deref(), |event, out| out.push_str(event.get())))
}
