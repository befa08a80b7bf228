//! Flags and their environment variables.

use std::net::IpAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::http::HeaderName;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum};
use ipnet::IpNet;
use oacp_egress::{Egress, HostRule};
use oacp_protocol::card::Validation;
use oacp_store::Location;
use oacp_store::secrets::SecretString;
use tracing::level_filters::LevelFilter;
use url::Url;

#[derive(Clone, Debug, Args)]
pub struct ServeFlags {
    /// Try it out: a few built-in agents, no file, and nothing kept
    #[arg(long)]
    pub demo: bool,
    /// Address to listen on [default: 127.0.0.1]
    #[arg(long)]
    pub host: Option<String>,
    /// Port to listen on [default: 8000]
    #[arg(long)]
    pub port: Option<u16>,
    #[command(flatten)]
    pub config: ConfigFlag,
    #[command(flatten)]
    pub database: DatabaseFlags,
    /// Delete finished tasks after this many days [default: never]
    #[arg(long, env = "OACP_RETAIN_DAYS", value_name = "DAYS")]
    pub retain_days: Option<NonZeroU32>,
    /// Seconds that a request waits for an agent
    #[arg(long, env = "OACP_A2A_TIMEOUT", default_value = "60", value_parser = period, value_name = "SECONDS")]
    pub a2a_timeout: Duration,
    /// Seconds that a send may stay unanswered in the background
    #[arg(long, env = "OACP_TASK_TIMEOUT", default_value = "3600", value_parser = period, value_name = "SECONDS")]
    pub task_timeout: Duration,
    /// The most that an agent may put in one event or one task
    #[arg(long, env = "OACP_MAX_TASK_BYTES", default_value = "33554432", value_name = "BYTES")]
    pub max_task_bytes: NonZeroUsize,
    #[command(flatten)]
    pub access: AccessFlags,
    #[command(flatten)]
    pub reach: ReachFlags,
    #[command(flatten)]
    pub registry: RegistryFlags,
    #[command(flatten)]
    pub log: LogFlags,
}

#[derive(Clone, Debug, Args)]
pub struct ConfigFlag {
    /// Configuration file [default: ./oacp.toml, if it exists]
    #[arg(long, env = "OACP_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new("oacp.toml"))
    }
}

#[derive(Clone, Debug, Args)]
pub struct DatabaseFlags {
    /// SQLite file, or a postgres:// URL
    #[arg(long, env = "OACP_DB_PATH", default_value = "oacp.db", hide_env_values = true)]
    #[arg(value_parser = super::database::LocationParser)]
    pub db: Location,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Access")]
pub struct AccessFlags {
    /// The address at which others reach this server [default: the listener]
    #[arg(long, env = "OACP_PUBLIC_URL", value_parser = base_url, value_name = "URL")]
    pub public_url: Option<Url>,
    /// Never use local mode, even on loopback
    #[arg(long, env = "OACP_STRICT", value_parser = BoolishValueParser::new())]
    pub strict: bool,
    /// Token for the panel [default: one is made when needed]
    #[arg(long, env = "OACP_PANEL_TOKEN", hide_env_values = true, allow_hyphen_values = true, value_name = "TOKEN")]
    pub panel_token: Option<SecretString>,
    /// Close the registry to all but holders of this token
    #[arg(long, env = "OACP_REGISTRY_TOKEN", hide_env_values = true, allow_hyphen_values = true, value_name = "TOKEN")]
    pub registry_token: Option<SecretString>,
    /// Token that opens /mcp alone
    #[arg(long, env = "OACP_MCP_TOKEN", hide_env_values = true, allow_hyphen_values = true, value_name = "TOKEN")]
    pub mcp_token: Option<SecretString>,
    /// Token that opens /metrics alone
    #[arg(long, env = "OACP_METRICS_TOKEN", hide_env_values = true, allow_hyphen_values = true, value_name = "TOKEN")]
    pub metrics_token: Option<SecretString>,
    /// Believe X-Forwarded-For from this address or range (repeatable)
    #[arg(long, env = "OACP_TRUSTED_PROXY", value_delimiter = ',', value_parser = range, value_name = "CIDR")]
    pub trusted_proxy: Vec<IpNet>,
    /// Header in which a trusted proxy names the person, for the audit trail
    #[arg(long, env = "OACP_USER_HEADER", requires = "trusted_proxy", value_name = "NAME")]
    pub user_header: Option<HeaderName>,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Outbound guard")]
pub struct ReachFlags {
    /// Accept http and private card URLs from anyone (for development)
    #[arg(long, env = "OACP_ALLOW_INSECURE_CARDS", value_parser = BoolishValueParser::new())]
    pub allow_insecure_cards: bool,
    /// Call http and private endpoints (for development)
    #[arg(long, env = "OACP_ALLOW_PRIVATE_AGENTS", value_parser = BoolishValueParser::new())]
    pub allow_private_agents: bool,
    /// Open a private host to the operator: a name, *.suffix or CIDR (repeatable)
    #[arg(long, env = "OACP_ALLOW_HOST", value_delimiter = ',', value_name = "HOST")]
    pub allow_host: Vec<HostRule>,
    #[command(flatten)]
    pub trust: TrustFlags,
}

#[derive(Clone, Debug, Args)]
pub struct TrustFlags {
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, env = "OACP_CA_CERT", global = true, value_name = "FILE")]
    pub ca_cert: Option<PathBuf>,
}

