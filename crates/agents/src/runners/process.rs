//! Starting a program so that nothing of it outlives its turn, not even if we are killed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use oacp_gateway::Output;
use oacp_sandbox::{Invocation, Launch, Protected, Sandbox, Scratch};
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
    /// Absent with `sandbox = "off"`.
    pub sandbox: Option<Sandbox>,
}

/// What a command agent is told of its turn.
pub(super) struct Context<'a> {
    pub id: &'a str,
    pub task_id: &'a str,
    pub folder: &'a Path,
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
    _scratch: Option<Scratch>,
}

impl Group {
    fn led_by(child: &Child, scratch: Option<Scratch>) -> Self {
        let id = child.id().and_then(|id| i32::try_from(id).ok()).unwrap_or_default();
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).env_clear().process_group(id);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let watchdog =
            watchdog.inspect_err(|error| tracing::warn!(%error, "no watchdog: a program would outlive a crash"));
        Self { id: Pid::from_raw(id), _watchdog: watchdog.ok(), _scratch: scratch }
    }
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
        obstacles.extend(self.sandbox.iter().flat_map(Sandbox::obstacles));
        obstacles
    }

    /// Starts the program with no shell. The error is for the operator.
    pub(super) async fn start(&self, protected: &Protected, context: Option<Context<'_>>) -> Result<Running, String> {
        let invocation = self.invocation(context)?;
        let running = self.spawn(&invocation, protected).await;
        running.map_err(|why| format!("cannot start {} in {}: {why}", self.argv[0], self.cwd.display()))
    }

    fn invocation(&self, context: Option<Context<'_>>) -> Result<Invocation, String> {
        let (name, arguments) = self.argv.split_first().ok_or("the command is empty")?;
        let inherited = INHERITED.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let mut env: Vec<(OsString, OsString)> = inherited.collect();
        for (name, value) in &self.env {
            env.push((name.into(), value.resolve()?.expose_secret().into()));
        }
        if let Some(context) = &context {
            env.push(("A2A_TASK_ID".into(), context.task_id.into()));
            env.push(("A2A_CONTEXT_ID".into(), context.id.into()));
            env.push(("A2A_STATE_DIR".into(), context.folder.into()));
        }
        Ok(Invocation {
            // Whether a relative path starts at the child's folder or at ours differs between systems.
            program: if name.contains('/') { self.cwd.join(name) } else { name.into() },
            arguments: arguments.to_vec(),
            cwd: self.cwd.clone(),
            env,
            own_folders: context.iter().map(|context| context.folder.to_owned()).collect(),
        })
    }

    async fn spawn(&self, invocation: &Invocation, protected: &Protected) -> Result<Running, String> {
        let (mut launch, mut command) = match &self.sandbox {
            Some(sandbox) => {
                Launch::new(invocation, sandbox, protected).map(|(launch, command)| (Some(launch), command))?
            }
            None => {
                let mut command = Command::from(invocation.command());
                command.stdin(Stdio::piped());
                (None, command)
            }
        };
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| error.to_string())?;
        drop(command);
        let group = Group::led_by(&child, launch.as_mut().and_then(Launch::take_scratch));
        let stdin = match launch {
            Some(launch) => Some(launch.finish().await?),
            None => child.stdin.take(),
        };
        let pipes = stdin.zip(child.stdout.take()).zip(child.stderr.take());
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
