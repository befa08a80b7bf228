use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::LAST_MODIFIED;
use axum::response::Response;
use oacp_gateway::{Gateway, Served};

use crate::http::error::ApiError;
use crate::http::output::{Body, cacheable};

pub(super) async fn catalog(State(gateway): State<Gateway>, headers: HeaderMap) -> Response {
    serve(gateway.publication().catalog(), &headers)
}

pub(super) async fn default_agent(State(gateway): State<Gateway>, headers: HeaderMap) -> Response {
    let publication = gateway.publication();
    serve(publication.settings.default_agent.as_deref().and_then(|alias| publication.card(alias)), &headers)
}

/// A closed gate and an unknown alias look the same.
pub(super) fn serve(card: Option<&Served>, headers: &HeaderMap) -> Response {
    let Some(card) = card else { return ApiError::not_found("agent").into_a2a() };
    let modified = [(LAST_MODIFIED, httpdate::fmt_http_date(card.modified))];
    cacheable(headers, &card.etag, "public, max-age=60", (modified, Body(card.body.clone())))
}
