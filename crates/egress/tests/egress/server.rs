//! A loopback server, and a resolver that answers from a script.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::{Path, RawQuery};
use axum::http::{HeaderMap, Method as Verb};
use axum::routing::any;
use axum::serve::{Listener, ListenerExt};
use oacp_egress::{Egress, Error, Method, Policy, Request, StatusCode};
use tokio::net::TcpListener;
use url::Url;

pub struct Server {
    pub port: u16,
    connections: Arc<AtomicUsize>,
}

impl Server {
    pub async fn start() -> Self {
        Self::with(Router::new()).await
    }

    pub async fn with(routes: Router) -> Self {
        Self::on(loopback().await, routes)
    }

    /// Besides `routes`, `/STATUS?LOCATION` redirects, and `/` tells the method, credential and body that it got.
    pub fn on(listener: impl Listener<Addr = std::net::SocketAddr>, routes: Router) -> Self {
        let redirect = async |Path(status): Path<u16>, RawQuery(location): RawQuery| {
            let headers = axum::response::AppendHeaders(location.map(|location| ("location", location)));
            (StatusCode::from_u16(status).unwrap(), headers)
        };
        let echo = async |method: Verb, headers: HeaderMap, body: String| {
            format!("{method} {} {body}", headers.get("x-key").map_or("-", |key| key.to_str().unwrap()))
        };
        let (port, connections) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
        let counter = connections.clone();
        let listener = listener.tap_io(move |_| _ = counter.fetch_add(1, Ordering::SeqCst));
        tokio::spawn(
            axum::serve(listener, routes.route("/{status}", any(redirect)).route("/", any(echo))).into_future(),
        );
        Self { port, connections }
    }

    pub fn url(&self, path: &str) -> Url {
        self.at("http://127.0.0.1").join(path).unwrap()
    }

    /// This server's port under another scheme or name.
    pub fn at(&self, start: &str) -> Url {
        format!("{start}:{}/", self.port).parse().unwrap()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

pub async fn loopback() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

/// Gives each look-up the next of these answers, and fails once they are used up.
pub fn resolving(answers: &[&[&str]]) -> Egress {
    let answers: Vec<Vec<_>> =
        answers.iter().map(|answer| answer.iter().map(|ip| ip.parse().unwrap()).collect()).collect();
    let asked = AtomicUsize::new(0);
    Egress::default().with_lookup(Arc::new(move |_| {
        let answer = answers.get(asked.fetch_add(1, Ordering::SeqCst)).cloned();
        Box::pin(async move { answer.ok_or(std::io::ErrorKind::NotFound.into()) })
    }))
}

pub fn opening(rules: &[&str]) -> Policy {
    Policy::default().with_hosts(&rules.iter().map(|rule| rule.parse().unwrap()).collect::<Vec<_>>())
}

pub async fn text(egress: &Egress, request: &Request, policy: &Policy) -> Result<String, Error> {
    Ok(String::from_utf8(egress.send(request, policy).await?.bytes(100).await?.into()).unwrap())
}

pub async fn get(egress: &Egress, url: Url, policy: &Policy) -> Result<String, Error> {
    text(egress, &Request::new(Method::GET, url), policy).await
}
