//! A scripted HTTP server on loopback: an agent, a webhook, a token endpoint or a shelf of cards.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use tokio::task::JoinHandle;

use super::{Answer, Gate, Port, Value, eventually, json, wire};

pub const CARD_PATH: &str = "/.well-known/agent-card.json";

/// A request that the mock got.
#[derive(Clone, Debug)]
pub struct Seen {
    /// The JSON-RPC method, or else the HTTP method.
    pub method: String,
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub body: Value,
    /// How many requests with this method and path came before it.
    pub earlier: usize,
}

impl Seen {
    /// A header's value, or "".
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn message(&self) -> &Value {
        &self.body["params"]["message"]
    }

    /// The first text of the message, or "".
    pub fn said(&self) -> &str {
        self.message()["parts"][0]["text"].as_str().unwrap_or_default()
    }

    /// The JSON-RPC answer with this result. A bare task is wrapped, as 1.0 wants for all but a get and a cancel.
    pub(super) fn envelope(&self, result: Value) -> Value {
        let bare = result.get("status").is_some() && result.get("kind").is_none();
        let wrap = bare && !matches!(self.method.as_str(), "GetTask" | "CancelTask");
        let result = if wrap { json!({"task": result}) } else { result };
        json!({"jsonrpc": "2.0", "id": self.body["id"], "result": result})
    }
}

type Script = Arc<dyn Fn(&Seen) -> Answer + Send + Sync>;

#[derive(Default)]
struct State {
    /// By path, and under "" for every other path.
    scripts: HashMap<String, Script>,
    seen: Vec<Seen>,
}

pub struct Mock {
    pub port: Port,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

impl Mock {
    /// A server that answers 404 to everything.
    pub fn empty() -> Self {
        let (port, state) = (Port::reserve(), Arc::<Mutex<State>>::default());
        let (listener, shared) = (port.listen(), state.clone());
        let routes = axum::Router::new().fallback(move |request: Request| handle(shared.clone(), request));
        Self { port, state, server: tokio::spawn(async { axum::serve(listener, routes).await.unwrap() }) }
    }

    /// An agent named `mock`, whose endpoint `/rpc` runs the script.
    pub fn agent<A: Into<Answer>>(script: impl Fn(&Seen) -> A + Send + Sync + 'static) -> Self {
        let mock = Self::empty();
        mock.on("/rpc", script);
        mock.card(json!({}))
    }

    /// An agent that completes each task with `echo: TEXT`.
    pub fn echo() -> Self {
        Self::agent(|seen| wire::done(&format!("echo: {}", seen.said())))
    }

    /// Serves the usual card with these members changed.
    pub fn set_card(&self, members: Value) {
        self.put(CARD_PATH, wire::with(wire::card("mock", &self.at("/rpc")), members));
    }

    pub fn card(self, members: Value) -> Self {
        self.set_card(members);
        self
    }

    pub fn streaming(self) -> Self {
        self.card(json!({"capabilities": {"streaming": true}}))
    }

    /// Scripts a path, whatever the query, or with "" all paths that have no script.
    pub fn on<A: Into<Answer>>(&self, path: &str, script: impl Fn(&Seen) -> A + Send + Sync + 'static) {
        self.state.lock().unwrap().scripts.insert(path.into(), Arc::new(move |seen| script(seen).into()));
    }

    /// Serves a JSON document, and gives its URL.
    pub fn put(&self, path: &str, document: impl ToString) -> String {
        let text = document.to_string();
        self.on(path, move |_| Answer::json(&text));
        self.at(path)
    }

    /// Serves one more card, at `/NAME.json` and with these members changed, and gives its URL.
    pub fn shelve(&self, name: &str, members: Value) -> String {
        self.put(&format!("/{name}.json"), wire::with(wire::card(name, &self.at("/rpc")), members))
    }

    /// An agent whose task is `working` until the gate opens, and then completed with the text `done`.
    pub fn slow(gate: &Gate) -> Self {
        let gate = gate.clone();
        Self::agent(move |seen| match seen.method.as_str() {
            "CancelTask" => wire::task("canceled", ""),
            "GetTask" if gate.is_open() => wire::done("done"),
            _ => wire::task("working", ""),
        })
    }

    pub fn at(&self, path: &str) -> String {
        self.port.url() + path
    }

    pub fn card_url(&self) -> String {
        self.at(CARD_PATH)
    }

    /// The requests so far with this method or path, or with "" all of them.
    pub fn seen(&self, what: &str) -> Vec<Seen> {
        let wanted = |seen: &&Seen| what.is_empty() || seen.method == what || seen.path == what;
        self.state.lock().unwrap().seen.iter().filter(wanted).cloned().collect()
    }

    /// The same, once there are at least `count`.
    pub async fn wait_for(&self, what: &str, count: usize) -> Vec<Seen> {
        let probe = async || Some(self.seen(what)).filter(|seen| seen.len() >= count);
        eventually(&format!("{count} of {what}"), probe).await
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn handle(state: Arc<Mutex<State>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let text = String::from_utf8_lossy(&axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default()).into_owned();
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    let (method, path) = (body["method"].as_str().unwrap_or(head.method.as_str()).to_owned(), head.uri.to_string());
    let (seen, answer) = {
        // The script runs under the lock, so that a request shows as seen only once its answer is set up.
        let mut state = state.lock().unwrap();
        let earlier = state.seen.iter().filter(|seen| seen.method == method && seen.path == path).count();
        let seen = Seen { method, path, headers: head.headers, text, body, earlier };
        state.seen.push(seen.clone());
        let script = state.scripts.get(head.uri.path()).or(state.scripts.get(""));
        let answer = script.map_or_else(|| Answer::status(404), |script| script(&seen));
        (seen, answer)
    };
    // With no connection kept open, a dropped mock is gone at once.
    ([("connection", "close")], answer.respond(seen).await).into_response()
}
