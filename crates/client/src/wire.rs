//! The two bindings: how an operation becomes an HTTP request, and an HTTP failure becomes an error.

use std::time::Duration;

use oacp_egress::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderName, HeaderValue};
use oacp_egress::{Method as Verb, Request};
use oacp_protocol::json::{Object, Value};
use oacp_protocol::text::excerpt;
use oacp_protocol::{Binding, Code, Dialect, Fault, Method, SendRequest, Style, new_id, rpc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{CallError, Endpoint};

const JSON: &str = "application/json";
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation<'a> {
    Send(Method, &'a SendRequest),
    OnTask(Method, &'a str),
}

impl Operation<'_> {
    pub fn method(self) -> Method {
        let (Self::Send(method, _) | Self::OnTask(method, _)) = self;
        method
    }
}

pub(crate) fn request(endpoint: &Endpoint, operation: Operation) -> Request {
    let (style, tenant, method) = (endpoint.style, endpoint.tenant.as_deref(), operation.method());
    let mut request = Request::new(Verb::POST, endpoint.url.clone());
    request.body = match (style.binding, operation) {
        (Binding::JsonRpc, Operation::Send(_, send)) => {
            rpc::request(&new_id(), method.name(style.dialect), &style.send(send, tenant))
        }
        (Binding::JsonRpc, Operation::OnTask(_, id)) => {
            rpc::request(&new_id(), method.name(style.dialect), &style.task_params(id, tenant))
        }
        (Binding::HttpJson, Operation::Send(_, send)) => style.send(send, tenant).into_string(),
        (Binding::HttpJson, Operation::OnTask(..)) => "{}".to_owned(),
    }
    .into();
    request = request.header(CONTENT_TYPE, JSON);
    if style.binding == Binding::HttpJson {
        request.url.set_path(&resource(endpoint, operation));
        if method == Method::Get || (method == Method::Subscribe && style.dialect == Dialect::V03) {
            swap_verb(&mut request);
        }
    }
    if method.streams() {
        // A server may compress each event by itself, and only the first gzip member would be decoded.
        request = request.header(ACCEPT_ENCODING, "identity");
    }
    let accept = match (method.streams(), style.binding) {
        (true, _) => "text/event-stream, application/json",
        (false, Binding::HttpJson) => "application/json, application/a2a+json",
        (false, Binding::JsonRpc) => JSON,
    };
    request.header(ACCEPT, accept).header(HeaderName::from_static("a2a-version"), style.dialect.version())
}

/// Turns a POST with no parameters into a GET, or back.
///
/// In both versions the specification's text subscribes by POST and its protobuf by GET, so servers differ.
pub(crate) fn swap_verb(request: &mut Request) {
    if request.method == Verb::POST {
        (request.method, request.body) = (Verb::GET, Default::default());
        request.headers.remove(CONTENT_TYPE);
    } else {
        (request.method, request.body) = (Verb::POST, "{}".into());
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    }
}

/// Whether a send may have been refused over a file's name or a part's metadata.
///
/// The protobuf of 0.3 gained both only after its release, and a strict parser of the first edition knows neither.
pub(crate) fn may_lack_part_details(style: Style, send: &SendRequest, error: &CallError) -> bool {
    (style.binding, style.dialect, error.status()) == (Binding::HttpJson, Dialect::V03, Some(400))
        && error.is_refusal()
        && matches!(error.code(), None | Some(Code::PARSE | Code::INVALID_REQUEST | Code::INVALID_PARAMS))
        && send.message.parts.iter().any(|part| part.filename.is_some() || part.metadata.is_some())
}

fn resource(endpoint: &Endpoint, operation: Operation) -> String {
    let segment = |text| utf8_percent_encode(text, SEGMENT);
    let prefix = match (endpoint.style.dialect, &endpoint.tenant) {
        (Dialect::V03, _) => "/v1".to_owned(),
        (Dialect::V1, Some(tenant)) => format!("/{}", segment(tenant)),
        (Dialect::V1, None) => String::new(),
    };
    let path = match operation {
        Operation::Send(Method::Stream, _) => "message:stream".to_owned(),
        Operation::Send(..) => "message:send".to_owned(),
        Operation::OnTask(Method::Cancel, id) => format!("tasks/{}:cancel", segment(id)),
        Operation::OnTask(Method::Subscribe, id) => format!("tasks/{}:subscribe", segment(id)),
        Operation::OnTask(_, id) => format!("tasks/{}", segment(id)),
    };
    format!("{}{prefix}/{path}", endpoint.url.path().trim_end_matches('/'))
}

/// Reads a response whose status is not a success.
pub(crate) fn failure(
    binding: Binding,
    operation: Operation,
    status: u16,
    retry_after: Option<Duration>,
    body: &[u8],
) -> CallError {
    let fields = Value::parse(body).ok().and_then(Value::object).unwrap_or_default();
    let fault = rpc::fault(&fields);
    let has_code = fields.object("error").is_some_and(|error| error.has("code"));
    let bare_code = fields.get("code").and_then(Value::integer).filter(|code| *code < 0).map(Code);
    let said = fault.as_ref().map(|fault| fault.message.clone()).or_else(|| fields.text("message"));
    let said = excerpt(&said.unwrap_or_else(|| String::from_utf8_lossy(body).into_owned()), 300);
    let implied = match (status, operation) {
        _ if binding == Binding::JsonRpc => None,
        (404, _) if reports_lost_task(&fields) => Some(Code::TASK_NOT_FOUND),
        // The agent has answered here before, so a proxy may be speaking for it.
        (404 | 405, Operation::OnTask(..)) => None,
        (404, Operation::Send(_, send)) if send.message.task_id.is_some() => None,
        (404 | 405, _) => Some(Code::METHOD_NOT_FOUND),
        (409, Operation::OnTask(Method::Cancel, _)) => Some(Code::NOT_CANCELABLE),
        (501, _) => Some(Code::UNSUPPORTED),
        _ => None,
    };
    // Outside a JSON-RPC envelope, a positive code is only the HTTP status again.
    match (fault.filter(|fault| has_code && (fault.code.0 < 0 || fields.has("jsonrpc"))), bare_code.or(implied)) {
        (Some(fault), _) => CallError::Fault { fault, status, retry_after },
        (None, Some(code)) => CallError::Fault { fault: Fault::new(code, said), status, retry_after },
        (None, None) => CallError::Http { status, excerpt: said, retry_after },
    }
}

/// Whether an error with no code names a lost task in words, as those of 0.3's SDKs and problem details do.
///
/// A proxy may quote the path, which holds "tasks" too, so the task must be what the words are about.
fn reports_lost_task(body: &Object) -> bool {
    let is_about_task = |text: &String| {
        let letters = text.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_lowercase(), "");
        let starts_with_task = text.split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case("task"));
        letters.contains("tasknotfound") || (starts_with_task && letters.contains("notfound"))
    };
    let error = body.object("error").unwrap_or_else(|| body.clone());
    ["message", "error", "type", "title", "detail"]
        .into_iter()
        .filter_map(|name| error.text(name))
        .any(|text| is_about_task(&text))
}
