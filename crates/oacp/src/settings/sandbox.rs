//! From the keys `sandbox`, `writable`, `readable` and `network` to a sandbox, and the files that it protects.

use std::path::{Path, PathBuf};

use oacp_agents::settings::McpServer;
use oacp_sandbox::{Mode, Protected, Sandbox, Strict};
use oacp_store::Location;

use super::file::Agent;
use super::source::{Problem, problem};
use super::{Config, ServeFlags, state};

/// The keys of one table.
pub(super) struct SandboxKeys<'a> {
    table: String,
    mode: Option<Mode>,
    writable: &'a [PathBuf],
    readable: &'a [PathBuf],
    network: Option<bool>,
}

impl<'a> SandboxKeys<'a> {
    pub fn of_agent(alias: &str, agent: &'a Agent) -> Self {
        let Agent { sandbox, writable, readable, network, .. } = agent;
        Self { table: format!("agents.{alias}"), mode: *sandbox, writable, readable, network: *network }
    }

    pub fn of_server(name: &str, server: &'a McpServer) -> Self {
        let McpServer { sandbox, writable, readable, network, .. } = server;
        Self { table: format!("mcp_servers.{name}"), mode: *sandbox, writable, readable, network: *network }
    }

    /// The sandbox of the table's command, if it has one. Without a command, the keys would only mislead.
    pub fn plan(&self, command: Option<&[String]>, base: &Path) -> Result<Option<Sandbox>, Problem> {
        let strict_keys = [
            ("writable", !self.writable.is_empty()),
            ("readable", !self.readable.is_empty()),
            ("network", self.network == Some(false)),
        ];
        let strict_key = strict_keys.into_iter().find_map(|(name, is_set)| is_set.then_some(name));
        if command.is_none() {
            let why = "only a table with a command has a sandbox; each of an agent's MCP servers has its own";
            return self.mode.map(|_| "sandbox").or(strict_key).map_or(Ok(None), |name| Err(self.problem(name, why)));
        }
        match (self.mode.unwrap_or_default(), strict_key) {
            (Mode::Strict, _) => Ok(Some(Sandbox::Strict(Strict {
                writable: self.paths("writable", self.writable, base)?,
                readable: self.paths("readable", self.readable, base)?,
                network: self.network.unwrap_or(true),
            }))),
            (_, Some(name)) => Err(self.problem(name, "it has no effect without sandbox = \"strict\"")),
            (Mode::Default, None) => Ok(Some(Sandbox::Default)),
            (Mode::Off, None) => Ok(None),
        }
    }

    fn paths(&self, name: &str, paths: &[PathBuf], base: &Path) -> Result<Vec<PathBuf>, Problem> {
        let resolve = |path: &PathBuf| match path.strip_prefix("~") {
            Ok(rest) => std::env::home_dir().map(|home| base.join(home).join(rest)).ok_or("there is no home folder"),
            Err(_) if path.as_os_str().is_empty() => Err("a path is empty"),
            Err(_) => Ok(base.join(path)),
        };
        paths.iter().map(|path| resolve(path).map_err(|why| self.problem(name, why))).collect()
    }

    fn problem(&self, name: &str, why: &str) -> Problem {
        problem(format!("{}.{name}", self.table), why)
    }
}

/// What this server keeps from its programs.
pub fn protected(flags: &ServeFlags, config: &Config) -> Result<Protected, String> {
    let absolute = |path: &Path| std::path::absolute(path).map_err(|why| format!("{}: {why}", path.display()));
    let database = match &flags.database.db {
        Location::File(path) => Some(absolute(path)?),
        Location::Postgres(_) | Location::Memory => None,
    };
    let logins = flags.database.db.login_files().iter().map(|file| absolute(file)).collect::<Result<_, _>>()?;
    Ok(Protected { state_folder: absolute(&state::folder()?)?, settings: config.path.clone(), database, logins })
}

/// Takes tokens and the database's URL out of the command line that other processes see.
pub fn hide_secret_flags() {
    let is_secret = |flag: &str, value: &str| {
        (flag.starts_with("--") && flag.ends_with("-token")) || (flag == "--db" && value.contains("://"))
    };
    if let Err(error) = oacp_sandbox::hide_arguments(is_secret) {
        tracing::warn!(%error, "other programs can read this command line; give its secrets in variables instead");
    }
}