impl TrustFlags {
    pub fn egress(&self) -> Result<Egress, String> {
        let Some(path) = &self.ca_cert else { return Ok(Egress::default()) };
        let pem = std::fs::read(path).map_err(|error| error.to_string());
        let egress = pem.and_then(|pem| Egress::default().with_authorities(&pem));
        egress.map_err(|why| format!("cannot use --ca-cert {}: {why}", path.display()))
    }
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Registry")]
pub struct RegistryFlags {
    /// The registry's display name
    #[arg(long, env = "OACP_DISPLAY_NAME", default_value = "Open Agent Control Panel")]
    pub name: String,
    /// Contact line in the registry's card
    #[arg(long, env = "OACP_CONTACT")]
    pub contact: Option<String>,
    /// Identifier of the protocol specification
    #[arg(long, env = "OACP_SPEC_URL", default_value = "urn:adp:core:1.0.0", value_name = "URI")]
    pub spec_url: String,
    /// relaxed needs a name and an endpoint; strict is ADP Core exactly
    #[arg(long, env = "OACP_CARD_VALIDATION", default_value = "relaxed", value_parser = validation, value_name = "MODE")]
    pub card_validation: Validation,
    /// Seconds between probes of a healthy agent
    #[arg(long, env = "OACP_PROBE_INTERVAL", default_value = "300", value_parser = period, value_name = "SECONDS")]
    pub probe_interval: Duration,
    /// Seconds between probes of a failing agent, before backing off
    #[arg(long, env = "OACP_DOWN_PROBE_INTERVAL", default_value = "60", value_parser = period, value_name = "SECONDS")]
    pub down_probe_interval: Duration,
    /// Do not probe in the background
    #[arg(long)]
    no_probe: bool,
    #[arg(long, env = "OACP_PROBE_ENABLED", hide = true, default_value = "true", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    probe_enabled: bool,
    /// Probes at once; at most 8 go to one host [default: 64, beside those that wait for slow hosts]
    #[arg(long, env = "OACP_PROBE_CONCURRENCY", value_name = "N")]
    pub probe_concurrency: Option<NonZeroU32>,
    /// The largest card accepted
    #[arg(long, env = "OACP_MAX_CARD_BYTES", default_value = "1048576", value_name = "BYTES")]
    pub max_card_bytes: NonZeroU32,
    /// Strangers' entries for one host [default: 100, and none for your own account in local mode]
    #[arg(long, env = "OACP_MAX_AGENTS_PER_DOMAIN", value_name = "N")]
    pub max_agents_per_domain: Option<NonZeroUsize>,
    /// A stranger's attempts in an hour [default: 20, and none for your own account in local mode]
    #[arg(long, env = "OACP_REGISTER_PER_HOUR", value_name = "N")]
    pub register_per_hour: Option<NonZeroUsize>,
}

impl RegistryFlags {
    pub fn probes(&self) -> bool {
        self.probe_enabled && !self.no_probe
    }

    pub fn agents_per_domain(&self) -> usize {
        self.max_agents_per_domain.map_or(100, NonZeroUsize::get)
    }

    pub fn attempts_per_hour(&self) -> usize {
        self.register_per_hour.map_or(20, NonZeroUsize::get)
    }
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Logging")]
pub struct LogFlags {
    /// How log lines are written
    #[arg(long, env = "OACP_LOG_FORMAT", default_value = "text", ignore_case = true, value_name = "FORMAT")]
    pub log_format: LogFormat,
    /// error, warn, info, or debug to log every request
    #[arg(long, env = "OACP_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub log_level: LevelFilter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse::<f64>().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "must be a number of seconds".into())
}

fn period(text: &str) -> Result<Duration, String> {
    Some(seconds(text)?).filter(|period| period.as_millis() > 0).ok_or_else(|| "must be above zero".into())
}

/// An address that paths can be added to.
pub fn base_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be a URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err("must have no user name, query or fragment".into());
    }
    if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
        return Err("names a wildcard address, which no one can connect to".into());
    }
    Ok(url)
}

fn range(text: &str) -> Result<IpNet, String> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "must be an address or a CIDR range".into())
}

fn validation(text: &str) -> Result<Validation, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "relaxed" => Ok(Validation::Relaxed),
        "strict" => Ok(Validation::Strict),
        _ => Err("must be relaxed or strict".into()),
    }
}
