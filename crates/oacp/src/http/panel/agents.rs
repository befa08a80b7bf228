//! Agents, with what only the operator may see of them.

use axum::extract::State;
use axum::http::StatusCode;
use oacp_agents::FleetError;
use oacp_protocol::json::{Builder, object};
use oacp_protocol::{Finding, Json as Text};
use oacp_registry::{Agent, Filter, Flags, Probe, Record};
use oacp_store::{AgentCounts, TaskFilter};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::connection::{Connection, SetBy};
use crate::http::adp::AgentQuery;
use crate::http::error::Result;
use crate::http::input::{Json, Path, Query, given};
use crate::http::output::{Body, Time, page};
use crate::http::shapes::{self, Items};
use crate::http::{Routes, Shared, schemas};
use crate::server::App;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list))
        .routes(routes!(detail, set_flags, remove))
        .routes(routes!(refresh))
        .routes(routes!(versions))
        .routes(routes!(look_up))
}

fn stats(counts: Option<&AgentCounts>) -> Builder {
    let sum = |wanted: fn(oacp_protocol::State) -> bool| counts.map_or(0, |counts| counts.sum(wanted));
    let fields =
        object().field("taskCount", &sum(|_| true)).field("activeTaskCount", &sum(oacp_protocol::State::is_active));
    fields.field("lastTaskAt", &counts.and_then(|counts| counts.last_task_at).map(Time))
}

/// An agent's list form, open for more members.
fn fields(agent: &Agent, counts: Option<&AgentCounts>) -> Builder {
    let entry = &agent.entry;
    object()
        .members(&agent.summary())
        .field("firstSeenAt", &Time(entry.first_seen_at))
        .field("changedAt", &entry.changed_at.map(Time))
        .field("prevHash", &entry.prev_hash)
        .field("lastError", &entry.last_error)
        .field("managed", &entry.managed)
        .field("listed", &entry.listed)
        .field("sourceId", &entry.source_ids.first())
        .field("sourceIds", &entry.source_ids)
        .members(&stats(counts).into_string())
}

/// The list form with the card's own text, and the agent's counts.
async fn with_card(app: &App, record: &Record) -> Result<(Text, Option<AgentCounts>)> {
    let id = record.agent.entry.id.as_str();
    let counts = app.store.task_counts(&[id]).await?.remove(id);
    Ok((fields(&record.agent, counts.as_ref()).members(&format!("{{\"card\":{}}}", record.card)).build(), counts))
}

#[derive(Serialize, ToSchema)]
struct OneAgent {
    #[schema(value_type = schemas::AgentWithCard)]
    agent: Text,
}

