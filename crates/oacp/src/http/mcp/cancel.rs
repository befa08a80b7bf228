//! `notifications/cancelled`. With no sessions, a call is known by its token and its request id, and the notice may
//! come to another replica than the call did. So it travels on the change feed.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use oacp_protocol::{Json, Timestamp};
use oacp_store::secrets::ExposeSecret;
use oacp_store::{Document, Store};
use rmcp::RoleServer;
use rmcp::model::{CancelledNotificationParam, RequestId};
use rmcp::service::RequestContext;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::WrittenCall;
use crate::http::Shared;
use crate::http::error::Result;
use crate::http::input::{LARGE, bearer, read_body};

/// Sets apart clients that share a token, as the connections of `oacp mcp` do, which all count their ids from one.
pub const CLIENT_ID: HeaderName = HeaderName::from_static("x-oacp-client");
/// A notice stays this long for a call that has fallen behind the feed.
const KEPT_FOR: Duration = Duration::from_secs(600);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cancellation {
    call: String,
    at: Timestamp,
}

impl Document for Cancellation {
    const KIND: &'static str = "mcp-cancellation";

    fn id(&self) -> String {
        self.call.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.at + KEPT_FOR)
    }
}

/// Names a call without showing its token. The id is taken as JSON, in which `1` and `"1"` differ.
fn call_name(store: &Store, headers: &HeaderMap, id: &RequestId) -> String {
    let offered = [headers.get("x-panel-token").map(|value| value.as_bytes()), bearer(headers)];
    let tokens: BTreeSet<&[u8]> = offered.into_iter().flatten().collect();
    let client = headers.get(CLIENT_ID).map(|value| value.as_bytes());
    store.key().derive(&format!("mcp call {}", Json::of(&(tokens, client, id)).get())).expose_secret().to_owned()
}

/// Ends a request's stream with no response in it, as MCP asks for a cancelled one.
#[derive(Clone, Default)]
struct Silence(CancellationToken);

/// Takes the notices, which the MCP library accepts and drops, and keeps a call as it was written.
pub(super) async fn take_notices(State(app): Shared, request: Request, next: Next) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let body = read_body(body, LARGE).await?;
    let cancelled = cancelled_id(&body).map(|id| call_name(&app.store, &parts.headers, &id));
    let silence = Silence::default();
    parts.extensions.insert(silence.clone());
    parts.extensions.insert(WrittenCall::read(&body));
    let answering = next.run(Request::from_parts(parts, body.into()));
    let Some(response) = silence.0.run_until_cancelled(answering).await else {
        return Ok([(CONTENT_TYPE, "text/event-stream")].into_response());
    };
    if let Some(call) = cancelled.filter(|_| response.status() == StatusCode::ACCEPTED) {
        app.store.put(Cancellation { call, at: Timestamp::now() }).await?;
    }
    if response.status() != StatusCode::OK {
        return Ok(response);
    }
    Ok(response.map(|body| Body::from_stream(body.into_data_stream().take_until(silence.0.cancelled_owned()))))
}

fn cancelled_id(body: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Notice {
        method: String,
        params: CancelledNotificationParam,
    }
    let notice: Notice = serde_json::from_slice(body).ok()?;
    notice.params.request_id.filter(|_| notice.method == "notifications/cancelled")
}

/// Runs a call's work, unless its client cancels it or hangs up first.
pub(super) async fn unless_cancelled<T>(
    store: &Store,
    context: &RequestContext<RoleServer>,
    work: impl Future<Output = T>,
) -> Result<T, String> {
    let parts = context.extensions.get::<Parts>().ok_or("the call did not come over HTTP")?;
    let silence = parts.extensions.get::<Silence>().cloned().unwrap_or_default();
    let call = call_name(store, &parts.headers, &context.id);
    let began = Timestamp::now();
    // Clients use their ids again, so a notice from before the call is not about it.
    let newest = store.feed().newest().await.map_err(|error| error.to_string())?;
    let mut changes = store.feed().subscribe(newest);
    let noticed = async {
        while changes.until_written::<Cancellation>(&call).await.is_err() {
            if matches!(store.get::<Cancellation>(&call).await, Ok(Some(notice)) if notice.at >= began) {
                break;
            }
        }
    };
    tokio::select! {
        biased;
        () = context.ct.cancelled() => {}
        () = noticed => silence.0.cancel(),
        outcome = work => return Ok(outcome),
    }
    Err("the call was cancelled".into())
}
