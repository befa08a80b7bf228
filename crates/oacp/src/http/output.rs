//! Pieces of answers that many handlers share.

use std::convert::Infallible;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{Stream, StreamExt};
use oacp_protocol::Timestamp;
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

/// JSON that is already text.
pub struct Body<T = String>(pub T);

impl<T: Into<axum::body::Body>> IntoResponse for Body<T> {
    fn into_response(self) -> Response {
        let mut response = Response::new(self.0.into());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

/// UTC, to the second.
#[derive(Clone, Copy, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.shown().serialize(serializer)
    }
}

/// `{"items":[…],"nextCursor":…}`, from items that write themselves.
pub fn page<T>(items: &[T], next_cursor: Option<&str>, write: impl Fn(&T, &mut String)) -> Body {
    let mut out = String::with_capacity(64 + items.len() * 768);
    out.push_str("{\"items\":[");
    for (position, item) in items.iter().enumerate() {
        out.push_str(if position == 0 { "" } else { "," });
        write(item, &mut out);
    }
    out.extend(["],\"nextCursor\":", oacp_protocol::Json::of(&next_cursor).get(), "}"]);
    Body(out)
}

/// Server-sent events that a proxy passes on at once, and keeps open.
pub fn events(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let headers = [(HeaderName::from_static("x-accel-buffering"), "no")];
    (headers, Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default())).into_response()
}

/// The response, or 304 if the caller has it already.
pub fn cacheable(
    request: &HeaderMap,
    etag: &str,
    cache_control: &'static str,
    response: impl IntoResponse,
) -> Response {
    let known = request.get(IF_NONE_MATCH).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_known = known.split(',').any(|tag| tag.trim() == "*" || tag.trim().trim_start_matches("W/") == etag);
    let response = if is_known { StatusCode::NOT_MODIFIED.into_response() } else { response.into_response() };
    ([(ETAG, etag), (CACHE_CONTROL, cache_control)], response).into_response()
}
