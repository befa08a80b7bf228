//! Our own AI Catalog: published agents, and listed ones that are up.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use oacp_client::{AI_CATALOG_TYPE, CARD_TYPE, is_embedded};
use oacp_protocol::Json;
use oacp_protocol::json::Value;
use oacp_registry::{Agent, CardUrl, Cursor, Filter};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use super::adp::Listed;
use super::error::{AdpError, Result};
use super::input::{Query, cursor};
use crate::server::App;

const PAGE: usize = 1000;
/// The specification keeps "1.0" for its final text, and forbids claiming a version that is not implemented.
const SPEC_VERSION: &str = "0.9";

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Catalog {
    spec_version: &'static str,
    host: CatalogHost,
    entries: Vec<CatalogEntry>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CatalogHost {
    display_name: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CatalogEntry {
    identifier: String,
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// The card, in place of `url`, if it came embedded in a catalog and so has no URL of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    data: Option<Json>,
    display_name: String,
    description: String,
    tags: Vec<String>,
}

impl CatalogEntry {
    fn new(kind: &'static str, url: String, display_name: String) -> Self {
        Self {
            identifier: url.clone(),
            kind,
            url: Some(url),
            data: None,
            display_name,
            description: String::new(),
            tags: Vec::new(),
        }
    }

    fn of(agent: &Agent) -> Self {
        let summary = agent.summary();
        let fields = Value::parse(summary.as_bytes()).ok().and_then(Value::object).unwrap_or_default();
        let (description, tags) = (fields.text("description").unwrap_or_default(), fields.texts("tags"));
        Self { description, tags, ..Self::new(CARD_TYPE, agent.entry.url.clone(), agent.name().to_owned()) }
    }
}

/// A nested catalog is a fixed stretch of the list, so agents that arrive meanwhile push no one out of it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Stretch {
    after: Option<String>,
    until: Option<String>,
}

/// List agents as an AI Catalog
#[utoipa::path(get, path = "/.well-known/ai-catalog.json", params(Stretch), responses((status = OK, body = Catalog, content_type = "application/ai-catalog+json")))]
pub async fn ai_catalog(
    State(app): Shared,
    Listed(listed): Listed,
    query: Result<Query<Stretch>>,
) -> Result<impl IntoResponse, AdpError> {
    let Query(Stretch { after, until }) = query?;
    let filter = Filter { down: Some(false), after: cursor(after)?, ..listed };
    let mut entries: Vec<CatalogEntry> = match cursor::<Cursor>(until)? {
        Some(until) => {
            let agents = app.registry.search(&filter, 2 * PAGE).items;
            agents.iter().take_while(|agent| agent.cursor() >= until).map(|agent| CatalogEntry::of(agent)).collect()
        }
        None => root_entries(&app, &filter),
    };
    for entry in entries.iter_mut().filter(|entry| is_embedded(&entry.identifier)) {
        let Ok(record) = app.registry.record(&CardUrl::parse(&entry.identifier)?.id()).await else { continue };
        entry.data = Json::parse(&record.card).ok();
        entry.url = None;
    }
    let catalog = Catalog {
        spec_version: SPEC_VERSION,
        host: CatalogHost { display_name: app.flags.registry.name.clone() },
        entries,
    };
    Ok(([(CONTENT_TYPE, AI_CATALOG_TYPE)], axum::Json(catalog)))
}

fn root_entries(app: &App, filter: &Filter) -> Vec<CatalogEntry> {
    let publication = app.gateway.publication();
    let own = publication.agents().map(|profile| {
        let mut tags: Vec<String> = profile.skills.exposed.iter().flat_map(|skill| skill.tags.clone()).collect();
        tags.sort();
        tags.dedup();
        let entry = CatalogEntry::new(CARD_TYPE, publication.settings.card_url(&profile.alias), profile.alias.clone());
        CatalogEntry { description: profile.description.clone(), tags, ..entry }
    });
    let mut entries: Vec<CatalogEntry> = own.collect();
    let first = app.registry.search(filter, PAGE);
    if first.next_cursor.is_none() {
        let others = first.items.iter().filter(|agent| entries.iter().all(|own| own.identifier != agent.entry.url));
        entries.extend(others.map(|agent| CatalogEntry::of(agent)).collect::<Vec<_>>());
        return entries;
    }
    let last_of_each = |all: oacp_store::Page<&std::sync::Arc<Agent>>| {
        all.items.chunks(PAGE).filter_map(|page| Some(page.last()?.cursor())).collect()
    };
    let ends: Vec<Cursor> = app.registry.with_page(filter, usize::MAX, last_of_each);
    let mut after = String::new();
    for (position, until) in ends.into_iter().enumerate() {
        let url = format!("{}/.well-known/ai-catalog.json?after={after}&until={until}", app.exposure.public_url);
        entries.push(CatalogEntry::new(AI_CATALOG_TYPE, url, format!("Registered agents, part {}", position + 1)));
        after = until.to_string();
    }
    entries
}
