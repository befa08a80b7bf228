//! What happens to every request before its route: who it is from, whether a web page sent it, and whether there is room.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{FromRequestParts, Request};
use axum::http::header::{CACHE_CONTROL, FORWARDED, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method};
use axum::response::Response;
use hyper::body::Incoming;
use ipnet::IpNet;
use oacp_egress::is_loopback_host;
use oacp_protocol::text::excerpt;
use tokio::sync::Semaphore;
use tower::ServiceExt;

use super::a2a::cors;
use super::connection::{Account, Connection};
use super::error::{ApiError, Result};
use super::input::header;
use crate::server::App;

/// Requests that have not been answered yet. An open stream is not one.
const MAX_UNANSWERED: usize = 4096;
const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
/// The first segments of paths that metrics tell apart. Any other is the UI's.
const SURFACES: [&str; 9] = ["v1", "a2a", "api", ".well-known", "pair", "mcp", "metrics", "healthz", "readyz"];

/// Who sent a request.
#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    /// The person whom a trusted proxy names.
    pub user: Option<String>,
    pub request_id: HeaderValue,
    pub connection: Arc<Connection>,
    /// Outside local mode a socket's owner may be a proxy or a tunnel, and says nothing of the sender.
    is_local_mode: bool,
}

impl Visitor {
    pub fn name(&self) -> String {
        self.user.clone().unwrap_or_else(|| "operator".into())
    }

    /// In local mode, the sender's account on this machine, if the system can say.
    pub fn account(&self) -> Option<Account> {
        self.is_local_mode.then(|| self.connection.account()).flatten()
    }

    pub fn is_own_account(&self) -> bool {
        self.account() == Some(Account::own())
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| ApiError::forbidden("the request did not come through a listener"))
    }
}

pub struct Front {
    router: Router,
    local: bool,
    /// Our own origin, for when a proxy rewrites `Host`.
    public_origin: Option<String>,
    trusted_proxies: Vec<IpNet>,
    user_header: Option<HeaderName>,
    room: Semaphore,
}

impl Front {
    pub fn plain(local: bool, router: Router) -> Self {
        Self {
            router,
            local,
            public_origin: None,
            trusted_proxies: Vec::new(),
            user_header: None,
            room: Semaphore::new(MAX_UNANSWERED),
        }
    }

    pub fn second(app: &App, router: Router) -> Self {
        Self { trusted_proxies: app.flags.access.trusted_proxy.clone(), ..Self::plain(false, router) }
    }

    pub fn main(app: &App, router: Router) -> Self {
        let access = &app.flags.access;
        let public_origin = access.public_url.as_ref().map(|url| url.origin().ascii_serialization());
        Self {
            local: app.exposure.local,
            public_origin,
            user_header: access.user_header.clone(),
            ..Self::second(app, router)
        }
    }

    pub async fn answer(&self, connection: &Arc<Connection>, mut request: Request<Incoming>) -> Response {
        let (started, visitor) = (Instant::now(), self.visitor(connection, request.headers()));
        let (method, uri, request_id, address) =
            (request.method().clone(), request.uri().clone(), visitor.request_id.clone(), visitor.address);
        let surface = SURFACES.into_iter().find(|name| uri.path().split('/').nth(1) == Some(name)).unwrap_or("ui");
        let is_for_any_page = !self.local && cors::covers(&method, uri.path());
        let mut response = match (self.check(&request), self.room.try_acquire()) {
            (Err(refusal), _) => refusal.at(uri.path()),
            _ if is_for_any_page && method == Method::OPTIONS => cors::preflight(request.headers()),
            (_, Err(_)) if surface != "healthz" => {
                ApiError::unavailable("the server is overloaded; try again shortly").at(uri.path())
            }
            (Ok(()), _place) => {
                request.extensions_mut().insert(visitor);
                self.router.clone().oneshot(request).await.unwrap_or_else(|never| match never {})
            }
        };
        let (status, elapsed) = (response.status().as_u16(), started.elapsed());
        let class = ["1xx", "2xx", "3xx", "4xx", "5xx"][usize::from(status / 100).clamp(1, 5) - 1];
        metrics::histogram!("oacp_http_seconds", "surface" => surface, "status" => class).record(elapsed);
        let id = request_id.to_str().unwrap_or_default();
        // Refusals for load come in floods, and are counted above.
        if status >= 500 && status != 503 {
            tracing::error!(request_id = id, %method, path = uri.path(), status, %address, "request failed");
        } else {
            tracing::debug!(request_id = id, %method, path = uri.path(), status, %address, ms = elapsed.as_millis() as u64, "request");
        }
        let headers = response.headers_mut();
        headers.insert(REQUEST_ID, request_id);
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if is_for_any_page {
            cors::allow(headers);
        }
        if surface == "api" {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        }
        response
    }

