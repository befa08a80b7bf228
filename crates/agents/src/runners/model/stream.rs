//! Reading a provider's response to its end.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use oacp_client::frames;
use oacp_egress::{Error, retry_after};
use oacp_gateway::Output;
use oacp_protocol::json::{Object, Value};
use tokio::time::timeout;

use super::chat::{Ending, Reply};
use super::providers::Api;

const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;
/// How long a stream may stay silent and open once the model has stopped.
const LINGER: Duration = Duration::from_secs(5);
/// The statuses, and the codes and types of errors in a stream, that say that the trouble will pass.
const PASSING: [&str; 11] = [
    "408",
    "429",
    "500",
    "502",
    "503",
    "504",
    "529",
    "rate_limit_error",
    "rate_limit_exceeded",
    "api_error",
    "server_error",
];

/// A reply that the model brought to an end.
pub(super) struct Completion {
    pub reply: Reply,
    pub ending: Ending,
    /// Whether it had no text but white space.
    pub is_blank: bool,
}

pub(super) struct ProviderError {
    /// It may quote the key.
    pub why: String,
    /// Whether to ask again.
    pub is_passing: bool,
    pub retry_after: Option<Duration>,
}

impl From<String> for ProviderError {
    fn from(why: String) -> Self {
        Self { why, is_passing: false, retry_after: None }
    }
}

impl From<Error> for ProviderError {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

pub(super) async fn read(
    api: &dyn Api,
    response: reqwest::Response,
    artifact_id: &str,
    output: &Output,
) -> Result<Completion, ProviderError> {
    if !response.status().is_success() {
        return Err(refusal(response).await);
    }
    // The last event counts even without the blank line after it. If it was cut, it is not JSON.
    let chunks = response.bytes_stream().map_err(Error::from).chain(stream::iter([Ok("\n\n".into())]));
    let mut events = frames(chunks, api.framing(), MAX_EVENT_BYTES);
    let mut reader = api.reader();
    let mut ending: Option<Ending> = None;
    let mut has_spoken = false;
    let mut is_blank = true;
    let mut bytes = 0;
    loop {
        let data = match ending {
            None => events.try_next().await?,
            // What becomes of the connection no longer matters.
            Some(_) => timeout(LINGER, events.next()).await.ok().flatten().and_then(Result::ok),
        };
        let Some(data) = data.filter(|data| data.trim_ascii() != b"[DONE]") else { break };
        bytes += data.len();
        if bytes > MAX_STREAM_BYTES {
            return Err(Error::TooLarge(MAX_STREAM_BYTES).into());
        }
        if data.trim_ascii().is_empty() {
            continue;
        }
        // A second try would say again what the caller already has.
        let event =
            event(&data).map_err(|error| ProviderError { is_passing: error.is_passing && !has_spoken, ..error })?;
        let piece = reader.read(&event);
        if !piece.text.is_empty() {
            is_blank &= piece.text.trim().is_empty();
            output.text(artifact_id, piece.text, !has_spoken).await;
            has_spoken = true;
        }
        // A good ending does not undo a bad one.
        if let Some(reason) = piece.reason.filter(|_| ending.is_none_or(Ending::is_good)) {
            ending = Some(Ending::named(reason).map_err(|reason| format!("the model stopped early: {reason}"))?);
        }
        if piece.is_last {
            break;
        }
    }
    let why = match bytes {
        0 => "the provider's answer is not a stream of events; check its uri",
        _ => "the model's stream ended early, with no reason for stopping",
    };
    let ending = ending.ok_or_else(|| why.to_owned())?;
    Ok(Completion { reply: reader.finish(), ending, is_blank })
}

/// An event's members, unless it reports an error, which every provider does in a member of that name.
fn event(data: &[u8]) -> Result<Object<'_>, ProviderError> {
    let event = Value::parse(data).ok().and_then(Value::object);
    let event = event.ok_or_else(|| format!("the provider sent no JSON object: {}", String::from_utf8_lossy(data)))?;
    let is_blank = |error: &Value| matches!(error.source(), "\"\"" | "{}" | "false");
    let Some(error) = event.get("error").filter(|error| !is_blank(error)) else { return Ok(event) };
    let members = error.object().unwrap_or_default();
    let is_overload = error.source().to_ascii_lowercase().contains("overloaded");
    let mut words = ["code", "type"].into_iter().filter_map(|name| members.text(name));
    Err(ProviderError {
        why: format!("the provider reported an error: {}", error.source()),
        is_passing: is_overload || words.any(|word| PASSING.contains(&word.as_str())),
        retry_after: None,
    })
}

async fn refusal(mut response: reqwest::Response) -> ProviderError {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    ProviderError {
        why: format!("the provider answered HTTP {}: {}", response.status().as_u16(), String::from_utf8_lossy(&body)),
        is_passing: PASSING.contains(&response.status().as_str()),
        retry_after: retry_after(response.headers()),
    }
}
