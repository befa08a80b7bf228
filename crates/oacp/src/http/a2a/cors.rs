//! Letting a page of any origin read published cards, which are public.

use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};

use super::{CARD_NAMES, CATALOG_PATH, split_alias};

/// Whether a request reads a card or the catalog, or is a browser's question whether it may.
pub fn covers(method: &Method, path: &str) -> bool {
    let name = split_alias(path).map_or(path.strip_prefix('/'), |(_, rest)| Some(rest));
    let is_card = name.is_some_and(|name| CARD_NAMES.contains(&name));
    matches!(*method, Method::GET | Method::HEAD | Method::OPTIONS) && (is_card || path == CATALOG_PATH)
}

pub fn preflight(request: &HeaderMap) -> Response {
    let allowed = [(ACCESS_CONTROL_ALLOW_METHODS, "GET, HEAD"), (ACCESS_CONTROL_MAX_AGE, "3600")];
    // Named, since `*` leaves out `Authorization`, which some clients send with every request.
    let headers =
        request.get(ACCESS_CONTROL_REQUEST_HEADERS).map(|asked| [(ACCESS_CONTROL_ALLOW_HEADERS, asked.clone())]);
    (StatusCode::NO_CONTENT, allowed, headers, ()).into_response()
}

pub fn allow(response: &mut HeaderMap) {
    response.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    response.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("ETag"));
}