    fn is_trusted(&self, address: &IpAddr) -> bool {
        self.trusted_proxies.iter().any(|range| range.contains(address))
    }

    fn visitor(&self, connection: &Arc<Connection>, headers: &HeaderMap) -> Visitor {
        let is_plain = |id: &&HeaderValue| {
            (1..=64).contains(&id.len())
                && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
        };
        let fresh = || HeaderValue::from(rand::random::<u64>());
        let request_id = headers.get(REQUEST_ID).filter(is_plain).cloned().unwrap_or_else(fresh);
        let peer = connection.peer.ip();
        let direct = Visitor {
            address: peer,
            user: None,
            request_id,
            connection: connection.clone(),
            is_local_mode: self.local,
        };
        if !self.is_trusted(&peer) {
            return direct;
        }
        // Each proxy appends its peer, so only the entries up to the first stranger from the right are true.
        let hops = headers
            .get_all(FORWARDED_FOR)
            .iter()
            .rev()
            .flat_map(|value| value.to_str().unwrap_or_default().rsplit(','));
        let mut address = peer;
        // Some proxies write the port too.
        let read = |hop: &str| hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|hop| hop.ip())).ok();
        for hop in hops.map(str::trim).map_while(read) {
            address = hop.to_canonical();
            if !self.is_trusted(&address) {
                break;
            }
        }
        let user = self.user_header.as_ref().and_then(|name| headers.get_all(name).iter().next_back());
        let user =
            user.map(|name| excerpt(&String::from_utf8_lossy(name.as_bytes()), 200)).filter(|name| !name.is_empty());
        Visitor { address, user, ..direct }
    }

    fn check<B>(&self, request: &Request<B>) -> Result<()> {
        let headers = request.headers();
        let host = headers.get(HOST).and_then(|host| host.to_str().ok());
        if self.local
            && !host.and_then(|host| host.parse::<Authority>().ok()).is_some_and(|host| is_loopback_host(host.host()))
        {
            return Err(ApiError::forbidden(
                "in local mode the Host must be localhost or a loopback address; to serve another name, set --public-url",
            ));
        }
        if self.local && (headers.contains_key(FORWARDED_FOR) || headers.contains_key(FORWARDED)) {
            return Err(ApiError::forbidden(
                "local mode takes no requests through a proxy; set --public-url and --trusted-proxy, or --strict",
            ));
        }
        let is_ours = |origin: &str| {
            self.public_origin.as_deref() == Some(origin)
                || origin
                    .split_once("://")
                    .zip(host)
                    .is_some_and(|((_, authority), host)| authority.eq_ignore_ascii_case(host))
        };
        let is_foreign = || {
            header(headers, "sec-fetch-site") == Some("cross-site")
                || headers.get(ORIGIN).is_some_and(|origin| !origin.to_str().is_ok_and(is_ours))
        };
        if !request.method().is_safe() && is_foreign() {
            return Err(ApiError::forbidden(
                "a page from another origin cannot change anything here; behind a proxy, set --public-url",
            ));
        }
        Ok(())
    }
}
