//! JSON-RPC envelopes, and the error bodies of both bindings.

use crate::json::{Json, Object, Value, object};
use crate::text::excerpt;
use crate::{Code, Fault};

pub fn request(id: &str, method: &str, params: &Json) -> String {
    object().field("jsonrpc", "2.0").field("id", id).field("method", method).field("params", params).into_string()
}

pub fn response(id: &Json, outcome: Result<&Json, &Fault>) -> String {
    let envelope = object().field("jsonrpc", "2.0").field("id", id);
    match outcome {
        Ok(result) => envelope.field("result", result).into_string(),
        Err(fault) => envelope.field("error", &fault.to_rpc()).into_string(),
    }
}

/// A caller's request, with its parameters still unread.
#[derive(Debug)]
pub struct Call<'a> {
    pub id: Json,
    pub method: String,
    params: Option<Value<'a>>,
}

impl<'a> Call<'a> {
    /// On failure, gives the id to answer with beside the fault.
    pub fn parse(body: &'a [u8]) -> Result<Self, (Json, Fault)> {
        let no_id = || Json::of(&());
        let invalid = |id, why: &str| (id, Fault::new(Code::INVALID_REQUEST, format!("not a JSON-RPC request: {why}")));
        let value =
            Value::parse(body).map_err(|error| (no_id(), Fault::new(Code::PARSE, format!("not JSON: {error}"))))?;
        let fields = value.object().ok_or_else(|| invalid(no_id(), "the body must be one object"))?;
        let id = match fields.get("id") {
            Some(id) if id.scalar().is_none() => return Err(invalid(no_id(), "id must be a string or a number")),
            id => id.map_or_else(no_id, Value::to_json),
        };
        if fields.get("jsonrpc").and_then(Value::string).as_deref() != Some("2.0") {
            return Err(invalid(id, "jsonrpc must be \"2.0\""));
        }
        match fields.get("method").and_then(Value::string) {
            Some(method) => Ok(Self { id, method: method.into_owned(), params: fields.get("params") }),
            None => Err(invalid(id, "method must be a string")),
        }
    }

    pub fn params(&self) -> Result<Object<'a>, Fault> {
        self.params
            .map_or(Some(Object::default()), Value::object)
            .ok_or_else(|| Fault::invalid("params must be an object"))
    }
}

/// Reads the error in a response body, whatever the shape of its details.
pub fn fault(body: &Object) -> Option<Fault> {
    let error = body.get("error")?;
    let Some(fields) = error.object() else {
        return Some(Fault::new(Code::INTERNAL, excerpt(&error.string().filter(|text| !text.is_empty())?, 500)));
    };
    fields.members().next()?;
    let details = fields.get("data").or_else(|| fields.get("details"));
    let listed = details.and_then(Value::array).unwrap_or_default();
    let reason = listed.iter().find_map(|detail| Code::from_reason(&detail.object()?.text("reason")?));
    let number = fields.get("code").and_then(Value::integer);
    // HTTP+JSON puts the HTTP status in `code`, and the protocol's error in the reason.
    let code = number.filter(|number| *number < 0).map(Code).or(reason).or(number.map(Code)).unwrap_or(Code::INTERNAL);
    let mut message = excerpt(&fields.text("message").unwrap_or_else(|| "no message".into()), 500);
    if let Some(details) = details.filter(|details| reason.is_none() && details.source().len() > 2) {
        message = format!("{message}: {}", excerpt(&details.string().unwrap_or(details.source().into()), 300));
    }
    Some(Fault::new(code, message))
}
