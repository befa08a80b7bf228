//! A call's arguments as its client wrote them. The MCP library hands them over parsed, with long numbers rounded.

use oacp_protocol::json::{Json, Value};
use rmcp::model::RequestId;

#[derive(Clone)]
pub struct WrittenCall {
    pub id: RequestId,
    pub arguments: Json,
}

impl WrittenCall {
    /// The call in a JSON-RPC message, if it is one and has arguments.
    pub fn read(message: &[u8]) -> Option<Self> {
        let message = Value::parse(message).ok()?;
        let members = message.object().filter(|members| members.text("method").as_deref() == Some("tools/call"))?;
        let arguments = members.object("params")?.json("arguments")?;
        Some(Self { id: serde_json::from_str(members.get("id")?.source()).ok()?, arguments })
    }
}
