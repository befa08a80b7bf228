//! The JSON-RPC binding, in 1.0 and 0.3.

use axum::http::StatusCode;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use oacp_gateway::Reply;
use oacp_protocol::text::excerpt;
use oacp_protocol::{Binding, Code, Decoder, Dialect, Fault, Method, Request, Style, rpc};

use super::{Exchange, refused};
use crate::http::output::{Body, events};

pub(super) async fn answer(exchange: Exchange<'_>) -> Response {
    let (request, id) = match rpc::Call::parse(&exchange.body) {
        Ok(envelope) => (read(&exchange, &envelope), envelope.id),
        Err((id, fault)) => return (StatusCode::BAD_REQUEST, Body(rpc::response(&id, Err(&fault)))).into_response(),
    };
    drop(exchange.body);
    let reply = match request {
        Ok((request, style)) => exchange.call.answer(request, style).await,
        Err(fault) => Err(fault.into()),
    };
    match reply {
        Ok(Reply::One(result)) => Body(rpc::response(&id, Ok(&result))).into_response(),
        Ok(Reply::Stream(results)) => {
            events(results.map(move |result| Event::default().data(rpc::response(&id, Ok(&result)))))
        }
        Err(refusal) => refused(refusal, |fault| Body(rpc::response(&id, Err(fault))).into_response()),
    }
}

fn read(exchange: &Exchange, envelope: &rpc::Call) -> Result<(Request, Style), Fault> {
    let (dialect, name) = (exchange.dialect(&Dialect::ALL)?, &envelope.method);
    let method = Method::from_name(name, dialect).ok_or_else(|| match Method::from_name(name, Dialect::V1) {
        Some(_) if exchange.asked_version().is_none() => Fault::new(
            Code::VERSION,
            format!("{name} is an A2A 1.0 method, and no version means 0.3; send the header A2A-Version: 1.0"),
        ),
        _ => Fault::new(
            Code::METHOD_NOT_FOUND,
            format!("A2A {} has no method {}", dialect.version(), excerpt(name, 100)),
        ),
    })?;
    let style = Style { binding: Binding::JsonRpc, dialect };
    Ok((Decoder::new(style).request(method, &envelope.params()?)?, style))
}
