//! Reading requests, within bounds, and with errors that name the cause.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use futures_util::StreamExt;
use oacp_protocol::json::Value;
use oacp_protocol::text::excerpt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;

use super::error::{ApiError, Result};

pub const SMALL: usize = 64 << 10;
pub const LARGE: usize = 16 << 20;
/// A body gets this long to start, and then must keep up [`SLOWEST_RATE`] bytes a second.
const PATIENCE: Duration = Duration::from_secs(20);
const SLOWEST_RATE: usize = 16 << 10;

/// What all large bodies that are still arriving may hold together.
static ARRIVING_BYTES: Semaphore = Semaphore::const_new(512 << 20);

pub async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>> {
    let too_large = || ApiError::too_large(format!("the request is larger than {} KiB", limit >> 10));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes, mut held, started) = (body.into_data_stream(), Vec::new(), Vec::new(), Instant::now());
    loop {
        let deadline = started + PATIENCE + Duration::from_secs((bytes.len() / SLOWEST_RATE) as u64);
        let chunk = timeout_at(deadline, chunks.next()).await;
        let chunk =
            chunk.map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "TIMEOUT", "the request came too slowly"))?;
        let Some(chunk) = chunk.transpose().map_err(|_| ApiError::invalid("the request was cut off"))? else {
            return Ok(bytes);
        };
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        if bytes.len() + chunk.len() > SMALL {
            let room = ARRIVING_BYTES.try_acquire_many(chunk.len() as u32);
            held.push(
                room.map_err(|_| ApiError::unavailable("too many large requests are arriving; try again shortly"))?,
            );
        }
        bytes.extend_from_slice(&chunk);
    }
}

/// A JSON object as the body. No body counts as an empty object.
pub struct Json<T, const LIMIT: usize = SMALL>(pub T);

impl<T: DeserializeOwned, S: Sync, const LIMIT: usize> FromRequest<S> for Json<T, LIMIT> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let body = read_body(request.into_body(), LIMIT).await?;
        let bad =
            |error: serde_json::Error| ApiError::invalid(format!("bad body: {}", excerpt(&error.to_string(), 300)));
        let text = if body.is_empty() { "{}" } else { Value::parse(&body).map_err(bad)?.source() };
        if !text.starts_with('{') {
            return Err(ApiError::invalid("the body must be a JSON object"));
        }
        serde_json::from_str(text).map(Self).map_err(bad)
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let explain = |text: String| {
            ApiError::invalid(format!(
                "bad query: {}",
                excerpt(text.split_once(": ").map_or(&text, |(_, why)| why), 300)
            ))
        };
        // Forms and URL templates send the parameters that they have no value for.
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let is_blank = |pair: &&str| pair.split_once('=').is_some_and(|(_, value)| value.is_empty());
        let filled = pairs.clone().any(|pair| is_blank(&pair)).then(|| {
            format!("/?{}", pairs.filter(|pair| !is_blank(pair)).collect::<Vec<_>>().join("&")).parse::<Uri>().ok()
        });
        axum::extract::Query::try_from_uri(filled.flatten().as_ref().unwrap_or(&parts.uri))
            .map(|query| Self(query.0))
            .map_err(|error| explain(error.body_text()))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// A path's parameters. One that cannot be read names nothing.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        axum::extract::Path::from_request_parts(parts, state)
            .await
            .map(|path| Self(path.0))
            .map_err(|_| ApiError::not_found("id"))
    }
}

pub fn limit(asked: Option<usize>, default: usize, max: usize) -> Result<usize> {
    Some(asked.unwrap_or(default))
        .filter(|limit| (1..=max).contains(limit))
        .ok_or_else(|| ApiError::invalid(format!("limit must be from 1 to {max}")))
}

/// An empty parameter, as a form sends it, is an absent one.
pub fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

pub fn parsed<T: std::str::FromStr>(name: &str, text: Option<String>, wanted: &str) -> Result<Option<T>> {
    given(text).map(|text| text.parse().map_err(|_| ApiError::invalid(format!("{name} must be {wanted}")))).transpose()
}

pub fn cursor<T: std::str::FromStr>(text: Option<String>) -> Result<Option<T>> {
    parsed("cursor", text, "the nextCursor of an earlier page")
}

pub fn search_text(text: Option<String>) -> Result<Option<String>> {
    match given(text) {
        Some(text) if text.chars().count() > 200 => Err(ApiError::invalid("q must be at most 200 characters")),
        text => Ok(text),
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}
