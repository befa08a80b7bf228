//! What a mock can answer.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::{broadcast, watch};

use super::{Seen, Value, json};

pub enum Answer {
    /// A JSON-RPC result.
    Result(Value),
    /// A JSON-RPC error.
    Error(i64, &'static str),
    /// JSON-RPC results as server-sent events.
    Stream(BoxStream<'static, Value>),
    Http(Response),
    /// The answer, once the gate is open.
    After(Gate, Box<Answer>),
}

impl From<Value> for Answer {
    fn from(result: Value) -> Self {
        Self::Result(result)
    }
}

impl Answer {
    /// A stream of these events, which then ends.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::Stream(stream::iter(Vec::from_iter(events)).boxed())
    }

    pub fn http(status: u16, media_type: &str, body: impl Into<Body>) -> Self {
        let status = StatusCode::from_u16(status).unwrap();
        Self::Http((status, [("content-type", media_type)], body.into()).into_response())
    }

    /// 200, with this JSON as the whole body.
    pub fn json(body: impl ToString) -> Self {
        Self::http(200, "application/json", body.to_string())
    }

    pub fn status(status: u16) -> Self {
        Self::http(status, "text/plain", "")
    }

    pub fn header(self, name: &'static str, value: &str) -> Self {
        let Self::Http(mut response) = self else { panic!("only a plain HTTP answer takes headers") };
        response.headers_mut().insert(HeaderName::from_static(name), value.parse().unwrap());
        Self::Http(response)
    }

    pub fn after(self, gate: &Gate) -> Self {
        Self::After(gate.clone(), Box::new(self))
    }

    pub fn never() -> Self {
        Self::status(500).after(&Gate::default())
    }

    pub(super) async fn respond(self, seen: Seen) -> Response {
        let answer = match self {
            Self::Http(response) => return response,
            Self::Result(result) => Self::json(seen.envelope(result)),
            Self::Error(code, message) => Self::json(
                json!({"jsonrpc": "2.0", "id": seen.body["id"], "error": {"code": code, "message": message}}),
            ),
            Self::Stream(events) => {
                let seen = seen.clone();
                let frames =
                    events.map(move |event| Ok::<_, Infallible>(format!("data: {}\n\n", seen.envelope(event))));
                Self::http(200, "text/event-stream", Body::from_stream(frames))
            }
            Self::After(gate, answer) => {
                gate.0.subscribe().wait_for(|open| *open).await.unwrap();
                *answer
            }
        };
        Box::pin(answer.respond(seen)).await
    }
}

/// Holds answers back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub fn is_open(&self) -> bool {
        *self.0.borrow()
    }
}

/// Streams that the test feeds by hand.
#[derive(Clone)]
pub struct Feed(broadcast::Sender<Option<Value>>);

impl Feed {
    pub fn new() -> Self {
        Self(broadcast::channel(4096).0)
    }

    /// A stream of these events, and then of those that are sent.
    pub fn answer(&self, first: impl IntoIterator<Item = Value>) -> Answer {
        let later = stream::unfold(self.0.subscribe(), async |mut feed| Some((feed.recv().await.ok()??, feed)));
        Answer::Stream(stream::iter(Vec::from_iter(first)).chain(later).boxed())
    }

    pub fn send(&self, event: Value) {
        self.0.send(Some(event)).expect("an open stream");
    }

    /// Ends the streams that are open.
    pub fn end(&self) {
        drop(self.0.send(None));
    }
}
