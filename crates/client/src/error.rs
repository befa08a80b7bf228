use std::time::Duration;

use oacp_egress::Error as Transport;
use oacp_protocol::{Code, Fault};

/// Why a call gave no event. The text tells the operator what to do, where anything can be done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("{0}{hint}", hint = transport_hint(.0))]
    Transport(#[from] Transport),
    #[error("the agent answered with error {}: {}{}", .fault.code.0, .fault.message, hint(*.status, Some(.fault.code)))]
    Fault { fault: Fault, status: u16, retry_after: Option<Duration> },
    #[error("the agent answered HTTP {status}{}{excerpt}{}", if .excerpt.is_empty() { "" } else { ": " }, hint(*.status, None))]
    Http { status: u16, excerpt: String, retry_after: Option<Duration> },
    #[error("the agent knows neither the A2A 1.0 nor the 0.3 method (-32601); it may be older than 0.2")]
    NoDialect,
    #[error("the agent's answer cannot be read: {0}")]
    Invalid(String),
    #[error("the agent's answer was empty")]
    Empty,
    /// The call was never made.
    #[error("{0}")]
    NotMade(String),
}

impl CallError {
    pub fn code(&self) -> Option<Code> {
        if let Self::Fault { fault, .. } = self { Some(fault.code) } else { None }
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Fault { status, .. } | Self::Http { status, .. } = self { Some(*status) } else { None }
    }

    /// How long the server asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Fault { retry_after, .. } | Self::Http { retry_after, .. } = self { *retry_after } else { None }
    }

    /// Whether the agent surely did not act on the request.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Transport(error) => error.is_before_delivery(),
            Self::Fault { fault, .. } if matches!(fault.code, Code::INTERNAL | Code::INVALID_RESPONSE) => false,
            Self::Fault { fault, status, .. } if fault.code.is_refusal() => {
                *status < 500 || fault.code == Code::UNSUPPORTED || self.suggests_other_dialect()
            }
            // A code of the server's own says nothing, but these statuses turn a caller away at the door.
            Self::Fault { status, .. } => matches!(status, 401 | 403 | 429),
            // With 424 and 499, a gateway tells of a failure behind it.
            Self::Http { status, .. } => (300..500).contains(status) && !matches!(status, 424 | 499),
            Self::NoDialect | Self::NotMade(_) => true,
            Self::Invalid(_) | Self::Empty => false,
        }
    }

    /// Whether no agent is at the address: nothing listens, or something else does.
    pub fn finds_no_agent(&self) -> bool {
        matches!(self, Self::Transport(Transport::Refused(_))) || self.finds_no_route()
    }

    /// Whether a server knows no such path, and says so without an A2A error. A proxy does that during a deploy.
    pub fn finds_no_route(&self) -> bool {
        matches!(self, Self::Http { status: 404 | 405, .. })
    }

    /// Whether a message surely reached no agent that speaks with us, so that another interface may be given it.
    pub(crate) fn rules_out_interface(&self) -> bool {
        match self {
            Self::Transport(error) => error.is_before_delivery(),
            Self::Http { status, .. } => matches!(status, 300..400 | 404 | 405 | 410 | 415 | 421 | 426),
            Self::Fault { fault, .. } => matches!(fault.code, Code::METHOD_NOT_FOUND | Code::VERSION),
            Self::NoDialect => true,
            Self::Invalid(_) | Self::Empty | Self::NotMade(_) => false,
        }
    }

    /// Whether the agent says that it does not offer the operation at all.
    pub fn is_unsupported(&self) -> bool {
        matches!(self.code(), Some(Code::METHOD_NOT_FOUND | Code::UNSUPPORTED))
    }

    /// Whether the refusal may only mean that the agent speaks the other version.
    pub fn suggests_other_dialect(&self) -> bool {
        matches!(self.code(), Some(Code::METHOD_NOT_FOUND | Code::INVALID_PARAMS | Code::VERSION))
    }
}

fn transport_hint(error: &Transport) -> &'static str {
    match error {
        Transport::Blocked(_) => {
            ". If the card names the wrong address, set an endpoint override in the agent's connection; \
             if the address is right, open it with --allow-host"
        }
        Transport::BadUrl(_) | Transport::PlainHttp(_) | Transport::Dns(_) => {
            ". If the card names a local or container address, set an endpoint override in the agent's connection"
        }
        _ => "",
    }
}

fn hint(status: u16, code: Option<Code>) -> &'static str {
    match (status, code) {
        (401 | 403, _) => ". Check the credentials in the agent's connection",
        (_, Some(Code::EXTENSION_REQUIRED)) => {
            ". It requires an extension: add the URI from its card to the extensions in the agent's connection"
        }
        _ => "",
    }
}
