use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use super::{Oacp, Output, Port, Postgres, Process};

/// PostgreSQL needs a token and a key. Servers on it get these, unless a test sets others.
const PANEL_TOKEN: &str = "the-token-of-all-replicas";
const SECRET_KEY: &str = "5f1c0de55f1c0de55f1c0de55f1c0de55f1c0de55f1c0de55f1c0de55f1c0de5";

/// A folder to run `oacp` in, with a port, a state folder, a database and an environment of its own.
pub struct Setup {
    pub port: Port,
    /// Flags of `oacp serve`. A change counts from the next start.
    pub flags: Vec<String>,
    /// Variables of every command.
    pub variables: BTreeMap<String, String>,
    folder: Arc<TempDir>,
    postgres: Arc<OnceLock<Option<Postgres>>>,
}

fn entries(folder: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

impl Setup {
    pub fn new() -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        Self { port: Port::reserve(), flags: Vec::new(), variables: BTreeMap::new(), folder, postgres: Arc::default() }
    }

    /// The same folder, database, flags and variables, on another port.
    pub fn replica(&self) -> Self {
        let (folder, postgres) = (self.folder.clone(), self.postgres.clone());
        Self { port: Port::reserve(), flags: self.flags.clone(), variables: self.variables.clone(), folder, postgres }
    }

    /// Uses `oacp.db` even when PostgreSQL is at hand, as a test must that needs no panel token or a made one.
    pub fn sqlite(self) -> Self {
        Self { postgres: Arc::new(OnceLock::from(None)), ..self }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn config(self, toml: &str) -> Self {
        self.file("oacp.toml", toml)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A file's text, or "" if it is not there.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    /// A path in the folder. The state folder is `state/oacp`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Each database's part of the state folder.
    pub fn database_folders(&self) -> Vec<PathBuf> {
        entries(self.path("state/oacp/databases"))
    }

    /// The folders of command agents' contexts, of all databases.
    pub fn context_folders(&self) -> Vec<PathBuf> {
        self.database_folders().into_iter().flat_map(|folder| entries(folder.join("contexts"))).collect()
    }

    /// The token that every command is given, once PostgreSQL is in use.
    pub(super) fn postgres_token(&self) -> Option<&'static str> {
        self.postgres.get()?.as_ref().map(|_| PANEL_TOKEN)
    }

    pub fn url(&self) -> String {
        self.port.url()
    }

    pub fn postgres(&self) -> Option<&Postgres> {
        self.postgres.get_or_init(Postgres::fresh).as_ref()
    }

    /// `oacp ARGS`, aimed at this setup's server and database.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_oacp"));
        command.args(args).current_dir(self.folder.path()).env_clear();
        for name in ["PATH", "LLVM_PROFILE_FILE"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.env("HOME", self.folder.path()).env("XDG_STATE_HOME", self.path("state")).env("OACP_URL", self.url());
        let opens_database = matches!(args.first(), Some(&("serve" | "db"))) && !args.contains(&"--demo");
        if let Some(postgres) = opens_database.then(|| self.postgres()).flatten() {
            command.env("OACP_DB_PATH", postgres.url.as_str()).env("OACP_SECRET_KEY", SECRET_KEY);
        }
        // The bridge may start before its server, and must have that server's token by then.
        if args.first() == Some(&"mcp") {
            self.postgres();
        }
        command.envs(self.postgres_token().map(|token| ("OACP_PANEL_TOKEN", token)));
        command.envs(&self.variables);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args))
    }

    /// Runs `oacp ARGS` to its end.
    pub async fn cli(&self, args: &[&str]) -> Output {
        self.spawn(args).finish().await
    }

    /// Starts `oacp serve` without waiting for it.
    pub fn serve(&self) -> Process {
        let port = self.port.number.to_string();
        let mut args = vec!["serve", "--port", &port];
        args.extend(self.flags.iter().map(String::as_str));
        self.spawn(&args)
    }

    pub async fn start(self) -> Oacp {
        Oacp::launch(self).await
    }

    /// What `oacp serve` says when it will not start.
    pub async fn refusal(&self) -> String {
        let output = self.serve().finish().await;
        assert!(matches!(output.code, Some(1 | 2)), "{output:?}");
        output.stderr
    }
}
