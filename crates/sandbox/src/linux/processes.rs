//! A PID namespace, in which a program can name no process but its own. It stands in for Landlock's signal scope.
//!
//! The launcher cannot enter it, so it stays behind as the program's parent.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::mount::{MountFlags, mount};
use rustix::process::{Signal, WaitOptions, getpid, kill_process, wait};
use rustix::thread::{
    CapabilitySet, UnshareFlags, capabilities, configure_capability_in_ambient_set, set_capabilities,
};

use super::{INIT, OWN_BINARY, kernel, mounts};

/// How long the init process rests when it has no orphan to wait for.
const REST: Duration = Duration::from_millis(200);

/// All in the namespace die with its init process, which is in the launcher's process group.
pub struct PidNamespace {
    init: Child,
}

impl PidNamespace {
    /// Call it inside the user namespace. Our later children start in the new one.
    pub fn if_needed() -> io::Result<Option<Self>> {
        if kernel::has_scopes() {
            return Ok(None);
        }
        mounts::unshare(UnshareFlags::NEWPID)?;
        // Only a process inside can mount its /proc, and this keeps the right to do so across exec.
        let mut sets = capabilities(None)?;
        sets.inheritable = CapabilitySet::SYS_ADMIN;
        set_capabilities(None, sets)?;
        configure_capability_in_ambient_set(CapabilitySet::SYS_ADMIN, true)?;

        let (mut ready, writer) = io::pipe()?;
        let init =
            Command::new(OWN_BINARY).arg(INIT).stdin(Stdio::null()).stdout(writer).stderr(Stdio::null()).spawn()?;
        let namespace = Self { init };
        ready.read_exact(&mut [0]).map_err(|_| io::Error::other("/proc could not be mounted"))?;
        Ok(Some(namespace))
    }

    /// Runs the program, and ends as it ends.
    pub fn run(self, mut command: Command, server: &UnixStream) -> io::Result<Infallible> {
        // In a group of its own, its `kill 0` does not reach us.
        let mut program = command.process_group(0).spawn()?;
        drop(command);
        server.shutdown(std::net::Shutdown::Both)?;
        let status = program.wait()?;
        drop(self);
        if let Some(signal) = status.signal().and_then(Signal::from_named_raw) {
            kill_process(getpid(), signal)?;
        }
        // We survive a few signals, such as SIGPIPE. Those are reported as a shell does.
        std::process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
    }
}

impl Drop for PidNamespace {
    fn drop(&mut self) {
        drop(self.init.kill().and_then(|()| self.init.wait()));
    }
}

/// The namespace's first process. The kernel keeps the program's signals from it.
pub fn init() -> io::Result<()> {
    mount("proc", "/proc", "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None)?;
    io::stdout().write_all(b"\n")?;
    loop {
        if wait(WaitOptions::empty()).is_err() {
            std::thread::sleep(REST);
        }
    }
}
