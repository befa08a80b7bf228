//! The tables of `oacp.toml`. Every one refuses unknown keys: a typo must not publish or unprotect anything.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use oacp_agents::Secret;
use oacp_agents::runners::Protocol;
use oacp_agents::settings::{ClientSettings, McpServer, Provider, ProviderKind, RiskProfile, Seconds};
use oacp_egress::HostRule;
use oacp_gateway::{AlertFormat, Bundle, IdentitySource};
use oacp_registry::SourceInput;
use oacp_sandbox::Mode;
use oacp_store::AlertEvent;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct File {
    pub gateway: Gateway,
    pub a2a: A2a,
    pub agents: BTreeMap<String, Agent>,
    pub skill_bundles: BTreeMap<String, Bundle>,
    pub risk_profiles: BTreeMap<String, RiskProfile>,
    pub providers: Providers,
    pub mcp: Mcp,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub sources: Vec<SourceInput>,
    pub alerts: Vec<Alert>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Gateway {
    pub host: String,
    pub port: u16,
    pub require_pairing: bool,
    pub paired_tokens: Vec<Secret>,
}

impl Default for Gateway {
    fn default() -> Self {
        Self { host: "127.0.0.1".into(), port: 8000, require_pairing: true, paired_tokens: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct A2a {
    pub server: Server,
    pub client: ClientSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Server {
    pub enabled: bool,
    pub public_base_url: String,
    pub bind: Option<String>,
    pub port: Option<NonZeroU16>,
    pub listen: Option<SocketAddr>,
    pub webhook_hosts: Vec<HostRule>,
    pub versions: Option<Vec<String>>,
    pub default_agent: Option<String>,
    pub announce_to: Vec<String>,
    /// For registries in `announce_to` that are closed.
    pub announce_token: Option<Secret>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Agent {
    pub enabled: Option<bool>,
    pub description: Option<String>,
    pub identity: Option<IdentitySource>,
    pub skill_bundles: Vec<String>,
    pub a2a: Exposed,
    pub timeout_secs: Option<Seconds>,
    pub max_concurrent: Option<NonZeroU32>,
    pub max_queued: Option<u32>,
    pub echo: bool,
    pub command: Option<Vec<String>>,
    pub protocol: Option<Protocol>,
    pub env: BTreeMap<String, Secret>,
    pub cwd: PathBuf,
    pub sandbox: Option<Mode>,
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub network: Option<bool>,
    pub model_provider: Option<String>,
    pub instructions: Option<String>,
    pub mcp_servers: Vec<String>,
    pub risk_profile: Option<String>,
    pub max_tool_rounds: Option<usize>,
    pub memory_bytes: Option<usize>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Exposed {
    pub published: bool,
    pub exposed_skills: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Providers {
    pub models: BTreeMap<ProviderKind, BTreeMap<String, Provider>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Mcp {
    pub risk_profile: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alert {
    pub url: Secret,
    /// Absent means all.
    pub events: Option<Vec<AlertEvent>>,
    /// Absent means the one that the URL suggests.
    pub format: Option<AlertFormat>,
}
