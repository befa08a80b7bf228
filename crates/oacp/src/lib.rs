//! The `oacp` program: settings, the server and its routes, and the command line.

mod cli;
mod http;
mod server;
mod settings;

pub use cli::{command, main};

const VERSION: &str = env!("CARGO_PKG_VERSION");
