//! The routes. A handler extracts its input, calls a service, and shapes the answer.

pub mod a2a;
mod adp;
mod ai_catalog;
pub mod audit;
mod connection;
mod error;
mod front;
mod health;
mod input;
pub mod mcp;
mod openapi;
mod output;
mod panel;
mod parameters;
pub mod proof;
pub mod schemas;
pub mod shapes;
#[cfg(target_os = "linux")]
mod socket_owner;
mod tokens;
mod ui;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{any, get};
pub use connection::{Account, Connection};
pub use front::Front;
use tokens::Door;
pub use tokens::Tokens;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::server::App;

type Shared = axum::extract::State<Arc<App>>;
type Routes = OpenApiRouter<Arc<App>>;

const PANEL: &str = "/api/panel";

/// Everything that the main listener serves.
pub fn main_routes(app: &Arc<App>) -> Router {
    let behind = |door: Door, routes: Routes| match app.tokens.is_guarded(door) {
        true => routes.route_layer(from_fn_with_state((app.clone(), door), tokens::require)),
        false => routes,
    };
    let panel = parameters::only_described(PANEL, panel::routes());
    let panel = panel.route_layer(from_fn_with_state(app.clone(), audit::record_changes));
    let (router, description) = Routes::new()
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
        .routes(routes!(adp::registry_card))
        .routes(routes!(panel::sign_in::sign_in))
        .routes(routes!(proof::proof))
        .merge(behind(Door::Registry, adp::routes().routes(routes!(ai_catalog::ai_catalog))))
        .merge(behind(Door::Panel, Routes::new().nest(PANEL, panel).route("/api/panel/{*rest}", any(error::no_route))))
        .merge(behind(Door::Metrics, Routes::new().routes(routes!(health::metrics))))
        .merge(behind(Door::Mcp, Routes::new().route_service("/mcp", mcp::service(app.clone()))))
        .split_for_parts();
    let description = openapi::finish(description);
    router
        .route("/api/openapi.json", get(async move || output::Body(description)))
        .with_state(app.clone())
        .merge(a2a::routes(app.gateway.clone()))
        .fallback(ui::serve)
        .method_not_allowed_fallback(error::wrong_method)
}
