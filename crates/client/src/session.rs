//! Hosts that keep one copy of an agent for each session, as Amazon Bedrock AgentCore does.

use oacp_egress::header::{HeaderMap, HeaderName};
use oacp_protocol::new_id;
use sha2::{Digest, Sha256};

pub(crate) const SESSION_HEADER: HeaderName = HeaderName::from_static("x-amzn-bedrock-agentcore-runtime-session-id");

/// Names a conversation to such a host. Every call carries it, since behind a gateway no address gives one away.
#[derive(Clone, Debug)]
pub struct Session(String);

impl Session {
    /// The same in every process, so nothing needs storing. It is a hash, since our ids are not the agent's to know.
    pub fn of(conversation_id: &str) -> Self {
        Self(hex::encode(Sha256::digest(format!("oacp session {conversation_id}"))))
    }

    pub(crate) fn fresh() -> Self {
        Self::of(&new_id())
    }

    pub(crate) fn add_to(&self, headers: &mut HeaderMap) {
        headers.extend(self.0.parse().ok().map(|value| (SESSION_HEADER, value)));
    }
}
