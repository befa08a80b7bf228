//! The deployment as a whole: counts, the overview, replicas and reloading.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use oacp_protocol::card::{Difference, Validation};
use oacp_protocol::json::object;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::adp::RegistryCard;
use crate::http::error::{ApiError, Result, whole_seconds};
use crate::http::input::Query;
use crate::http::output::Time;
use crate::http::shapes::Items;
use crate::http::tokens::Door;
use crate::http::{Routes, Shared, schemas};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(summary)).routes(routes!(overview)).routes(routes!(replicas)).routes(routes!(reload))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Deployment {
    version: &'static str,
    name: String,
    public_url: String,
    api_base: String,
    registry_card: RegistryCard,
    agents: AgentCounts,
    tasks: TaskCounts,
    attention: Attention,
    probe: Probing,
    panel_token_required: bool,
    allow_private_agents: bool,
    #[schema(value_type = String)]
    card_validation: Validation,
    local_mode: bool,
    demo: bool,
    publishing: bool,
    delegation: bool,
}

#[derive(Serialize, ToSchema)]
struct AgentCounts {
    total: usize,
    ok: usize,
    down: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TaskCounts {
    total: i64,
    active: i64,
    #[schema(value_type = BTreeMap<String, i64>)]
    by_state: BTreeMap<oacp_protocol::State, i64>,
}

#[derive(Serialize, ToSchema)]
struct Attention {
    waiting: i64,
    stalled: i64,
    approvals: usize,
}

#[derive(Serialize, ToSchema)]
struct Probing {
    enabled: bool,
    interval: u64,
    overdue: usize,
}

/// Get counts and facts about this deployment
#[utoipa::path(get, path = "/summary", responses((status = OK, body = Deployment)))]
async fn summary(State(app): Shared) -> Result<Json<Deployment>> {
    let (flags, config, card) = (&app.flags.registry, app.config.load_full(), RegistryCard::of(&app));
    let (agents, tasks, attention) = (app.registry.counts(), app.ledger.counts().await?, app.ledger.attention().await?);
    Ok(Json(Deployment {
        version: crate::VERSION,
        name: flags.name.clone(),
        public_url: app.exposure.public_url.clone(),
        api_base: card.api_base.clone(),
        registry_card: card,
        agents: AgentCounts { total: agents.total, ok: agents.total - agents.down, down: agents.down },
        tasks: TaskCounts {
            total: tasks.sum(|_| true),
            active: tasks.sum(oacp_protocol::State::is_active),
            by_state: tasks.by_state,
        },
        attention: Attention {
            waiting: attention.waiting,
            stalled: attention.stalled,
            approvals: app.approvals.pending_count().await?,
        },
        probe: Probing {
            enabled: flags.probes(),
            interval: whole_seconds(flags.probe_interval),
            overdue: app.registry.overdue(),
        },
        panel_token_required: app.tokens.is_locked(Door::Panel),
        allow_private_agents: app.exposure.calls.relaxed,
        card_validation: flags.card_validation,
        local_mode: app.exposure.local,
        demo: app.flags.demo,
        publishing: config.file.a2a.server.enabled,
        delegation: config.file.a2a.client.enabled,
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Period {
    #[param(minimum = 1, maximum = 720)]
    hours: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Overview {
    #[serde(flatten)]
    #[schema(value_type = schemas::Outcomes)]
    tasks: oacp_ledger::Overview,
    card_changes: Vec<CardChange>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CardChange {
    agent_id: String,
    agent_name: String,
    at: Time,
    #[schema(value_type = Vec<schemas::Difference>)]
    differences: Vec<Difference>,
}

/// Get how tasks ended, hour by hour, and recent card changes
#[utoipa::path(get, path = "/overview", params(Period), responses((status = OK, body = Overview)))]
async fn overview(State(app): Shared, Query(period): Query<Period>) -> Result<Json<Overview>> {
    let hours = Some(period.hours.unwrap_or(24)).filter(|hours| (1..=720).contains(hours));
    let tasks = app.ledger.overview(hours.ok_or_else(|| ApiError::invalid("hours must be from 1 to 720"))?).await?;
    let changes = app.registry.recent_card_changes(20).await?.into_iter().filter_map(|change| {
        let agent_name = app.registry.find(&change.agent_id)?.name().to_owned();
        Some(CardChange { agent_id: change.agent_id, agent_name, at: Time(change.at), differences: change.differences })
    });
    Ok(Json(Overview { tasks, card_changes: changes.take(8).collect() }))
}

/// List the running replicas
#[utoipa::path(get, path = "/replicas", responses((status = OK, body = Items<schemas::Replica>)))]
async fn replicas(State(app): Shared) -> Result<Json<Items<oacp_protocol::Json>>> {
    let replicas = app.store.replicas().await?.into_iter().filter(|replica| replica.about.value().object().is_some());
    let view = |replica: oacp_store::Replica| {
        object()
            .field("id", &replica.id)
            .field("current", &(replica.id == app.store.replica_id()))
            .members(replica.about.get())
            .build()
    };
    Ok(Json(Items { items: replicas.map(view).collect() }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Reloaded {
    config_hash: Option<String>,
    warnings: Vec<String>,
}

/// Reread the configuration file on every replica
#[utoipa::path(post, path = "/reload", responses((status = OK, body = Reloaded)))]
async fn reload(State(app): Shared) -> Result<Json<Reloaded>> {
    app.reload().await.map_err(ApiError::invalid)?;
    let config = app.config.load();
    Ok(Json(Reloaded { config_hash: config.hash.clone(), warnings: config.warnings.clone() }))
}
