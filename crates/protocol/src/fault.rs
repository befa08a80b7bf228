use crate::json::{Json, object};

/// A JSON-RPC or A2A error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub i64);

/// Each code's reason, HTTP status and gRPC status, from section 5.4 of the specification.
const MAPPINGS: [(Code, &str, u16, &str); 14] = [
    (Code::INTERNAL, "INTERNAL_ERROR", 500, "INTERNAL"),
    (Code::PARSE, "PARSE_ERROR", 400, "INVALID_ARGUMENT"),
    (Code::INVALID_REQUEST, "INVALID_REQUEST", 400, "INVALID_ARGUMENT"),
    (Code::METHOD_NOT_FOUND, "METHOD_NOT_FOUND", 404, "NOT_FOUND"),
    (Code::INVALID_PARAMS, "INVALID_PARAMS", 400, "INVALID_ARGUMENT"),
    (Code::TASK_NOT_FOUND, "TASK_NOT_FOUND", 404, "NOT_FOUND"),
    (Code::NOT_CANCELABLE, "TASK_NOT_CANCELABLE", 400, "FAILED_PRECONDITION"),
    (Code(-32003), "PUSH_NOTIFICATION_NOT_SUPPORTED", 400, "FAILED_PRECONDITION"),
    (Code::UNSUPPORTED, "UNSUPPORTED_OPERATION", 400, "FAILED_PRECONDITION"),
    (Code::CONTENT_TYPE, "CONTENT_TYPE_NOT_SUPPORTED", 400, "INVALID_ARGUMENT"),
    (Code::INVALID_RESPONSE, "INVALID_AGENT_RESPONSE", 500, "INTERNAL"),
    (Code(-32007), "EXTENDED_AGENT_CARD_NOT_CONFIGURED", 400, "FAILED_PRECONDITION"),
    (Code::EXTENSION_REQUIRED, "EXTENSION_SUPPORT_REQUIRED", 400, "FAILED_PRECONDITION"),
    (Code::VERSION, "VERSION_NOT_SUPPORTED", 400, "FAILED_PRECONDITION"),
];

impl Code {
    pub const PARSE: Self = Self(-32700);
    pub const INVALID_REQUEST: Self = Self(-32600);
    pub const METHOD_NOT_FOUND: Self = Self(-32601);
    pub const INVALID_PARAMS: Self = Self(-32602);
    pub const INTERNAL: Self = Self(-32603);
    pub const TASK_NOT_FOUND: Self = Self(-32001);
    pub const NOT_CANCELABLE: Self = Self(-32002);
    pub const UNSUPPORTED: Self = Self(-32004);
    pub const CONTENT_TYPE: Self = Self(-32005);
    pub const INVALID_RESPONSE: Self = Self(-32006);
    pub const EXTENSION_REQUIRED: Self = Self(-32008);
    pub const VERSION: Self = Self(-32009);

    /// The code that a `google.rpc.ErrorInfo` reason stands for.
    pub fn from_reason(reason: &str) -> Option<Self> {
        MAPPINGS.iter().find(|mapping| mapping.1 == reason).map(|mapping| mapping.0)
    }

    /// Whether the specification gives this code to a request that was turned down. Any other may come in mid-work.
    pub fn is_refusal(self) -> bool {
        self.http_status() < 500
    }

    pub fn http_status(self) -> u16 {
        self.mapping().2
    }

    fn mapping(self) -> (Self, &'static str, u16, &'static str) {
        MAPPINGS.into_iter().find(|mapping| mapping.0 == self).unwrap_or(MAPPINGS[0])
    }
}

/// An error in the protocol's own terms.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} ({})", code.0)]
pub struct Fault {
    pub code: Code,
    pub message: String,
}

impl Fault {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::INVALID_PARAMS, message)
    }

    /// The `error` member of a JSON-RPC response.
    pub fn to_rpc(&self) -> Json {
        object().field("code", &self.code.0).field("message", &self.message).field("data", &self.details()).build()
    }

    /// The body of an HTTP+JSON error response.
    pub fn to_http(&self) -> Json {
        let (_, _, status, name) = self.code.mapping();
        let error = object().field("code", &status).field("status", name).field("message", &self.message);
        object().field("error", &error.field("details", &self.details()).build()).build()
    }

    fn details(&self) -> [Json; 1] {
        let info = object().field("@type", "type.googleapis.com/google.rpc.ErrorInfo");
        [info.field("reason", self.code.mapping().1).field("domain", "a2a-protocol.org").build()]
    }
}
