//! A server that answers as told and remembers what it was asked, and a caller to point at it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, Method, Response, Uri};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use oacp_client::{Answer, CallError, Client, Endpoint, Login, Target, Trace};
use oacp_egress::{Egress, Policy};
use oacp_protocol::{Binding, Event, Message, Part, Quirk, Role, SendRequest, State, Style};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

pub const REST_V1: Style = Style { binding: Binding::HttpJson, ..Style::V1 };
pub const REST_V03: Style = Style { binding: Binding::HttpJson, ..Style::V03 };

#[derive(Clone, Debug)]
pub struct Asked {
    /// The verb, path and query.
    pub line: String,
    headers: HeaderMap,
    pub body: String,
}

impl Asked {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    stays_open: bool,
}

impl Reply {
    pub fn new(media_type: &str, body: impl ToString) -> Self {
        let headers = vec![("content-type", media_type.to_owned())];
        Self { status: 200, headers, body: body.to_string().into(), stays_open: false }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn left_open(self) -> Self {
        Self { stays_open: true, ..self }
    }

    fn into_response(self) -> Response<Body> {
        let rest = stream::pending().take(self.stays_open.into());
        let body = Body::from_stream(stream::iter([Ok::<_, Infallible>(self.body)]).chain(rest));
        let head = Response::builder().status(self.status);
        self.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value)).body(body).unwrap()
    }
}

pub fn plain(body: impl ToString) -> Reply {
    Reply::new("application/json", body)
}

pub fn sse(events: &[Value]) -> Reply {
    Reply::new("text/event-stream", events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

pub fn html() -> Reply {
    Reply::new("text/html", "<html>\n<h1>Oops</h1>")
}

pub fn result(result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "result": result})
}

pub fn error(code: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "No"}})
}

/// A 1.0 answer whose task is in `state`.
pub fn task(state: State) -> Value {
    result(json!({"task": {"id": "t", "status": {"state": state.wire_name()}}}))
}

pub fn done() -> Reply {
    plain(task(State::Completed))
}

pub fn card(endpoint: &str) -> Value {
    json!({"name": "Almanac", "supportedInterfaces": [{"url": endpoint}]})
}

pub struct Mock {
    pub url: Url,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    /// `reply` gets each request's number and path.
    pub async fn new(reply: impl Fn(usize, &str) -> Reply + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let (asked, reply) = (Arc::new(Mutex::new(Vec::new())), Arc::new(reply));
        let log = asked.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let mut log = log.lock();
            log.push(Asked { line: format!("{method} {uri}"), headers, body });
            reply(log.len() - 1, uri.path()).into_response()
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, asked }
    }

    /// Gives these replies in turn, and then the last for ever.
    pub async fn script<const N: usize>(replies: [Reply; N]) -> Self {
        Self::new(move |number, _| replies[number.min(N - 1)].clone()).await
    }

    pub fn at(&self, path: &str) -> Url {
        self.url.join(path).unwrap()
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().clone()
    }

    /// One thing about each request so far.
    pub fn each<T>(&self, pick: impl Fn(&Asked) -> T) -> Vec<T> {
        self.asked().iter().map(pick).collect()
    }

    pub fn methods(&self) -> Vec<Value> {
        self.each(|asked| asked.json()["method"].clone())
    }

    pub fn caller(&self, style: Style) -> Caller {
        Caller::new(Endpoint::plain(self.url.clone(), style))
    }

    pub fn streaming_caller(&self, style: Style) -> Caller {
        Caller::new(Endpoint { streaming: true, ..Endpoint::plain(self.url.clone(), style) })
    }

    pub fn login(&self, auth: Value) -> Login {
        Login::new(self.url.origin(), serde_json::from_value(auth).unwrap(), Policy::relaxed())
    }
}

/// Every name under `.test` is this machine, and no other resolves.
pub fn client() -> Client {
    Client::new(Egress::default().with_lookup(Arc::new(|name| {
        Box::pin(async move { Ok(Vec::from_iter(name.ends_with(".test").then_some([127, 0, 0, 1].into()))) })
    })))
}

/// A loopback address where nothing listens, for as long as the socket is kept.
pub fn empty_port() -> (Url, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()).parse().unwrap(), socket)
}

pub struct Caller {
    pub client: Client,
    pub target: Target,
    pub request: SendRequest,
    pub trace: Trace,
}

impl Caller {
    pub fn new(endpoint: Endpoint) -> Self {
        let request = SendRequest { message: Message::new(Role::User, vec![Part::text("Hi")]), ..Default::default() };
        Self { client: client(), target: Target::new(endpoint, Policy::relaxed()), request, trace: Trace::default() }
    }

    pub fn with_login(mut self, login: Login) -> Self {
        self.target.login = Some(login);
        self
    }

    pub async fn open(&mut self) -> Result<(Event, Answer), CallError> {
        self.client.send(&mut self.target, &self.request, &mut self.trace).await
    }

    /// Sends the message, and gives the state in each event of the answer.
    pub async fn send(&mut self) -> Result<Vec<State>, CallError> {
        let (first, mut rest) = self.open().await?;
        let mut states = Vec::from_iter(first.state());
        while let Some(event) = rest.next(&mut self.trace).await {
            states.extend(event?.state());
        }
        Ok(states)
    }

    pub async fn get(&mut self, id: &str) -> Result<Event, CallError> {
        self.client.get(&self.target, id, &mut self.trace).await
    }

    pub async fn cancel(&mut self, id: &str) -> Result<Event, CallError> {
        self.client.cancel(&self.target, id, &mut self.trace).await
    }

    /// The first event of a subscription.
    pub async fn subscribe(&mut self, id: &str) -> Result<Event, CallError> {
        self.client.subscribe(&self.target, id, &mut self.trace).await?.next(&mut self.trace).await.unwrap()
    }

    pub fn found(&self, quirk: Quirk) -> bool {
        self.trace.findings.has(quirk)
    }
}
