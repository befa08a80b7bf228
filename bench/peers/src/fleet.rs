//! Any number of agents, spread over many loopback addresses.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::Sse;
use axum::response::sse::Event;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use crate::cards::{self, WORDS};

pub const HOSTS: u64 = 251;

/// Whether a tenth of the cards never answer.
static HANGING: AtomicBool = AtomicBool::new(false);

pub fn host(agent: u64) -> Ipv4Addr {
    Ipv4Addr::new(127, 0, 1, (agent % HOSTS + 1) as u8)
}

pub fn router(port: u16) -> Router {
    Router::new()
        .route("/words", get(async || Json((0..WORDS).map(cards::word).collect::<Vec<_>>())))
        .route("/hang/{on}", post(async |Path(on): Path<bool>| HANGING.store(on, Ordering::Relaxed)))
        .route("/catalog/{count}", get(catalog))
        .route("/cards/{number}", get(card))
        .route(
            "/streaming-card",
            get(async move || Json(cards::card(0, &format!("http://127.0.0.1:{port}/stream"), true))),
        )
        .route("/instant", post(instant))
        .route("/stream", post(chunks))
        .layer(DefaultBodyLimit::disable())
        .with_state(port)
}

async fn catalog(State(port): State<u16>, Path(count): Path<u64>) -> Json<Value> {
    let entry = |number| json!({"type": "application/a2a-agent-card+json", "url": format!("http://{}:{port}/cards/{number}", host(number))});
    Json(json!({"specVersion": "1.0", "entries": (0..count).map(entry).collect::<Vec<_>>()}))
}

async fn card(State(port): State<u16>, Path(number): Path<u64>) -> Json<Value> {
    if number % 10 == 9 && HANGING.load(Ordering::Relaxed) {
        std::future::pending::<()>().await;
    }
    Json(cards::card(number, &format!("http://{}:{port}/instant", host(number)), false))
}

fn task(request: &Value, state: &str, artifacts: Value) -> Value {
    let id = &request["params"]["message"]["messageId"];
    json!({"task": {"id": id, "contextId": id, "status": {"state": state}, "artifacts": artifacts}})
}

fn envelope(request_id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request_id, "result": result})
}

async fn instant(Json(request): Json<Value>) -> Json<Value> {
    let artifacts = json!([{"artifactId": "answer", "parts": request["params"]["message"]["parts"]}]);
    Json(envelope(&request["id"], task(&request, "TASK_STATE_COMPLETED", artifacts)))
}

/// Streams as many words as the message says. For any other message, it works for ever.
async fn chunks(Json(request): Json<Value>) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let count = request["params"]["message"]["parts"][0]["text"].as_str().and_then(|text| text.parse::<u64>().ok());
    let chunk = |number: u64| {
        let artifact = json!({"artifactId": "answer", "parts": [{"text": cards::word(number % WORDS) + " "}]});
        json!({"artifactUpdate": {"artifact": artifact, "append": number > 0}})
    };
    let ending = async move {
        if count.is_none() {
            std::future::pending::<()>().await;
        }
        json!({"statusUpdate": {"status": {"state": "TASK_STATE_COMPLETED"}}})
    };
    let results = stream::iter([task(&request, "TASK_STATE_WORKING", json!([]))])
        .chain(stream::iter(0..count.unwrap_or(0)).map(chunk));
    Sse::new(
        results
            .chain(stream::once(ending))
            .map(move |result| Ok(Event::default().data(envelope(&request["id"], result).to_string()))),
    )
}
