//! The `oacp` program: settings, the server and its routes, and the command line.

mod cli;
mod http;
mod server;
mod settings;

pub use cli::{command, main};
pub use settings::file::File as ConfigFile;

const VERSION: &str = env!("CARGO_PKG_VERSION");
