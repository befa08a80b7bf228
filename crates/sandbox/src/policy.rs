//! What a program is, and what it may reach.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

/// The values of the `sandbox` key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Default,
    Strict,
    Off,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sandbox {
    Default,
    Strict(Strict),
}

/// All paths are absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Strict {
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub network: bool,
}

impl Sandbox {
    pub fn strict(&self) -> Option<&Strict> {
        match self {
            Self::Default => None,
            Self::Strict(strict) => Some(strict),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.strict().is_some_and(|strict| !strict.network)
    }

    /// What would keep a program from starting in it now.
    pub fn obstacles(&self) -> Vec<String> {
        let listed = self.strict().into_iter().flat_map(|strict| strict.writable.iter().chain(&strict.readable));
        let missing = listed.filter(|path| !path.exists());
        let missing = missing.map(|path| format!("there is no {}, which writable or readable names", path.display()));
        crate::check_system().err().into_iter().chain(missing).collect()
    }
}

/// The server's own files, which no sandboxed program may read or change. All paths are absolute.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Protected {
    pub state_folder: PathBuf,
    pub settings: Option<PathBuf>,
    /// An SQLite file. Its companions are protected with it.
    pub database: Option<PathBuf>,
    /// The files with which the server logs in to PostgreSQL.
    pub logins: Vec<PathBuf>,
}

/// One run of a program. It holds secrets, so it cannot be printed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    /// The whole environment. Of two values for a name, the later counts.
    pub env: Vec<(OsString, OsString)>,
    /// Folders inside the state folder that are the program's own.
    pub own_folders: Vec<PathBuf>,
}

impl Invocation {
    /// The program as it runs with no sandbox.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.cwd).env_clear().envs(self.env.iter().cloned());
        command
    }
}
