//! A PostgreSQL server of a test's own.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::*;

const NOBODY: u32 = 65534;

/// A PostgreSQL server that is this test's to stop.
pub struct Cluster {
    pub process: Process,
    pub home: Setup,
}

fn program(home: &Setup, name: &str) -> Command {
    // Debian keeps the server's programs off the PATH.
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let installed = versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists()).max();
    let mut command = unprivileged(home, installed.unwrap_or_else(|| name.into()));
    command.args(["-D", "data"]);
    command
}

/// A program that runs in `home`. Neither PostgreSQL nor PgBouncer runs as root.
pub fn unprivileged(home: &Setup, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home.path(""));
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

impl Cluster {
    pub async fn new() -> Self {
        let home = Self::files().await;
        Self { process: Self::launch(&home).await, home }
    }

    /// A folder with a new cluster in `data`.
    pub async fn files() -> Setup {
        let home = Setup::new();
        std::fs::set_permissions(home.path(""), PermissionsExt::from_mode(0o777)).unwrap();
        let mut initdb = program(&home, "initdb");
        initdb.args(["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"]);
        Process::spawn(initdb).finish().await.ok();
        home
    }

    pub async fn launch(home: &Setup) -> Process {
        let mut postgres = program(home, "postgres");
        postgres.args(["-h", "127.0.0.1", "-p", &home.port.number.to_string(), "-k"]).arg(home.path(""));
        let process = Process::spawn(postgres);
        until("PostgreSQL to start", async || process.stderr().contains("ready to accept connections")).await;
        process
    }

    pub async fn stop(&mut self, signal: Signal) {
        self.process.signal(signal);
        self.process.finish().await;
    }
}

pub fn served_from(url: &str) -> Setup {
    publishing().sqlite().env("OACP_DB_PATH", url).env("OACP_SECRET_KEY", KEY).env("OACP_PANEL_TOKEN", "operator")
}
