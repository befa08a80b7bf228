//! Keeps a program away from the server's secrets, with no root and nothing to install.
//!
//! The server starts its own binary as a launcher, which confines itself and then becomes the program. So a binary
//! that uses this crate calls [`take_over`] first thing in `main`.

#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod scratch;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use linux::{Launch, check_system, hide_arguments, take_over};
pub use policy::{Invocation, Mode, Protected, Sandbox, Strict};
pub use scratch::Scratch;
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Launch, check_system, hide_arguments, take_over};

fn no_sandbox(why: &str) -> String {
    format!("this system offers no sandbox ({why}); set sandbox = \"off\" to run the program without one")
}