async fn one(app: &App, id: &str) -> Result<axum::Json<OneAgent>> {
    Ok(axum::Json(OneAgent { agent: with_card(app, &app.registry.record(id).await?).await?.0 }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    managed: Option<bool>,
}

/// List and search agents, listed or not
#[utoipa::path(get, path = "/agents", params(AgentQuery, Whose), responses((status = OK, body = shapes::Page<shapes::Agent>)))]
async fn list(State(app): Shared, Query(query): Query<AgentQuery>, Query(whose): Query<Whose>) -> Result<Body> {
    let (filter, limit) = query.read(50)?;
    let found = app.registry.search(&Filter { managed: whose.managed, ..filter }, limit);
    let counts =
        app.store.task_counts(&found.items.iter().map(|agent| agent.entry.id.as_str()).collect::<Vec<_>>()).await?;
    Ok(page(&found.items, found.next_cursor.as_deref(), |agent, out| {
        out.push_str(&fields(agent, counts.get(&agent.entry.id)).into_string())
    }))
}

fn endpoint_view(endpoint: &oacp_client::Endpoint) -> Text {
    let (style, fields) = (endpoint.style, object().field("url", &endpoint.url));
    let fields = fields.field("protocolBinding", &style.binding).field("protocolVersion", style.dialect.version());
    fields
        .field("tenant", &endpoint.tenant)
        .field("style", &style.dialect)
        .field("streaming", &endpoint.streaming)
        .build()
}

/// Get an agent with its card, endpoint, findings, probes and newest tasks
#[utoipa::path(get, path = "/agents/{id}", responses((status = OK, body = schemas::AgentDetail)))]
async fn detail(State(app): Shared, Path(id): Path<String>) -> Result<Body> {
    let registry = &app.registry;
    let record = registry.record(&id).await?;
    let (agent, counts) = with_card(&app, &record).await?;
    let card = registry.read_card(&record);
    let callee = registry.callee(&record).await?;
    let flags = registry.chosen_flags(&record.agent.entry).await?;
    let filter = TaskFilter { agent_id: Some(id.clone()), ..TaskFilter::default() };
    let tasks = app.ledger.list(oacp_ledger::Query { filter, ..Default::default() }, 20).await?.items;
    let probe = |Probe(at, ms, ok)| object().field("at", &Time(at)).field("ms", &ms).field("ok", &ok).build();
    let last_call = callee.experience.as_ref().and_then(|known| {
        Some(object().field("worked", &known.last_call_worked()?).field("error", &known.last_error).build())
    });
    let fields = object()
        .field("agent", &agent)
        .field("cardText", &*record.card)
        .field("skills", &card.skills)
        .field("interfaces", &card.interfaces)
        .field("endpoint", &callee.endpoint.as_ref().ok().map(endpoint_view))
        .field("endpointError", &callee.endpoint.as_ref().err().map(ToString::to_string))
        .field("security", &card.security)
        .field("requiredExtensions", &card.required_extensions)
        .field("connection", &Connection::from(registry.connection(&record).await?))
        .field("managedSetBy", &SetBy::of(&flags.managed))
        .field("listedSetBy", &SetBy::of(&flags.listed))
        .field("listedOnlyLocally", &(record.agent.entry.listed && record.agent.entry.local_only))
        .field("lastCall", &last_call)
        .field("findings", &callee.findings.iter().map(Finding::view).collect::<Vec<_>>())
        .field("probes", &registry.probes(&id).await?.into_iter().map(probe).collect::<Vec<_>>())
        .field("stats", &stats(counts.as_ref()).build())
        .field("tasks", &super::tasks::list_forms(&tasks));
    Ok(Body(fields.into_string()))
}

/// Probe an agent now
#[utoipa::path(post, path = "/agents/{id}/refresh", responses((status = OK, body = OneAgent)))]
async fn refresh(State(app): Shared, Path(id): Path<String>) -> Result<axum::Json<OneAgent>> {
    app.registry.refresh(&id).await?;
    one(&app, &id).await
}

/// Adopt, release, list or unlist an agent
#[utoipa::path(patch, path = "/agents/{id}", request_body(content = schemas::Flags, example = json!({"managed": true, "listed": false})), responses((status = OK, body = OneAgent)))]
async fn set_flags(
    State(app): Shared,
    Path(id): Path<String>,
    Json(flags): Json<Flags>,
) -> Result<axum::Json<OneAgent>> {
    app.registry.set_flags(&id, flags).await?;
    one(&app, &id).await
}

#[derive(Deserialize, ToSchema)]
struct Removal {
    /// A manage token, checked if it is sent.
    token: Option<String>,
}

/// Remove an agent and keep its tasks
#[utoipa::path(delete, path = "/agents/{id}", request_body = Option<Removal>, responses((status = NO_CONTENT)))]
async fn remove(State(app): Shared, Path(id): Path<String>, Json(body): Json<Removal>) -> Result<StatusCode> {
    app.registry.remove(&id, given(body.token).as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CardVersion {
    at: Time,
    hash: String,
    card_text: String,
    #[schema(value_type = Vec<schemas::Difference>)]
    differences: Vec<oacp_protocol::card::Difference>,
}

/// List a managed agent's earlier cards
#[utoipa::path(get, path = "/agents/{id}/versions", responses((status = OK, body = Items<CardVersion>)))]
async fn versions(State(app): Shared, Path(id): Path<String>) -> Result<axum::Json<Items<CardVersion>>> {
    app.registry.agent(&id).await?;
    let versions = app.registry.card_versions(&id).await?.into_iter();
    let items = versions.map(|old| CardVersion {
        at: Time(old.at),
        hash: old.hash,
        card_text: old.card,
        differences: old.differences,
    });
    Ok(axum::Json(Items { items: items.collect() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Name {
    name: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Found {
    agent_id: String,
}

/// Find the managed or published agent with a name
#[utoipa::path(get, path = "/lookup", params(Name), responses((status = OK, body = Found)))]
async fn look_up(State(app): Shared, Query(Name { name }): Query<Name>) -> Result<axum::Json<Found>> {
    let agent_id = match (app.fleet.named(&name).await, app.fleet.address_own(&name)) {
        (Err(FleetError::NoMatch(_)), Some(own)) => own.agent_id,
        (named, _) => named?.entry.id.clone(),
    };
    Ok(axum::Json(Found { agent_id }))
}
