//! The five operations of the A2A Discover Protocol.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::header::{CACHE_CONTROL, LOCATION};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use oacp_protocol::Timestamp;
use oacp_protocol::json::object;
use oacp_registry::{Filter, Record, Registered, Registrant};
use oacp_store::secrets::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::error::{AdpError, ApiError, Result, whole_seconds};
use super::front::Visitor;
use super::input::{self, Json, Path, Query, given, parsed};
use super::output::{Body, page};
use super::tokens::Door;
use super::{Routes, Shared, schemas, shapes};
use crate::server::App;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(register, list)).routes(routes!(record, unregister))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegistryCard {
    name: String,
    pub api_base: String,
    spec: String,
    probe_interval_seconds: u64,
    limits: Limits,
    #[serde(skip_serializing_if = "Option::is_none")]
    contact: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Limits {
    max_card_bytes: u32,
    max_agents_per_domain: usize,
}

impl RegistryCard {
    pub fn of(app: &App) -> Self {
        let flags = &app.flags.registry;
        Self {
            name: flags.name.clone(),
            api_base: format!("{}/v1", app.exposure.public_url),
            spec: flags.spec_url.clone(),
            probe_interval_seconds: whole_seconds(flags.probe_interval),
            limits: Limits {
                max_card_bytes: flags.max_card_bytes.get(),
                max_agents_per_domain: flags.agents_per_domain(),
            },
            contact: given(flags.contact.clone()),
        }
    }
}

/// Describe this registry
#[utoipa::path(get, path = "/.well-known/a2a-registry.json", responses((status = OK, body = RegistryCard)))]
pub async fn registry_card(State(app): Shared) -> axum::Json<RegistryCard> {
    axum::Json(RegistryCard::of(&app))
}

/// The agents that this request may see. Other accounts must not see what the operator merely added in local mode.
pub struct Listed(pub Filter);

impl FromRequestParts<Arc<App>> for Listed {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Infallible> {
        let is_operator = parts.extensions.get().is_some_and(Visitor::is_own_account)
            || (app.exposure.local && app.tokens.opens(Door::Registry, &parts.headers));
        Ok(Self(Filter { listed_only: true, for_stranger: !is_operator, ..Filter::default() }))
    }
}

#[derive(Deserialize, ToSchema)]
struct Registration {
    /// Where the agent's card is.
    url: String,
}

/// Register an agent by its card's URL
#[utoipa::path(post, path = "/v1/agents", request_body = Registration, responses((status = CREATED, body = shapes::Record), (status = OK, body = shapes::Record)))]
async fn register(
    State(app): Shared,
    visitor: Visitor,
    headers: HeaderMap,
    body: Result<Json<Registration>>,
) -> Result<Response, AdpError> {
    let registrant = if app.tokens.opens(Door::Registry, &headers) {
        Registrant::Trusted
    } else if visitor.is_own_account() {
        Registrant::Local
    } else {
        Registrant::Anonymous(visitor.address)
    };
    let Registered { record, manage_token } = app.registry.register(&body?.0.url, registrant).await?;
    let Some(token) = manage_token else { return Ok(Body(record.json()).into_response()) };
    let headers = [(LOCATION, format!("/v1/agents/{}", record.agent.entry.id)), (CACHE_CONTROL, "no-store".into())];
    let body = object().members(&record.json()).field("manageToken", token.expose_secret()).into_string();
    Ok((StatusCode::CREATED, headers, Body(body)).into_response())
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct AgentQuery {
    /// A substring of the name, the description, or a skill's name or description, in any case.
    #[param(max_length = 200)]
    q: Option<String>,
    skill: Option<String>,
    tag: Option<String>,
    /// `ok` or `down`.
    status: Option<String>,
    #[param(format = DateTime)]
    changed_since: Option<String>,
    /// Give whole records, with their cards.
    #[param(value_type = Option<bool>)]
    full: Option<String>,
    #[param(minimum = 1, maximum = 100)]
    limit: Option<usize>,
    cursor: Option<String>,
}

impl AgentQuery {
    /// The filter, and the size of the page.
    pub fn read(self, default_limit: usize) -> Result<(Filter, usize)> {
        let down = match given(self.status).as_deref() {
            None => None,
            Some(status @ ("ok" | "down")) => Some(status == "down"),
            Some(_) => return Err(ApiError::invalid("status must be ok or down")),
        };
        // An offset's plus sign that was not escaped arrives as a space.
        let changed_since = self.changed_since.map(|time| match time.rsplit_once(' ') {
            Some((local, offset)) if local.contains(':') => format!("{local}+{offset}"),
            _ => time,
        });
        let filter = Filter {
            text: input::search_text(self.q)?,
            skill: given(self.skill),
            tag: given(self.tag),
            down,
            changed_since: parsed::<Timestamp>(
                "changedSince",
                changed_since,
                "an RFC 3339 time such as 2027-01-02T17:01:56Z",
            )?,
            after: input::cursor(self.cursor)?,
            ..Filter::default()
        };
        Ok((filter, input::limit(self.limit, default_limit, 100)?))
    }
}

/// List and search agents
#[utoipa::path(get, path = "/v1/agents", params(AgentQuery), responses((status = OK, body = shapes::Page<schemas::Listed>)))]
async fn list(State(app): Shared, Listed(listed): Listed, query: Result<Query<AgentQuery>>) -> Result<Body, AdpError> {
    let Query(mut query) = query?;
    let full = match given(query.full.take()).map(|flag| flag.to_ascii_lowercase()).as_deref() {
        Some("true" | "1") => true,
        Some("false" | "0") | None => false,
        Some(_) => return Err(ApiError::invalid("full must be true or false").into()),
    };
    let (filter, limit) = query.read(20)?;
    let filter = Filter { listed_only: true, for_stranger: listed.for_stranger, ..filter };
    if !full {
        return Ok(app.registry.with_page(&filter, limit, |found| {
            page(&found.items, found.next_cursor.as_deref(), |agent, out| agent.write_summary(out))
        }));
    }
    let found = app.registry.search(&filter, limit);
    Ok(page(&app.registry.records(found.items).await?, found.next_cursor.as_deref(), Record::write))
}

/// Get one record
#[utoipa::path(get, path = "/v1/agents/{id}", responses((status = OK, body = shapes::Record)))]
async fn record(State(app): Shared, Listed(listed): Listed, id: Result<Path<String>>) -> Result<Body, AdpError> {
    let record = app.registry.record(&id?.0).await?;
    let entry = &record.agent.entry;
    let is_shown = if listed.for_stranger { entry.is_public() } else { entry.listed };
    if is_shown { Ok(Body(record.json())) } else { Err(ApiError::not_found("agent").into()) }
}

/// Unregister with the manage token
#[utoipa::path(delete, path = "/v1/agents/{id}", params(("X-ADP-Token" = String, Header)), responses((status = NO_CONTENT)))]
async fn unregister(State(app): Shared, id: Result<Path<String>>, headers: HeaderMap) -> Result<StatusCode, AdpError> {
    app.registry.unregister(&id?.0, headers.get("x-adp-token").map(|token| token.as_bytes())).await?;
    Ok(StatusCode::NO_CONTENT)
}
