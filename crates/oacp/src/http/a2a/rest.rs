//! The HTTP+JSON binding of A2A 1.0.

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use oacp_gateway::Reply;
use oacp_protocol::json::{Value, object};
use oacp_protocol::{Binding, Code, Decoder, Dialect, Fault, Method, Request, Style};
use percent_encoding::percent_decode_str;

use super::{Exchange, refused};
use crate::http::input::header;
use crate::http::output::events;

const STYLE: Style = Style { binding: Binding::HttpJson, dialect: Dialect::V1 };
const A2A_JSON: &str = "application/a2a+json";

/// An operation, with the parameters that its path holds.
pub(super) struct Operation {
    method: Method,
    ids: Vec<(&'static str, String)>,
}

impl Operation {
    pub fn at(verb: &axum::http::Method, path: &str) -> Option<Self> {
        let segments: Vec<String> =
            path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned()).collect();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let (method, ids) = match (verb.as_str(), &segments[..]) {
            ("POST", ["message:send"]) => (Method::Send, vec![]),
            ("POST", ["message:stream"]) => (Method::Stream, vec![]),
            ("GET", ["extendedAgentCard"]) => (Method::ExtendedCard, vec![]),
            ("GET", ["tasks"]) => (Method::List, vec![]),
            // The specification's text subscribes by POST, and its protobuf by GET.
            (verb @ ("GET" | "POST"), ["tasks", task]) => match task.rsplit_once(':') {
                Some((id, "subscribe")) => (Method::Subscribe, vec![("id", id)]),
                Some((id, "cancel")) if verb == "POST" => (Method::Cancel, vec![("id", id)]),
                _ => (verb == "GET").then(|| (Method::Get, vec![("id", *task)]))?,
            },
            ("POST", ["tasks", task, "pushNotificationConfigs"]) => (Method::SetPush, vec![("taskId", *task)]),
            ("GET", ["tasks", task, "pushNotificationConfigs"]) => (Method::ListPush, vec![("taskId", *task)]),
            ("GET", ["tasks", task, "pushNotificationConfigs", id]) => {
                (Method::GetPush, vec![("taskId", *task), ("id", *id)])
            }
            ("DELETE", ["tasks", task, "pushNotificationConfigs", id]) => {
                (Method::DeletePush, vec![("taskId", *task), ("id", *id)])
            }
            _ => return None,
        };
        Some(Self { method, ids: ids.into_iter().map(|(name, id)| (name, id.to_owned())).collect() })
    }
}

pub(super) async fn answer(exchange: Exchange<'_>, operation: Operation) -> Response {
    let (request, headers) = (read(&exchange, &operation), [(CONTENT_TYPE, media_type(&exchange.parts.headers))]);
    drop(exchange.body);
    let reply = match request {
        Ok(request) => exchange.call.answer(request, STYLE).await,
        Err(fault) => Err(fault.into()),
    };
    match reply {
        Ok(Reply::One(result)) => (headers, result.into_string()).into_response(),
        Ok(Reply::Stream(results)) => events(results.map(|result| Event::default().data(result.get()))),
        Err(refusal) => refused(refusal, |fault| {
            let status = StatusCode::from_u16(fault.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            (status, headers, fault.to_http().into_string()).into_response()
        }),
    }
}

/// A2A's own media type for a caller that uses it. Older clients insist on plain JSON.
fn media_type(headers: &HeaderMap) -> &'static str {
    let names_it = ["accept", "content-type"]
        .into_iter()
        .filter_map(|name| header(headers, name))
        .any(|value| value.contains(A2A_JSON));
    if names_it { A2A_JSON } else { "application/json" }
}

/// Reads the query, the body and the path as one object. Of members with one name, the last counts.
fn read(exchange: &Exchange, operation: &Operation) -> Result<Request, Fault> {
    exchange.dialect(&[Dialect::V1])?;
    let mut params = exchange.query().fold(object(), |params, (name, value)| params.field(&name, &value));
    if !exchange.body.trim_ascii().is_empty() {
        let body =
            Value::parse(&exchange.body).map_err(|error| Fault::new(Code::PARSE, format!("not JSON: {error}")))?;
        let members =
            body.source().strip_prefix('{').ok_or_else(|| Fault::invalid("the body must be a JSON object"))?;
        params = params.members(if members.trim_ascii() == "}" { "{}" } else { body.source() });
    }
    let params = operation.ids.iter().fold(params, |params, (name, id)| params.field(name, id)).build();
    Decoder::new(STYLE).request(operation.method, &params.value().object().unwrap_or_default())
}
