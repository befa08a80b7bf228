//! What a load balancer and Prometheus ask.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use metrics::gauge;
use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::Shared;
use super::error::{ApiError, Result};

const DATABASE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    version: &'static str,
}

/// Whether the process runs
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = Health)))]
pub async fn healthz() -> Json<Health> {
    Json(Health { status: "ok", version: crate::VERSION })
}

/// Whether it should be sent work
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = Health)))]
pub async fn readyz(State(app): Shared) -> Result<Json<Health>> {
    if app.stopping.is_cancelled() {
        return Err(ApiError::unavailable("the server is stopping"));
    }
    timeout(DATABASE_PATIENCE, app.store.ping())
        .await
        .map_err(|_| ApiError::unavailable("the database does not answer"))??;
    Ok(healthz().await)
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "text/plain")))]
pub async fn metrics(State(app): Shared) -> impl IntoResponse {
    let agents = app.registry.counts();
    gauge!("oacp_agents", "status" => "ok").set((agents.total - agents.down) as f64);
    gauge!("oacp_agents", "status" => "down").set(agents.down as f64);
    gauge!("oacp_probes_overdue").set(app.registry.overdue() as f64);
    gauge!("oacp_tasks_driven").set(app.ledger.driven() as f64);
    gauge!("oacp_turns_waiting").set(app.gateway.queued_turns() as f64);
    gauge!("oacp_writes_waiting").set(app.store.waiting_writes() as f64);
    // The rest matters most when the database is down, so that is a metric and not an error.
    let tasks = timeout(DATABASE_PATIENCE, app.ledger.counts()).await.ok().and_then(Result::ok);
    gauge!("oacp_database_up").set(u8::from(tasks.is_some()));
    for (state, tasks) in oacp_protocol::State::ALL.into_iter().filter_map(|state| Some((state, tasks.as_ref()?))) {
        gauge!("oacp_tasks", "state" => state.as_str()).set(tasks.sum(|other| other == state) as f64);
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], app.metrics.render())
}
