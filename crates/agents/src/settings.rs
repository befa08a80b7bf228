//! The tables of the configuration file that concern delegation and model agents.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use oacp_egress::{HostRule, Policy};
use oacp_sandbox::Mode;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::watch;
use url::Url;

use crate::Secret;

/// The `[a2a.client]` table in force. A reload replaces it, and wakes whoever waits on it.
pub type Delegation = watch::Sender<Arc<ClientSettings>>;

/// A whole number of seconds above zero.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Seconds(NonZeroU32);

impl Seconds {
    pub const fn new(seconds: u32) -> Self {
        Self(NonZeroU32::new(seconds).expect("a default is above zero"))
    }
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        Self::from_secs(seconds.0.get().into())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ClientSettings {
    pub enabled: bool,
    pub request_timeout_secs: Seconds,
    pub card_cache_ttl_secs: u32,
    pub max_response_bytes: NonZeroUsize,
    pub allow_private_hosts: bool,
    pub allowed_private_hosts: Vec<HostRule>,
    pub use_registry: bool,
    pub peers: Vec<Peer>,
}

impl Default for ClientSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            request_timeout_secs: Seconds::new(120),
            card_cache_ttl_secs: 300,
            max_response_bytes: const { NonZeroUsize::new(1_000_000).expect("above zero") },
            allow_private_hosts: false,
            allowed_private_hosts: Vec::new(),
            use_registry: false,
            peers: Vec::new(),
        }
    }
}

impl ClientSettings {
    /// The peer that stands for the registry's managed agents.
    pub const REGISTRY: &str = "registry";

    /// What the tools may reach. Local mode does not widen it: a model's reach is not the operator's.
    pub fn policy(&self) -> Policy {
        Policy {
            private: self.allow_private_hosts,
            public_http: true,
            hosts: self.allowed_private_hosts.as_slice().into(),
        }
    }

    pub(crate) fn peer(&self, name: &str) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.name == name)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peer {
    pub name: String,
    pub base_url: Url,
    #[serde(default)]
    pub token: Secret,
    #[serde(default)]
    pub tags: Vec<String>,
}

impl Peer {
    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let is_word = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control() || c == '/');
        is_word.then_some(()).ok_or("a peer's name must be one word with no slash")
    }

    /// What a token in the file is encrypted for, so that it cannot be moved to a peer elsewhere.
    pub fn token_purpose(base_url: &Url) -> String {
        format!("peer {}", base_url.origin().ascii_serialization())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "read_only")]
    Readonly,
    #[default]
    Supervised,
    Full,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct RiskProfile {
    pub level: Level,
    /// Tool names, or `*`.
    pub auto_approve: Vec<String>,
    pub approval_timeout_secs: Seconds,
}

impl Default for RiskProfile {
    fn default() -> Self {
        Self { level: Level::Supervised, auto_approve: Vec::new(), approval_timeout_secs: Seconds::new(120) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    Openai,
    Anthropic,
    Gemini,
    Ollama,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub model: String,
    pub uri: Option<Url>,
    #[serde(default)]
    pub api_key: Secret,
    #[serde(default)]
    pub options: RequestOptions,
}

/// What each request to a provider carries besides the conversation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct RequestOptions(Map<String, Value>);

impl RequestOptions {
    const RESERVED: [&str; 7] = ["model", "stream", "messages", "contents", "system", "systemInstruction", "tools"];

    pub(crate) fn members(&self) -> &Map<String, Value> {
        &self.0
    }
}

impl TryFrom<Map<String, Value>> for RequestOptions {
    type Error = String;

    fn try_from(members: Map<String, Value>) -> Result<Self, String> {
        match Self::RESERVED.into_iter().find(|name| members.contains_key(*name)) {
            Some(name) => Err(format!("{name} cannot be an option, since oacp sets it in each request")),
            None => Ok(Self(members)),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<Vec<String>>,
    #[serde(default)]
    pub env: BTreeMap<String, Secret>,
    pub sandbox: Option<Mode>,
    #[serde(default)]
    pub writable: Vec<PathBuf>,
    #[serde(default)]
    pub readable: Vec<PathBuf>,
    pub network: Option<bool>,
    pub url: Option<Url>,
    /// A bearer token for `url`.
    pub token: Option<Secret>,
}
