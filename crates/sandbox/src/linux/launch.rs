//! The server's side of starting a program in the sandbox.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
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
        let mut order = Order {
            invocation: invocation.clone(),
            sandbox: sandbox.clone(),
            protected: protected.clone(),
            mechanism: mechanism()?,
            home: std::env::home_dir(),
        };
        let scratch = needs_scratch(&order)?.then(|| Scratch::new(state_folder).map_err(at(state_folder)));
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
fn mechanism() -> io::Result<Mechanism> {
    static FOUND: OnceLock<Mechanism> = OnceLock::new();
    if let Some(mechanism) = FOUND.get() {
        return Ok(*mechanism);
    }
    let status = std::process::Command::new(OWN_BINARY).arg(PROBE).env_clear().stdin(Stdio::null()).status()?;
    Ok(*FOUND.get_or_init(|| if status.success() { Mechanism::Namespaces } else { Mechanism::LandlockAlone }))
}

/// With Landlock alone, nothing can be created in the usual folder if something protected lies beneath it.
fn needs_scratch(order: &Order) -> io::Result<bool> {
    if order.sandbox.strict().is_some() {
        return Ok(true);
    }
    let named = order.invocation.env.iter().rfind(|(name, _)| name == "TMPDIR");
    let usual = std::fs::canonicalize(named.map_or("/tmp".as_ref(), |(_, folder)| folder.as_os_str()));
    match usual {
        Ok(usual) if order.mechanism == Mechanism::LandlockAlone => {
            Ok(Fence::around(&order.protected)?.passes_through(&usual))
        }
        _ => Ok(false),
    }
}
