//! The operator's API, under `/api/panel`.

mod agents;
mod approvals;
mod broadcasts;
pub mod connection;
mod deployment;
mod events;
mod files;
mod key;
mod markdown;
mod published;
pub mod sign_in;
mod sources;
mod tasks;
mod transcript;

use utoipa_axum::routes;

use super::{Routes, audit};

pub fn routes() -> Routes {
    Routes::new()
        .merge(agents::routes())
        .merge(approvals::routes())
        .merge(broadcasts::routes())
        .merge(deployment::routes())
        .merge(published::routes())
        .merge(sources::routes())
        .merge(tasks::routes())
        .routes(routes!(audit::list))
        .routes(routes!(connection::set_connection))
        .routes(routes!(events::events))
        .routes(routes!(files::download))
        .routes(routes!(files::answer_file))
        .routes(routes!(key::key))
        .routes(routes!(sign_in::new_ticket))
        .routes(routes!(transcript::transcript))
}
