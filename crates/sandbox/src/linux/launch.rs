//! The server's side of starting a program in the sandbox.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::sync::OnceLock;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, Command};

use super::fence::Fence;
use super::handover::{Mechanism, Order, send_input};
use super::{LAUNCH, OWN_BINARY, PROBE, at};
use crate::{Invocation, Protected, Sandbox, Scratch};

/// A program that has yet to start. Spawn the command that comes with it, drop that, and call [`Self::finish`].
pub struct Launch {
    order: Order,
    socket: UnixStream,
    scratch: Option<Scratch>,
}

impl Launch {
    /// The command's process becomes the program. Its standard input is taken.
    pub fn new(invocation: &Invocation, sandbox: &Sandbox, protected: &Protected) -> Result<(Self, Command), String> {
        match sandbox.obstacles().into_iter().next() {
            Some(obstacle) => Err(obstacle),
            None => Self::prepare(invocation, sandbox, protected).map_err(|error| error.to_string()),
        }
    }

    fn prepare(invocation: &Invocation, sandbox: &Sandbox, protected: &Protected) -> io::Result<(Self, Command)> {
        let state_folder = &protected.state_folder;
        DirBuilder::new().recursive(true).mode(0o700).create(state_folder).map_err(at(state_folder))?;
        let fence = Fence::around(protected)?;
        // A mount on the root would hide nothing.
        let can_mount = !fence.holders().contains(Path::new("/")) && has_namespaces()?;
        let mut order = Order {
            invocation: invocation.clone(),
            sandbox: sandbox.clone(),
            protected: protected.clone(),
            mechanism: if can_mount { Mechanism::Namespaces } else { Mechanism::LandlockAlone },
            home: std::env::home_dir(),
        };
        let scratch = needs_scratch(&order, &fence).then(|| Scratch::new(state_folder).map_err(at(state_folder)));
        let scratch = scratch.transpose()?;
        if let Some(scratch) = &scratch {
            order.invocation.env.push(("TMPDIR".into(), scratch.path().into()));
            order.invocation.own_folders.push(scratch.path().into());
        }
        let (socket, launchers_end) = UnixStream::pair()?;
        let mut command = Command::new(OWN_BINARY);
        // The program's variables, such as LD_PRELOAD, must not act on the launcher.
        command.arg0("oacp").arg(LAUNCH).env_clear().current_dir("/").stdin(OwnedFd::from(launchers_end));
        Ok((Self { order, socket, scratch }, command))
    }

    /// The private `TMPDIR`, if there is one. Keep it until the program is dead.
    pub fn take_scratch(&mut self) -> Option<Scratch> {
        self.scratch.take()
    }

    /// Lets the program start, and gives its standard input.
    pub async fn finish(self) -> Result<ChildStdin, String> {
        self.hand_over().await.map_err(|error| error.to_string())
    }

    async fn hand_over(self) -> io::Result<ChildStdin> {
        let (reader, writer) = io::pipe()?;
        send_input(&self.socket, reader)?;
        self.socket.set_nonblocking(true)?;
        let mut socket = tokio::net::UnixStream::from_std(self.socket)?;
        socket.write_all(&serde_json::to_vec(&self.order)?).await?;
        socket.write_all(b"\n").await?;
        let mut failure = String::new();
        socket.read_to_string(&mut failure).await?;
        if !failure.is_empty() {
            return Err(io::Error::other(failure));
        }
        ChildStdin::from_std(OwnedFd::from(writer).into())
    }
}

/// Only trying tells whether namespaces work: a sysctl, seccomp or AppArmor may each forbid a different step.
fn has_namespaces() -> io::Result<bool> {
    static FOUND: OnceLock<bool> = OnceLock::new();
    if let Some(found) = FOUND.get() {
        return Ok(*found);
    }
    let status = std::process::Command::new(OWN_BINARY).arg(PROBE).env_clear().stdin(Stdio::null()).status()?;
    Ok(*FOUND.get_or_init(|| status.success()))
}

/// Whether the program could create nothing in the usual temporary folder.
fn needs_scratch(order: &Order, fence: &Fence) -> bool {
    let named = order.invocation.env.iter().rfind(|(name, _)| name == "TMPDIR");
    let usual = named.map_or(Path::new("/tmp"), |(_, folder)| Path::new(folder));
    let is_closed = |folder: &Path| match order.mechanism {
        Mechanism::Namespaces => fence.holders().contains(folder),
        Mechanism::LandlockAlone => fence.passes_through(folder),
    };
    order.sandbox.strict().is_some() || usual.canonicalize().is_ok_and(|usual| is_closed(&usual))
}
