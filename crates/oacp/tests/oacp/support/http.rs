use std::future::IntoFuture;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use oacp_egress::header::{HeaderMap, HeaderName};
use oacp_egress::{Egress, Method};
use sse_stream::{Sse, SseStream};

use super::{PATIENCE, Value, json};

/// A client of one base address.
#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
    base: String,
    headers: HeaderMap,
}

/// A request, which is sent when awaited.
#[must_use]
pub struct Call(reqwest::RequestBuilder);

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Bytes,
}

impl Http {
    pub fn new(base: &str) -> Self {
        let client = Egress::default().unguarded_for(&base.parse().unwrap()).unwrap();
        Self { client, base: base.into(), headers: HeaderMap::new() }
    }

    /// Sends this header with every request.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(HeaderName::try_from(name).unwrap(), value.parse().unwrap());
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn request(&self, method: &str, path: &str) -> Call {
        let request = self.client.request(method.parse::<Method>().unwrap(), format!("{}{path}", self.base));
        Call(request.headers(self.headers.clone()).timeout(2 * PATIENCE))
    }

    pub fn get(&self, path: &str) -> Call {
        self.request("GET", path)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.request("DELETE", path)
    }

    pub fn post(&self, path: &str, body: Value) -> Call {
        self.request("POST", path).json(body)
    }

    /// A JSON-RPC call with no `A2A-Version`.
    pub fn rpc(&self, path: &str, method: &str, params: Value) -> Call {
        self.post(path, json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    /// Every item of a list, through all its pages.
    pub async fn all(&self, path: &str, query: &[(&str, &str)]) -> Value {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let paging: Vec<_> = cursor.iter().map(|cursor| ("cursor", cursor.as_str())).collect();
            let mut page = self.get(path).query(query).query(&paging).await.is(200);
            items.append(page["items"].as_array_mut().unwrap());
            cursor = page["nextCursor"].as_str().map(String::from);
            if cursor.is_none() {
                return items.into();
            }
        }
    }
}

impl Call {
    /// Sets a header, in place of an earlier value.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.headers([(HeaderName::try_from(name).unwrap(), value.parse().unwrap())].into_iter().collect()))
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn query(self, pairs: &[(&str, &str)]) -> Self {
        Self(self.0.query(pairs))
    }

    pub fn json(self, body: Value) -> Self {
        self.body(body.to_string())
    }

    /// A body exactly as given, labelled as JSON.
    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self(self.0.body(body)).header("content-type", "application/json")
    }

    /// Opens a stream of server-sent events.
    pub async fn events(self) -> Events {
        let response = self.0.send().await.unwrap();
        let kind = response.headers().get("content-type");
        if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            panic!("not a stream: {} {}", response.status(), response.text().await.unwrap());
        }
        Events(SseStream::from_bytes_stream(response.bytes_stream()).boxed())
    }

    /// The reply, or None if the connection failed.
    pub async fn attempt(self) -> Option<Reply> {
        self.send().await.ok()
    }

    async fn send(self) -> reqwest::Result<Reply> {
        let response = self.0.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Reply { status, headers, bytes: response.bytes().await? })
    }
}

impl IntoFuture for Call {
    type Output = Reply;
    type IntoFuture = BoxFuture<'static, Reply>;

    fn into_future(self) -> Self::IntoFuture {
        self.send().map(Result::unwrap).boxed()
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    /// The body, once the status is as expected.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json()
    }

    /// A header's value, or "".
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub struct Events(BoxStream<'static, Result<Sse, sse_stream::Error>>);

/// `id` and `name` are "" if the event has none.
#[derive(Debug, PartialEq)]
pub struct Event {
    pub id: String,
    pub name: String,
    pub data: Value,
}

impl Events {
    /// The next event that has data, or None once the stream has ended.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = tokio::time::timeout(PATIENCE, self.0.next()).await.expect("an event in time")?.ok()?;
            if let Some(data) = event.data.filter(|data| !data.is_empty()) {
                let (id, name) = (event.id.unwrap_or_default(), event.event.unwrap_or_default());
                return Some(Event { id, name, data: serde_json::from_str(&data).unwrap() });
            }
        }
    }

    /// Skips to the first event that is wanted.
    pub async fn find(&mut self, wanted: impl Fn(&Event) -> bool) -> Event {
        loop {
            let event = self.next().await.expect("the stream ended first");
            if wanted(&event) {
                return event;
            }
        }
    }

    /// The data of all events up to the stream's end.
    pub async fn rest(mut self) -> Vec<Value> {
        let mut all = Vec::new();
        while let Some(event) = self.next().await {
            all.push(event.data);
        }
        all
    }
}
