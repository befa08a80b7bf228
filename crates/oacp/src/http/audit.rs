//! The trail of what operators did.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use oacp_ledger::detached;
use oacp_protocol::Timestamp;
use oacp_protocol::text::clip;
use oacp_store::{Document, Store, random_id};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Shared;
use super::error::Result;
use super::front::Visitor;
use super::input::{self, Paging, Query};
use super::output::Time;
use super::shapes::Page;

const KEPT_FOR: Duration = Duration::from_secs(400 * 86_400);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    id: String,
    at: Timestamp,
    action: Action,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Action {
    user: Option<String>,
    address: Option<String>,
    /// The method and the path, and for some actions what they came to.
    action: String,
    status: u16,
    request_id: Option<String>,
}

impl Document for AuditEntry {
    const KIND: &'static str = "audit";
    const WATCHED: bool = false;

    fn id(&self) -> String {
        self.id.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.at + KEPT_FOR)
    }
}

/// What an action came to, where its path does not say. A handler puts it in its response's extensions.
#[derive(Clone)]
pub struct Outcome(pub String);

impl AuditEntry {
    fn new(action: Action) -> Self {
        Self { id: random_id("u"), at: Timestamp::now(), action }
    }

    pub fn of_signal(action: &str, succeeded: bool) -> Self {
        Self::new(Action {
            user: None,
            address: None,
            action: action.into(),
            status: if succeeded { 200 } else { 422 },
            request_id: None,
        })
    }

    pub async fn record(self, store: &Store) {
        let Action { user, action, status, request_id, .. } = &self.action;
        tracing::info!(user, status, request_id, "{action}");
        if let Err(error) = store.put(self).await {
            tracing::error!(%error, "could not add to the audit trail");
        }
    }
}

pub async fn record_changes(State(app): Shared, visitor: Visitor, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    // A new task names its sender itself, and a refresh only reads.
    if request.method().is_safe() || path.ends_with("/tasks") || path.ends_with("/refresh") {
        return next.run(request).await;
    }
    let action = format!("{} {}", request.method(), clip(path, 200));
    detached(async move {
        let response = next.run(request).await;
        let outcome = response.extensions().get::<Outcome>().map(|outcome| format!(" ({})", clip(&outcome.0, 300)));
        let action = Action {
            user: visitor.user,
            address: Some(visitor.address.to_string()),
            action: action + &outcome.unwrap_or_default(),
            status: response.status().as_u16(),
            request_id: visitor.request_id.to_str().ok().map(str::to_owned),
        };
        AuditEntry::new(action).record(&app.store).await;
        response
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct AuditLine {
    at: Time,
    #[serde(flatten)]
    action: Action,
}

/// List operators' actions, newest first
#[utoipa::path(get, path = "/audit", params(Paging), responses((status = OK, body = Page<AuditLine>)))]
pub async fn list(State(app): Shared, Query(paging): Query<Paging>) -> Result<axum::Json<Page<AuditLine>>> {
    let limit = input::limit(paging.limit, 50, 200)?;
    let mut rows = app.store.page::<AuditEntry>("", input::cursor(paging.cursor)?, limit + 1).await?;
    let next_cursor = (rows.len() > limit).then(|| rows[limit - 1].seq.to_string());
    rows.truncate(limit);
    let items =
        rows.into_iter().map(|row| AuditLine { at: Time(row.document.at), action: row.document.action }).collect();
    Ok(axum::Json(Page { items, next_cursor }))
}
