//! Starting a program so that nothing of it outlives its turn, not even if we are killed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use oacp_gateway::Output;
use oacp_store::secrets::ExposeSecret;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::Secret;

/// All that a program gets of our own environment.
const INHERITED: [&str; 4] = ["PATH", "HOME", "LANG", "TMPDIR"];

/// Waits for its input to close, which happens however we die, and then kills its process group.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

#[derive(Clone, Debug)]
pub struct Program {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, Secret>,
}

pub(super) struct Running {
    pub child: Child,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    pub group: Group,
}

/// A process group, killed when this is dropped. While the watchdog lives, the group's id cannot be reused.
pub(super) struct Group {
    id: Option<Pid>,
    _watchdog: Option<Child>,
}

impl Drop for Group {
    fn drop(&mut self) {
        // An error only says that the group is gone already.
        self.id.map(|id| kill_process_group(id, Signal::KILL));
    }
}

impl Program {
    /// What would keep it from starting now.
    pub fn obstacles(&self) -> Vec<String> {
        let mut obstacles: Vec<String> = self.env.values().filter_map(|value| value.resolve().err()).collect();
        let own_path = self.env.get("PATH").and_then(|path| Some(path.resolve().ok()?.expose_secret().into()));
        let path = own_path.or_else(|| std::env::var_os("PATH"));
        let exists = |name: &str| match &path {
            _ if name.contains('/') => self.cwd.join(name).is_file(),
            Some(path) => std::env::split_paths(path).any(|folder| self.cwd.join(folder).join(name).is_file()),
            None => true,
        };
        if !self.cwd.is_dir() {
            obstacles.push(format!("there is no folder {}", self.cwd.display()));
        } else if let Some(name) = self.argv.first().filter(|name| !exists(name)) {
            obstacles.push(format!("there is no program {name:?}"));
        }
        obstacles
    }

    /// Starts the program with no shell. The error is for the operator.
    pub(super) fn start(&self, extra_env: &[(&str, &std::ffi::OsStr)]) -> Result<Running, String> {
        let (name, arguments) = self.argv.split_first().ok_or("the command is empty")?;
        // Whether a relative path starts at the child's folder or at ours differs between systems.
        let mut command = Command::new(if name.contains('/') { self.cwd.join(name) } else { name.into() });
        command.args(arguments).current_dir(&self.cwd).process_group(0).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        for (name, value) in &self.env {
            command.env(name, value.resolve()?.expose_secret());
        }
        command.envs(extra_env.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().map_err(|error| format!("cannot start {name} in {}: {error}", self.cwd.display()))?;
        let id = child.id().and_then(|id| i32::try_from(id).ok()).unwrap_or_default();
        let mut watchdog = Command::new("/bin/sh");
        watchdog
            .args(["-c", WATCHDOG])
            .env_clear()
            .process_group(id)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let watchdog =
            watchdog.spawn().inspect_err(|error| tracing::warn!(%error, "no watchdog: {name} would outlive a crash"));
        let group = Group { id: Pid::from_raw(id), _watchdog: watchdog.ok() };
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or("the program has no pipes")?;
        Ok(Running { child, stdin, stdout, stderr, group })
    }
}

/// Keeps the end of a program's standard error for the operator.
pub(super) async fn keep_diagnostics(stderr: &mut ChildStderr, output: &Output) {
    let mut buffer = vec![0; 8 << 10];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        output.diagnostics(&buffer[..length]);
    }
}
