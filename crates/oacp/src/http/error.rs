//! The one place where the services' errors become HTTP.

use std::time::Duration;

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use oacp_agents::FleetError;
use oacp_client::CardError;
use oacp_protocol::json::object;

use super::output::Body;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

/// Answers in the panel's shape. [`AdpError`] is the same error in the registry's.
#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    code: &'static str,
    message: String,
    problems: Vec<String>,
    retry_after: Option<Duration>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), problems: Vec::new(), retry_after: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "BAD_REQUEST", message)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "NOT_FOUND", format!("no such {what}"))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "CONFLICT", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "FORBIDDEN", message)
    }

    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "PAYLOAD_TOO_LARGE", message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE", message).retry_after(Duration::from_secs(1))
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// The response in the shape that callers of this path expect.
    pub fn at(self, path: &str) -> Response {
        match path.split('/').nth(1) {
            Some("v1" | ".well-known") => AdpError(self).into_response(),
            Some("a2a") => self.into_a2a(),
            _ => self.into_response(),
        }
    }

    /// As a `google.rpc.Status`, for what is refused before A2A's own errors apply.
    pub fn into_a2a(self) -> Response {
        let name = match self.status.as_u16() {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            413 | 429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        let error = object().field("code", &self.status.as_u16()).field("status", name).field("message", &self.message);
        self.respond(object().field("error", &error.build()).into_string())
    }

    pub fn respond(&self, body: String) -> Response {
        let mut response = (self.status, Body(body)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"oacp\""));
        }
        response.headers_mut().extend(self.retry_after.map(|wait| (RETRY_AFTER, whole_seconds(wait).into())));
        response
    }
}

pub fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs_f64().ceil() as u64
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.respond(object().field("detail", &self.message).field("code", self.code).into_string())
    }
}

pub struct AdpError(ApiError);

impl<E: Into<ApiError>> From<E> for AdpError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for AdpError {
    fn into_response(self) -> Response {
        let Self(mut error) = self;
        if matches!(error.code, "BAD_REQUEST" | "BAD_URL") {
            error.status = StatusCode::BAD_REQUEST;
        }
        let detail = (!error.problems.is_empty()).then(|| object().field("problems", &error.problems).build());
        error.respond(
            object().field("code", error.code).field("message", &error.message).some("detail", detail).into_string(),
        )
    }
}

impl From<oacp_store::Error> for ApiError {
    fn from(error: oacp_store::Error) -> Self {
        use oacp_store::Error;
        match error {
            Error::WrongKey | Error::Refused(_) => Self::conflict(error.to_string()),
            Error::Conflict | Error::Busy | Error::Overloaded => {
                Self::unavailable("the server is busy; try again shortly")
            }
            // What the database said is for the log alone.
            Error::Unavailable(_) => {
                tracing::warn!(%error, "a request failed");
                Self::unavailable("the database is unavailable or full; try again shortly, and see the server's log")
            }
            Error::Corrupt(_) => {
                tracing::error!(%error, "a request failed");
                Self::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "INTERNAL",
                    "a stored record cannot be read; see the server's log",
                )
            }
        }
    }
}

impl From<oacp_registry::Error> for ApiError {
    fn from(error: oacp_registry::Error) -> Self {
        use oacp_registry::Error;
        let message = error.to_string();
        let unusable = |code| Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, &message);
        match error {
            Error::BadUrl(_) => unusable("BAD_URL"),
            Error::Invalid(_) => Self::invalid(message),
            Error::Card(CardError::Invalid(problems)) => Self { problems: problems.0, ..unusable("NOT_AN_AGENT_CARD") },
            Error::Card(CardError::Transport(oacp_egress::Error::Tls(_))) => unusable("TLS_INVALID"),
            Error::Card(CardError::Transport(oacp_egress::Error::TooLarge(_))) => unusable("CARD_TOO_LARGE"),
            Error::Card(_) | Error::NothingThere { unreachable: true, .. } => unusable("CARD_UNREACHABLE"),
            Error::NothingThere { .. } => unusable("NOT_AN_AGENT_CARD"),
            Error::NotFound(what) => Self::not_found(what),
            Error::WrongToken => Self::unauthorized(message),
            Error::Limited { retry_after, .. } => {
                Self { retry_after, ..Self::new(StatusCode::TOO_MANY_REQUESTS, "RATE_LIMITED", message) }
            }
            Error::IdCollision => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "ID_COLLISION", message),
            Error::Conflict(_) => Self::conflict(message),
            Error::Store(error) => error.into(),
        }
    }
}

impl From<oacp_ledger::Error> for ApiError {
    fn from(error: oacp_ledger::Error) -> Self {
        use oacp_ledger::Error;
        match error {
            Error::NotFound(what) => Self::not_found(what),
            Error::Conflict(why) => Self::conflict(why),
            Error::Invalid(why) => Self::invalid(why),
            Error::TooLarge(why) => Self::too_large(why),
            Error::Busy | Error::LeaseLost => Self::unavailable(error.to_string()),
            Error::Store(error) => error.into(),
        }
    }
}

impl From<FleetError> for ApiError {
    fn from(error: FleetError) -> Self {
        match error {
            FleetError::NoMatch(why) => Self::new(StatusCode::NOT_FOUND, "NOT_FOUND", why),
            FleetError::Ambiguous(why) => Self::conflict(why),
            FleetError::Registry(error) => error.into(),
        }
    }
}

pub async fn no_route(uri: Uri) -> Response {
    ApiError::not_found("route").at(uri.path())
}

pub async fn wrong_method(uri: Uri) -> Response {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "METHOD_NOT_ALLOWED", "this route does not take that method")
        .at(uri.path())
}
