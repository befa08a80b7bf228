//! One message to many agents.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use oacp_agents::Audience;
use oacp_ledger::{Input, Origin, Summary};
use oacp_protocol::text::excerpt;
use oacp_protocol::{Json as Text, Part};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::http::audit::Outcome;
use crate::http::error::{ApiError, Result};
use crate::http::front::Visitor;
use crate::http::input::{Json, LARGE, Path, given};
use crate::http::output::Time;
use crate::http::shapes::{self, Items};
use crate::http::{Routes, Shared};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list, send)).routes(routes!(detail)).routes(routes!(cancel))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewBroadcast {
    text: Option<String>,
    #[schema(value_type = Option<Vec<Object>>)]
    parts: Option<Vec<Part>>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Text>,
    agent_ids: Option<Vec<String>>,
    tag: Option<String>,
    skill: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Broadcast {
    id: String,
    title: String,
    audience: String,
    total: usize,
    created_at: Time,
}

impl From<oacp_ledger::Broadcast> for Broadcast {
    fn from(oacp_ledger::Broadcast { id, title, audience, total, created_at }: oacp_ledger::Broadcast) -> Self {
        Self { id, title, audience, total, created_at: Time(created_at) }
    }
}

#[derive(Serialize, ToSchema)]
struct BroadcastTasks {
    broadcast: Broadcast,
    #[schema(value_type = Vec<shapes::Task>)]
    tasks: Vec<Text>,
}

fn shown((broadcast, tasks): (oacp_ledger::Broadcast, Vec<Summary>)) -> axum::Json<BroadcastTasks> {
    axum::Json(BroadcastTasks { broadcast: broadcast.into(), tasks: super::tasks::list_forms(&tasks) })
}

/// Send one message to the agents with an id, a tag or a skill
#[utoipa::path(post, path = "/broadcasts", request_body = NewBroadcast, responses((status = CREATED, body = BroadcastTasks)))]
async fn send(
    State(app): Shared,
    visitor: Visitor,
    Json(body): Json<NewBroadcast, LARGE>,
) -> Result<impl IntoResponse> {
    let input = Input::new(body.text, body.parts.unwrap_or_default(), body.metadata)?;
    let (label, audience) = match (body.agent_ids, given(body.tag), given(body.skill)) {
        (Some(ids), None, None) => ("chosen agents".to_owned(), Audience::Ids(ids)),
        (None, Some(tag), None) => (format!("tag {}", excerpt(&tag, 100)), Audience::Tag(tag)),
        (None, None, Some(skill)) => (format!("skill {}", excerpt(&skill, 100)), Audience::Skill(skill)),
        _ => return Err(ApiError::invalid("give exactly one of agentIds, tag and skill")),
    };
    let recipients = app.fleet.recipients(&audience).await?.into_iter();
    let recipients = recipients.map(|(origin, obstacle)| (Origin { caller: visitor.user.clone(), ..origin }, obstacle));
    let sent = app.ledger.broadcast(input, label, recipients.collect()).await?;
    Ok((StatusCode::CREATED, Extension(Outcome(format!("{}, to {}", sent.0.id, sent.0.audience))), shown(sent)))
}

/// List the newest broadcasts
#[utoipa::path(get, path = "/broadcasts", responses((status = OK, body = Items<Broadcast>)))]
async fn list(State(app): Shared) -> Result<axum::Json<Items<Broadcast>>> {
    Ok(axum::Json(Items { items: app.ledger.broadcasts(100).await?.into_iter().map(Into::into).collect() }))
}

/// Get a broadcast with all its tasks
#[utoipa::path(get, path = "/broadcasts/{id}", responses((status = OK, body = BroadcastTasks)))]
async fn detail(State(app): Shared, Path(id): Path<String>) -> Result<axum::Json<BroadcastTasks>> {
    Ok(shown(app.ledger.broadcast_tasks(&id).await?))
}

/// Cancel every unfinished task of a broadcast
#[utoipa::path(post, path = "/broadcasts/{id}/cancel", responses((status = OK, body = BroadcastTasks)))]
async fn cancel(State(app): Shared, Path(id): Path<String>) -> Result<axum::Json<BroadcastTasks>> {
    app.ledger.cancel_broadcast(&id).await?;
    Ok(shown(app.ledger.broadcast_tasks(&id).await?))
}
