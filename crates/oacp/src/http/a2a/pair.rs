use axum::extract::State;
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use oacp_gateway::{Gateway, PairError};
use oacp_protocol::json::object;
use oacp_store::secrets::ExposeSecret;

use crate::http::error::{ApiError, whole_seconds};
use crate::http::front::Visitor;
use crate::http::output::Body;

/// Trades a pairing code for a caller's token.
pub(super) async fn pair(State(gateway): State<Gateway>, visitor: Visitor, headers: HeaderMap) -> Response {
    if !gateway.publication().settings.enabled {
        return (StatusCode::NOT_FOUND, Body(object().field("error", "nothing is published here").into_string()))
            .into_response();
    }
    let code = headers.get("x-pairing-code").map(|code| code.as_bytes()).unwrap_or_default();
    let error = match gateway.pair(code, visitor.address).await {
        Ok(token) => {
            tracing::info!(address = %visitor.address, "a caller has paired");
            let body = object().field("paired", &true).field("token", token.expose_secret()).into_string();
            return ([(CACHE_CONTROL, "no-store")], Body(body)).into_response();
        }
        Err(error) => error,
    };
    let body = object().field("error", &error.to_string());
    match error {
        PairError::Wrong => (StatusCode::FORBIDDEN, Body(body.into_string())).into_response(),
        PairError::Locked(wait) => ApiError::new(StatusCode::TOO_MANY_REQUESTS, "RATE_LIMITED", "")
            .retry_after(wait)
            .respond(body.field("retry_after", &whole_seconds(wait)).into_string()),
        PairError::Store(error) => {
            ApiError::from(error).respond(object().field("error", "try again shortly").into_string())
        }
    }
}
