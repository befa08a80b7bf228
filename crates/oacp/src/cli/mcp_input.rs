//! The bridge's standard input. The MCP library rounds a long number as it reads, so each call is noted before that.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::TryStreamExt;
use oacp_agents::tools::{ToolError, check_numbers};
use oacp_protocol::Json;
use rmcp::model::RequestId;
use tokio::io::AsyncRead;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use crate::http::mcp::WrittenCall;

/// The arguments of the calls that have been read and not yet begun.
#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<HashMap<RequestId, Json>>>);

impl Calls {
    pub fn watch_stdin(&self) -> impl AsyncRead + Send + Unpin + use<> {
        let calls = self.0.clone();
        let lines = FramedRead::new(tokio::io::stdin(), AnyDelimiterCodec::new(b"\n".into(), Vec::new()));
        let note = move |line: Bytes| {
            if let Some(call) = WrittenCall::read(&line) {
                calls.lock().expect("nothing panics under the lock").insert(call.id, call.arguments);
            }
            Bytes::from([&line[..], b"\n"].concat())
        };
        StreamReader::new(lines.map_ok(note).map_err(io::Error::other))
    }

    /// Refuses a call that would not reach the panel as it was written.
    pub fn check(&self, id: &RequestId) -> Result<(), ToolError> {
        let arguments = self.0.lock().expect("nothing panics under the lock").remove(id);
        arguments.map_or(Ok(()), |arguments| check_numbers(arguments.value()))
    }
}
