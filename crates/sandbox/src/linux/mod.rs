//! Landlock gives the guarantees. A mount namespace, where one may be made, lets more of the rest work as usual.
//! What an older Landlock lacks is made up for by a PID namespace and by system call filters.

mod arguments;
mod fence;
mod filters;
mod handover;
mod kernel;
mod launch;
mod launcher;
mod mounts;
mod privileges;
mod processes;
mod rules;

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

pub use arguments::hide_arguments;
pub use kernel::check_system;
pub use launch::Launch;

/// The running binary, even if an upgrade has replaced its file.
const OWN_BINARY: &str = "/proc/self/exe";

/// The first argument with which the binary is one of the sandbox's helpers.
const LAUNCH: &str = "--sandbox-launch";
const INIT: &str = "--sandbox-init";
const PROBE: &str = "--sandbox-probe";

/// Does a helper's job, if this process was started as one. No thread may have been started yet.
pub fn take_over() -> Option<ExitCode> {
    let outcome = match std::env::args_os().nth(1)?.to_str()? {
        LAUNCH => launcher::run(),
        INIT => processes::init(),
        PROBE => mounts::probe().and_then(|()| processes::PidNamespace::if_needed().map(drop)),
        _ => return None,
    };
    Some(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Names the path that an error is about.
fn at<E: Display>(path: &Path) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}
