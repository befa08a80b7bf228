//! The routes of published agents: cards, pairing, and the two bindings over the gateway's one service.

mod cards;
pub(super) mod cors;
mod pair;
mod rest;
mod rpc;

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use oacp_gateway::{Call, Gateway, Refusal};
use oacp_ledger::Lineage;
use oacp_protocol::{Code, Dialect, Fault};

use super::error::ApiError;
use super::input::{LARGE, bearer, header, read_body};

const CARD_NAMES: [&str; 2] = [".well-known/agent-card.json", ".well-known/agent.json"];
const CATALOG_PATH: &str = "/.well-known/agents-card.json";

pub fn routes(gateway: Gateway) -> Router {
    let under_alias = async |State(gateway): State<Gateway>, request: Request| {
        let (parts, body) = request.into_parts();
        let (alias, rest) = split_alias(parts.uri.path()).unwrap_or_default();
        dispatch(&gateway, alias, rest, &parts, body).await
    };
    let at_root = CARD_NAMES
        .iter()
        .fold(Router::new(), |router, name| router.route(&format!("/{name}"), get(cards::default_agent)));
    at_root
        .route(CATALOG_PATH, get(cards::catalog))
        .route("/pair", post(pair::pair))
        .route("/a2a/{*path}", any(under_alias))
        .with_state(gateway)
}

/// The alias in a path under `/a2a`, and what follows it.
fn split_alias(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_prefix("/a2a/")?;
    Some(path.split_once('/').unwrap_or((path, "")))
}

/// Serves the default agent alone, with the root as its endpoint.
pub fn routes_at_root(gateway: Gateway) -> Router {
    Router::new().fallback(async move |request: Request| {
        let (parts, body) = request.into_parts();
        let alias = gateway.publication().settings.default_agent.clone().unwrap_or_default();
        dispatch(&gateway, &alias, parts.uri.path().trim_start_matches('/'), &parts, body).await
    })
}

async fn dispatch(gateway: &Gateway, alias: &str, path: &str, parts: &Parts, body: axum::body::Body) -> Response {
    if CARD_NAMES.contains(&path) && matches!(parts.method, Method::GET | Method::HEAD) {
        return cards::serve(gateway.publication().card(alias), &parts.headers);
    }
    let operation = match path {
        "" if parts.method == Method::POST => None,
        _ => match rest::Operation::at(&parts.method, path) {
            Some(operation) => Some(operation),
            None => {
                return ApiError::not_found(
                    "operation; the card is at .well-known/agent-card.json under the agent's URL",
                )
                .into_a2a();
            }
        },
    };
    let mut call = match gateway.admit(alias, bearer(&parts.headers)).await {
        Ok(call) => call,
        Err(refusal) => return refused(refusal, |_| StatusCode::BAD_REQUEST.into_response()),
    };
    call.lineage = Lineage::from_headers(header(&parts.headers, "traceparent"), header(&parts.headers, "tracestate"));
    let exchange = match read_body(body, LARGE).await {
        Ok(body) => Exchange { gateway, call, parts, body },
        Err(error) => return error.into_a2a(),
    };
    match operation {
        None => rpc::answer(exchange).await,
        Some(operation) => rest::answer(exchange, operation).await,
    }
}

/// A request that has passed the checks that both bindings share.
struct Exchange<'a> {
    gateway: &'a Gateway,
    call: Call,
    parts: &'a Parts,
    body: Vec<u8>,
}

impl Exchange<'_> {
    fn query(&self) -> url::form_urlencoded::Parse<'_> {
        url::form_urlencoded::parse(self.parts.uri.query().unwrap_or_default().as_bytes())
    }

    fn asked_version(&self) -> Option<String> {
        let in_query = || {
            self.query()
                .find(|(name, _)| name.eq_ignore_ascii_case("a2a-version"))
                .map(|(_, version)| version.into_owned())
        };
        let in_header =
            self.parts.headers.get("a2a-version").map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        in_header.or_else(in_query).filter(|version| !version.trim().is_empty())
    }

    /// The dialect that the caller asks for, if the binding has it and it is turned on. No version means 0.3.
    fn dialect(&self, of_binding: &[Dialect]) -> Result<Dialect, Fault> {
        let (asked, publication) = (self.asked_version(), self.gateway.publication());
        let offered = || of_binding.iter().filter(|dialect| publication.settings.dialects.contains(dialect));
        let dialect = asked.as_deref().map_or(Some(Dialect::V03), Dialect::from_version);
        dialect.filter(|dialect| offered().any(|offer| offer == dialect)).ok_or_else(|| {
            let problem = if asked.is_some() {
                "this version is not supported here"
            } else {
                "no version means 0.3, which is not supported here"
            };
            let advice = offered().next().map(|offer| format!("; send the header A2A-Version: {}", offer.version()));
            Fault::new(Code::VERSION, format!("{problem}{}", advice.unwrap_or_default()))
        })
    }
}

/// A refusal in HTTP's terms, unless it is one of A2A's own errors, which each binding words itself.
fn refused(refusal: Refusal, word: impl FnOnce(&Fault) -> Response) -> Response {
    let message = refusal.to_string();
    let error = match refusal {
        Refusal::Fault(fault) => return word(&fault),
        Refusal::Unauthenticated => ApiError::unauthorized(message),
        Refusal::NoSuchAgent => ApiError::not_found("agent"),
        Refusal::Forbidden => ApiError::forbidden(message),
        Refusal::QueueFull => {
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "RATE_LIMITED", message).retry_after(Duration::from_secs(1))
        }
        Refusal::Unavailable => ApiError::unavailable(message),
    };
    error.into_a2a()
}
