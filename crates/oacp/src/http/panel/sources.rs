//! Addresses whose agents are kept in step.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use oacp_client::Failure;
use oacp_protocol::Json as Text;
use oacp_protocol::json::object;
use oacp_registry::SourceInput;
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
    Routes::new().routes(routes!(list, add)).routes(routes!(remove))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Source {
    id: String,
    url: String,
    listed: Option<bool>,
    managed: Option<bool>,
    from_file: bool,
    read_at: Option<Time>,
    agent_count: usize,
    failing: bool,
    #[schema(value_type = Vec<schemas::SourceFailure>)]
    failures: Vec<Failure>,
    #[schema(value_type = Option<Object>)]
    auth: Option<Text>,
}

impl From<oacp_registry::Source> for Source {
    fn from(source: oacp_registry::Source) -> Self {
        let oacp_registry::Source {
            id,
            url,
            listed,
            managed,
            from_file,
            read_at,
            agent_count,
            failing,
            failures,
            auth,
            ..
        } = source;
        let (url, read_at, auth) = (url.into(), read_at.map(Time), auth.map(|auth| auth.summary));
        Self { id, url, listed, managed, from_file, read_at, agent_count, failing, failures, auth }
    }
}

#[derive(Serialize, ToSchema)]
struct Added {
    source: Source,
    #[schema(value_type = Vec<shapes::Summary>)]
    agents: Vec<Text>,
    #[schema(value_type = Vec<schemas::SourceFailure>)]
    failures: Vec<Failure>,
}

/// Add a card, a base URL or a catalog, with all its agents
#[utoipa::path(post, path = "/sources", request_body(content = schemas::NewSource, example = json!({"url": "http://127.0.0.1:9100"})), responses((status = CREATED, body = Added)))]
async fn add(State(app): Shared, Json(input): Json<SourceInput>) -> Result<impl IntoResponse> {
    let added = app.registry.add_source(&input).await?;
    let outcome = Outcome(added.source.url[..url::Position::AfterPath].to_owned());
    let agents = added.agents.iter().map(|agent| object().members(&agent.summary()).build()).collect();
    Ok((
        StatusCode::CREATED,
        Extension(outcome),
        axum::Json(Added { source: added.source.into(), agents, failures: added.failures }),
    ))
}

/// List sources
#[utoipa::path(get, path = "/sources", responses((status = OK, body = Items<Source>)))]
async fn list(State(app): Shared) -> Result<axum::Json<Items<Source>>> {
    Ok(axum::Json(Items { items: app.registry.sources().await?.into_iter().map(Into::into).collect() }))
}

/// Remove a source and its agents
#[utoipa::path(delete, path = "/sources/{id}", responses((status = NO_CONTENT)))]
async fn remove(State(app): Shared, Path(id): Path<String>) -> Result<StatusCode> {
    app.registry.remove_source(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
