//! The configuration file, read and checked as a whole. Nothing that holds a [`Config`] can fail on it later.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use oacp_agents::settings::{ClientSettings, Peer, RiskProfile};
use oacp_gateway::AlertTarget;
use oacp_protocol::Dialect;
use oacp_registry::{SourceFile, SourceInput};
use oacp_store::secrets::{ExposeSecret, SecretString, TokenHash};
use url::Url;

use super::agents::{self, Plan};
use super::file::File;
use super::source::{ConfigText, Problem, problem, unknown};
use super::{ConfigFlag, base_url, read_text};

#[derive(Clone, Default)]
pub struct Config {
    /// Absent when there is no file.
    pub path: Option<PathBuf>,
    /// Tells whether replicas run the same file.
    pub hash: Option<String>,
    pub file: File,
    pub warnings: Vec<String>,
    pub agents: Vec<Plan>,
    pub fixed_tokens: Vec<TokenHash>,
    pub dialects: Vec<Dialect>,
    pub public_base_url: Option<Url>,
    pub announce_to: Vec<Url>,
    pub announce_token: Option<SecretString>,
    pub sources: Vec<SourceInput>,
    pub alerts: Vec<AlertTarget>,
    pub mcp_risk: RiskProfile,
}

impl Config {
    /// Reads the file. Only the default one may be absent.
    pub fn load(flag: &ConfigFlag) -> Result<Self, String> {
        let path = flag.path();
        if flag.config.is_none() && !path.exists() {
            return Ok(Self { dialects: Dialect::ALL.into(), ..Self::default() });
        }
        Self::parse(path, &read_text(path)?)
    }

    /// The settings of `serve --demo`.
    pub fn demo() -> Self {
        let mut config = Self { dialects: Dialect::ALL.into(), ..Self::default() };
        config.file.a2a.server.enabled = true;
        config
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let source = ConfigText::new(path, text);
        let absolute = std::path::absolute(path).map_err(|error| format!("cannot find {}: {error}", path.display()))?;
        let config = Self::check(source.parse()?, absolute.parent().unwrap_or(&absolute));
        let config = config.map_err(|problem| source.explain(problem))?;
        Ok(Self { path: Some(absolute), hash: Some(TokenHash::of(&source.text).as_str()[..12].to_owned()), ..config })
    }

    pub fn source_file(&self) -> SourceFile<'_> {
        SourceFile { path: self.path.as_deref(), sources: &self.sources }
    }

    /// The file's tables alone, for commands that run without the server's environment.
    pub fn tables(path: &Path, text: &str) -> Result<File, String> {
        ConfigText::new(path, text).parse()
    }

    fn check(file: File, base: &Path) -> Result<Self, Problem> {
        let (server, mut warnings) = (&file.a2a.server, Vec::new());
        check_peers(&file.a2a.client)?;
        check_mcp_servers(&file)?;
        if let Some(alias) = server.default_agent.as_ref().filter(|alias| !file.agents.contains_key(*alias)) {
            return Err(unknown(
                "a2a.server.default_agent".into(),
                "agent",
                alias,
                file.agents.keys().map(String::as_str),
            ));
        }
        if let Some(host) = &server.bind {
            super::exposure::origin(host, 80).map_err(|why| problem("a2a.server.bind", why))?;
        }
        if server.enabled && !file.gateway.require_pairing {
            warnings
                .push("require_pairing is off: anyone who can reach the listener can run the published agents".into());
        }
        let public_base_url = Some(&server.public_base_url).filter(|url| !url.is_empty()).map(|url| base_url(url));
        let announce_token = server.announce_token.as_ref().map(|token| token.resolve());
        Ok(Self {
            agents: agents::plan_all(&file, base, &mut warnings)?,
            fixed_tokens: each("gateway.paired_tokens", &file.gateway.paired_tokens, |token| {
                let token = token.resolve()?;
                let token = Some(token.expose_secret().trim()).filter(|token| !token.is_empty());
                token.map(TokenHash::of).ok_or_else(|| "the token is empty".to_owned())
            })?,
            dialects: dialects(server.versions.as_deref())?,
            public_base_url: public_base_url.transpose().map_err(|why| problem("a2a.server.public_base_url", why))?,
            announce_to: each("a2a.server.announce_to", &server.announce_to, |url| base_url(url))?,
            announce_token: announce_token.transpose().map_err(|why| problem("a2a.server.announce_token", why))?,
            sources: each("sources", &file.sources, |input| source(input, base))?,
            alerts: each("alerts", &file.alerts, |alert| {
                let url = Url::parse(alert.url.resolve()?.expose_secret()).map_err(|why| format!("bad url: {why}"))?;
                Ok(AlertTarget::new(&url, alert.events.clone(), alert.format))
            })?,
            mcp_risk: agents::risk(&file, "mcp", file.mcp.risk_profile.as_deref())?,
            path: None,
            hash: None,
            warnings,
            file,
        })
    }
}

fn each<T, U>(key: &str, items: &[T], mut read: impl FnMut(&T) -> Result<U, String>) -> Result<Vec<U>, Problem> {
    items
        .iter()
        .enumerate()
        .map(|(index, item)| read(item).map_err(|why| problem(format!("{key}[{index}]"), why)))
        .collect()
}

fn dialects(versions: Option<&[String]>) -> Result<Vec<Dialect>, Problem> {
    const KEY: &str = "a2a.server.versions";
    match versions {
        None => Ok(Dialect::ALL.into()),
        Some([]) => Err(problem(KEY, "name at least one version")),
        Some(versions) => {
            each(KEY, versions, |version| Dialect::from_version(version).ok_or("must be \"1.0\" or \"0.3\"".into()))
        }
    }
}

fn source(input: &SourceInput, base: &Path) -> Result<SourceInput, String> {
    let mut input = input.clone();
    input.allow_command_in(base);
    for secret in input.secrets_mut() {
        *secret = oacp_agents::Secret::from(secret.clone()).resolve()?;
    }
    input.validate().map_err(|why| why.to_string())?;
    Ok(input)
}

fn check_peers(client: &ClientSettings) -> Result<(), Problem> {
    let mut names: HashSet<String> =
        client.use_registry.then(|| ClientSettings::REGISTRY.to_owned()).into_iter().collect();
    let checked = each("a2a.client.peers", &client.peers, |peer| {
        base_url(peer.base_url.as_str()).map_err(|why| format!("base_url {why}"))?;
        Peer::check_name(&peer.name)?;
        names.insert(peer.name.clone()).then_some(()).ok_or_else(|| format!("the name {} is taken", peer.name))
    });
    checked.map(drop)
}

fn check_mcp_servers(file: &File) -> Result<(), Problem> {
    for (name, server) in &file.mcp_servers {
        let has_command = server.command.as_ref().is_some_and(|command| !command.is_empty());
        if has_command == server.url.is_some() {
            return Err(problem(format!("mcp_servers.{name}"), "give exactly one of command and url"));
        }
    }
    Ok(())
}
