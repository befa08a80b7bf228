//! A conversation with a model, in no provider's spelling.

use oacp_protocol::{Json, Role};
use serde_json::Value;

pub(super) struct Prompt {
    pub system: String,
    /// The earlier turns, and last the caller's message.
    pub said: Vec<Said>,
    /// This turn's rounds of tool calls so far.
    pub rounds: Vec<Round>,
    pub tools: Vec<Offer>,
}

pub(super) struct Said {
    pub role: Role,
    pub text: String,
}

pub(super) struct Round {
    /// The [`Reply::message`] that made the calls.
    pub message: Json,
    pub results: Vec<CallResult>,
}

pub(super) struct Offer {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

pub(super) struct Reply {
    /// The model's message as its provider wants it back, with any reasoning and signatures.
    pub message: Json,
    pub calls: Vec<Call>,
}

#[derive(Default)]
pub(super) struct Call {
    pub id: Option<String>,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
}

impl Call {
    /// The arguments, if they are a JSON object. A tool that takes none may be given nothing at all.
    pub fn object(&self) -> Option<Json> {
        let text = match self.arguments.trim() {
            "" | "null" => "{}",
            text => text,
        };
        Json::parse(text).ok().filter(|json| json.get().starts_with('{'))
    }

    /// The arguments to repeat to the provider, which would refuse a request with broken ones.
    pub fn echoed(&self) -> Json {
        self.object().unwrap_or_else(|| oacp_protocol::json::object().build())
    }
}

pub(super) struct CallResult {
    pub call: Call,
    pub outcome: Result<String, String>,
}

impl CallResult {
    /// A failure is a result too, so that the model can go on.
    pub fn text(&self) -> String {
        self.outcome.clone().unwrap_or_else(|why| format!("Error: {why}"))
    }
}

/// Why a model stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// It said all that it meant to. Some providers also end a round of calls so.
    Finished,
    Calls,
    TokenLimit,
    Filtered,
}

impl Ending {
    /// Gateways pass on the word of the provider behind them, so one list serves all. The error is any other word.
    pub fn named(reason: String) -> Result<Self, String> {
        match reason.to_ascii_lowercase().as_str() {
            "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" => Ok(Self::Finished),
            "tool_calls" | "tool_use" | "function_call" => Ok(Self::Calls),
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => Ok(Self::TokenLimit),
            "content_filter" | "refusal" | "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii" => {
                Ok(Self::Filtered)
            }
            _ => Err(reason),
        }
    }

    pub fn is_good(self) -> bool {
        matches!(self, Self::Finished | Self::Calls)
    }
}
