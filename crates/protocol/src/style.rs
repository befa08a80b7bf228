use std::fmt;

use serde::{Deserialize, Serialize};

/// A generation of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    V1,
    V03,
}

impl Dialect {
    /// Newest first.
    pub const ALL: [Self; 2] = [Self::V1, Self::V03];

    /// The value of the `A2A-Version` header.
    pub fn version(self) -> &'static str {
        match self {
            Self::V1 => "1.0",
            Self::V03 => "0.3",
        }
    }

    /// The dialect with exactly this major and minor version.
    pub fn from_version(version: &str) -> Option<Self> {
        let mut numbers = version.trim().split('.');
        match (numbers.next()?, numbers.next().unwrap_or("0")) {
            ("1", "0") => Some(Self::V1),
            ("0", "3") => Some(Self::V03),
            _ => None,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::V1 => Self::V03,
            Self::V03 => Self::V1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    #[serde(rename = "JSONRPC")]
    JsonRpc,
    #[serde(rename = "HTTP+JSON")]
    HttpJson,
}

impl Binding {
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::HttpJson => "HTTP+JSON",
        }
    }

    /// Reads a binding under any name that cards give it.
    pub fn from_name(name: &str) -> Option<Self> {
        let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
        match letters.to_ascii_lowercase().as_str() {
            "jsonrpc" | "jsonrpchttp" | "httpjsonrpc" => Some(Self::JsonRpc),
            "httpjson" | "rest" | "httprest" | "httpjsonrest" => Some(Self::HttpJson),
            _ => None,
        }
    }
}

/// How requests and results are spelled on one interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Style {
    pub binding: Binding,
    pub dialect: Dialect,
}

impl Style {
    pub const V1: Self = Self { binding: Binding::JsonRpc, dialect: Dialect::V1 };
    pub const V03: Self = Self { binding: Binding::JsonRpc, dialect: Dialect::V03 };

    /// Whether objects follow protobuf's JSON mapping, as all do but those of 0.3 over JSON-RPC.
    pub(crate) fn is_protobuf(self) -> bool {
        self != Self::V03
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.binding.name(), self.dialect.version())
    }
}

/// An A2A operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    SetPush,
    GetPush,
    ListPush,
    DeletePush,
    ExtendedCard,
}

/// Each operation with its 1.0 and 0.3 JSON-RPC names, in the order of the enum.
const NAMES: [(Method, &str, &str); 11] = [
    (Method::Send, "SendMessage", "message/send"),
    (Method::Stream, "SendStreamingMessage", "message/stream"),
    (Method::Get, "GetTask", "tasks/get"),
    (Method::List, "ListTasks", "tasks/list"),
    (Method::Cancel, "CancelTask", "tasks/cancel"),
    (Method::Subscribe, "SubscribeToTask", "tasks/resubscribe"),
    (Method::SetPush, "CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"),
    (Method::GetPush, "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"),
    (Method::ListPush, "ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"),
    (Method::DeletePush, "DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"),
    (Method::ExtendedCard, "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"),
];

impl Method {
    pub fn name(self, dialect: Dialect) -> &'static str {
        let (_, v1, v03) = NAMES[self as usize];
        if dialect == Dialect::V1 { v1 } else { v03 }
    }

    pub fn from_name(name: &str, dialect: Dialect) -> Option<Self> {
        NAMES.iter().map(|(method, ..)| *method).find(|method| method.name(dialect) == name)
    }

    pub fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }
}
