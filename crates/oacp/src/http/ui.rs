//! The web UI's files.

use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;

use super::error::no_route;
use super::output::cacheable;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// A program that asks for a path under one of these must get a 404, never a page.
const NOT_PAGES: [&str; 9] = ["api", "v1", "a2a", "assets", "mcp", "pair", "metrics", "healthz", "readyz"];

#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Files;

pub async fn serve(method: Method, uri: Uri, headers: HeaderMap) -> Response {
    let path = uri.path().trim_start_matches('/');
    let is_page = !path.contains('.') && !NOT_PAGES.contains(&path.split('/').next().unwrap_or_default());
    let file =
        Files::get(if is_page { "index.html" } else { path }).filter(|_| matches!(method, Method::GET | Method::HEAD));
    let Some(file) = file else { return no_route(uri).await };
    let etag = format!("\"{:x}\"", file.metadata.sha256_hash().first_chunk().copied().map_or(0, u64::from_be_bytes));
    let media_type = format!("{}; charset=utf-8", file.metadata.mimetype());
    let about =
        [(CONTENT_TYPE, media_type.as_str()), (CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "same-origin")];
    cacheable(&headers, &etag, "no-cache", (about, file.data))
}
