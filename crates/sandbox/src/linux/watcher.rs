//! The helper that covers a file again when an editor has replaced it. It dies with the program's process group.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, kill_current_process_group};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, configure_capability_in_ambient_set};

use super::{OWN_BINARY, WATCH, mounts};

/// Leaves the binary that is its input running as an orphan: a program may wait for all of its children.
const DETACH: &str = r#"trap '' HUP INT TERM; exec 3<&0; /proc/self/fd/3 "$@" &"#;

/// A rename over a file wakes the watcher at once, but moving it aside does not. Inotify would tell of both, but
/// allows a user too few instances to spend one on each turn.
const PERIOD: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// Call it inside the namespaces, and before Landlock, which puts the watcher out of the program's reach.
pub fn start(files: &[PathBuf]) -> io::Result<()> {
    let sets = CapabilitySets { inheritable: CapabilitySet::SYS_ADMIN, ..capabilities(None)? };
    rustix::thread::set_capabilities(None, sets)?;
    configure_capability_in_ambient_set(CapabilitySet::SYS_ADMIN, true)?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", DETACH, "sh", WATCH]).args(files);
    let status = shell.stdin(File::open(OWN_BINARY)?).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    status.success().then_some(()).ok_or_else(|| io::Error::other(format!("its watcher did not start ({status})")))
}

pub fn run(files: &[PathBuf]) -> io::Result<()> {
    let outcome = keep_covered(files);
    // The program must not run on beside an open file.
    kill_current_process_group(Signal::KILL)?;
    outcome
}

fn keep_covered(files: &[PathBuf]) -> io::Result<()> {
    let mount_table = File::open("/proc/self/mountinfo")?;
    let is_open = |file: &PathBuf| file.symlink_metadata().is_ok_and(|file| !file.file_type().is_char_device());
    loop {
        for file in files.iter().filter(|file| is_open(file)) {
            // It may have been replaced once more in the meantime.
            if mounts::cover(file).is_err() && is_open(file) {
                mounts::cover(file)?;
            }
        }
        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&mount_table, PollFlags::PRI)], Some(&PERIOD)))?;
    }
}
