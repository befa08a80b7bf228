//! What is published, and who may call it.

use axum::extract::State;
use axum::http::StatusCode;
use oacp_gateway::{LeftOff, Profile, Publication};
use oacp_protocol::card::Skill;
use oacp_protocol::text::excerpt;
use oacp_store::secrets::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::http::error::{ApiError, Result};
use crate::http::input::{Json, Path, given};
use crate::http::output::Time;
use crate::http::shapes::Items;
use crate::http::{Routes, Shared, schemas};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(published)).routes(routes!(new_code)).routes(routes!(callers)).routes(routes!(revoke))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Published {
    enabled: bool,
    base_url: String,
    catalog_url: String,
    require_pairing: bool,
    versions: Vec<String>,
    config_path: Option<String>,
    warnings: Vec<String>,
    agents: Vec<LocalAgent>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct LocalAgent {
    alias: String,
    enabled: bool,
    published: bool,
    /// Whether all its gates are open.
    live: bool,
    runner: &'static str,
    description: String,
    endpoint: String,
    card_url: String,
    card_text: Option<String>,
    #[schema(value_type = Vec<schemas::Skill>)]
    skills: Vec<Skill>,
    #[schema(value_type = Vec<schemas::LeftOff>)]
    left_off: Vec<LeftOff>,
}

impl LocalAgent {
    fn of(profile: &Profile, publication: &Publication) -> Self {
        let (alias, card) = (&profile.alias, publication.card(&profile.alias));
        Self {
            alias: alias.clone(),
            enabled: profile.enabled,
            published: profile.published,
            live: card.is_some(),
            runner: profile.runner.kind(),
            description: profile.description.clone(),
            endpoint: publication.settings.endpoint(alias),
            card_url: publication.settings.card_url(alias),
            card_text: card.map(|card| String::from_utf8_lossy(&card.body).into_owned()),
            skills: profile.skills.exposed.clone(),
            left_off: profile.skills.left_off.clone(),
        }
    }
}

/// List local agents with their gates and cards
#[utoipa::path(get, path = "/published", responses((status = OK, body = Published)))]
async fn published(State(app): Shared) -> axum::Json<Published> {
    let (publication, config) = (app.gateway.publication(), app.config.load());
    let settings = &publication.settings;
    axum::Json(Published {
        enabled: settings.enabled,
        base_url: settings.base_url.clone(),
        catalog_url: format!("{}/.well-known/agents-card.json", settings.base_url),
        require_pairing: settings.require_pairing,
        versions: settings.dialects.iter().map(|dialect| dialect.version().to_owned()).collect(),
        config_path: config.path.as_ref().map(|path| path.display().to_string()),
        warnings: config.warnings.clone(),
        agents: publication.profiles.iter().map(|profile| LocalAgent::of(profile, &publication)).collect(),
    })
}

/// A misspelled `agents` must not widen a token to all of them, so unknown members are refused.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Invitation {
    name: Option<String>,
    /// The aliases that the caller may use. Absent means all.
    agents: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PairingCode {
    code: String,
    expires_at: Time,
    pair_url: String,
}

/// Make a single-use pairing code
#[utoipa::path(post, path = "/pairing-codes", request_body = Invitation, responses((status = CREATED, body = PairingCode)))]
async fn new_code(State(app): Shared, Json(body): Json<Invitation>) -> Result<(StatusCode, axum::Json<PairingCode>)> {
    let publication = app.gateway.publication();
    if !publication.settings.enabled {
        return Err(ApiError::conflict("nothing is published: set enabled = true under [a2a.server], and restart"));
    }
    if body.agents.as_ref().is_some_and(Vec::is_empty) {
        return Err(ApiError::invalid("agents must name at least one alias; leave it out to allow all"));
    }
    if let Some(alias) =
        body.agents.iter().flatten().find(|alias| publication.profiles.iter().all(|profile| profile.alias != **alias))
    {
        return Err(ApiError::invalid(format!("there is no local agent named {:?}", excerpt(alias, 100))));
    }
    let (code, expires_at) =
        app.gateway.new_pairing_code(given(body.name.map(|name| excerpt(&name, 100))), body.agents).await?;
    let pair_url = format!("{}/pair", publication.settings.base_url);
    Ok((
        StatusCode::CREATED,
        axum::Json(PairingCode { code: code.expose_secret().to_owned(), expires_at: Time(expires_at), pair_url }),
    ))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Caller {
    id: String,
    name: String,
    agents: Option<Vec<String>>,
    created_at: Time,
    last_used_at: Option<Time>,
}

/// List paired callers
#[utoipa::path(get, path = "/callers", responses((status = OK, body = Items<Caller>)))]
async fn callers(State(app): Shared) -> Result<axum::Json<Items<Caller>>> {
    let items = app.gateway.callers().await?.into_iter().map(|paired| {
        let (created_at, last_used_at) = (Time(paired.created_at), paired.last_used_at.map(Time));
        Caller { id: paired.id, name: paired.name, agents: paired.agents, created_at, last_used_at }
    });
    Ok(axum::Json(Items { items: items.collect() }))
}

/// Revoke a caller at once, and cancel its tasks
#[utoipa::path(delete, path = "/callers/{id}", responses((status = NO_CONTENT)))]
async fn revoke(State(app): Shared, Path(id): Path<String>) -> Result<StatusCode> {
    if app.gateway.revoke(&id).await? { Ok(StatusCode::NO_CONTENT) } else { Err(ApiError::not_found("caller")) }
}
