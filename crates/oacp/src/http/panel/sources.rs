//! Addresses whose agents are kept in step.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use oacp_client::Failure;
use oacp_ledger::detached;
use oacp_protocol::Json as Text;
use oacp_protocol::json::object;
use oacp_registry::SourceChange;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::http::audit::Outcome;
use crate::http::error::Result;
use crate::http::input::{Json, Path};
use crate::http::output::Time;
use crate::http::shapes::{self, Items};
use crate::http::{Routes, Shared, schemas};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list, add)).routes(routes!(edit, remove)).routes(routes!(refresh))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Source {
    id: String,
    url: String,
    listed: Option<bool>,
    managed: Option<bool>,
    endpoint: Option<String>,
    from_file: bool,
    /// The file that it came from, also while the server runs without that file.
    file: Option<String>,
    read_at: Option<Time>,
    agent_count: usize,
    failing: bool,
    #[schema(value_type = Vec<schemas::SourceFailure>)]
    failures: Vec<Failure>,
    #[schema(value_type = Option<Object>)]
    auth: Option<Text>,
    /// The names of its headers.
    #[schema(value_type = Option<Vec<String>>)]
    headers: Option<Text>,
}

impl From<oacp_registry::Source> for Source {
    fn from(source: oacp_registry::Source) -> Self {
        Self {
            id: source.id,
            url: source.url.into(),
            listed: source.listed,
            managed: source.managed,
            endpoint: source.endpoint.map(Into::into),
            from_file: source.from_file,
            file: source.file.map(|path| path.display().to_string()),
            read_at: source.read_at.map(Time),
            agent_count: source.agent_count,
            failing: source.failing,
            failures: source.failures,
            auth: source.auth.map(|auth| auth.summary),
            headers: source.headers.map(|headers| headers.summary),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Reading {
    source: Source,
    #[schema(value_type = Vec<shapes::Summary>)]
    agents: Vec<Text>,
    #[schema(value_type = Vec<schemas::SourceFailure>)]
    failures: Vec<Failure>,
}

fn shown(reading: oacp_registry::Reading) -> impl IntoResponse {
    let outcome = Outcome(reading.source.shown_url().to_owned());
    let agents = reading.agents.iter().map(|agent| object().members(&agent.summary()).build()).collect();
    (Extension(outcome), axum::Json(Reading { source: reading.source.into(), agents, failures: reading.failures }))
}

/// Add a card, a base URL or a catalog, with all its agents
#[utoipa::path(post, path = "/sources", request_body(content = schemas::NewSource, example = json!({"url": "http://127.0.0.1:9100"})), responses((status = CREATED, body = Reading)))]
async fn add(State(app): Shared, Json(change): Json<SourceChange>) -> Result<impl IntoResponse> {
    Ok((StatusCode::CREATED, shown(app.registry.add_source(change).await?)))
}

/// Change a source, and read it
#[utoipa::path(patch, path = "/sources/{id}", request_body(content = schemas::SourceChange, example = json!({"managed": true})), responses((status = OK, body = Reading)))]
async fn edit(
    State(app): Shared,
    Path(id): Path<String>,
    Json(change): Json<SourceChange>,
) -> Result<impl IntoResponse> {
    Ok(shown(app.registry.edit_source(&id, change).await?))
}

/// Read a source now
#[utoipa::path(post, path = "/sources/{id}/refresh", responses((status = OK, body = Reading)))]
async fn refresh(State(app): Shared, Path(id): Path<String>) -> Result<impl IntoResponse> {
    Ok(shown(detached(async move { app.registry.refresh_source(&id).await }).await?))
}

/// List sources
#[utoipa::path(get, path = "/sources", responses((status = OK, body = Items<Source>)))]
async fn list(State(app): Shared) -> Result<axum::Json<Items<Source>>> {
    Ok(axum::Json(Items { items: app.registry.sources().await?.into_iter().map(Into::into).collect() }))
}

/// Remove a source, and the agents that have no other
#[utoipa::path(delete, path = "/sources/{id}", responses((status = NO_CONTENT)))]
async fn remove(State(app): Shared, Path(id): Path<String>) -> Result<StatusCode> {
    app.registry.remove_source(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
