//! What the operator set: flags and variables, the configuration file, and the state folder.

mod agents;
mod config;
mod database;
mod database_folder;
mod exposure;
pub mod file;
mod flags;
mod inherit;
pub mod sandbox;
mod source;
pub mod state;

pub use config::Config;
pub use database_folder::{DatabaseFolder, Temporary};
pub use exposure::{Exposure, Listeners, reachable};
pub use flags::{ConfigFlag, DatabaseFlags, LogFlags, LogFormat, ServeFlags, TrustFlags, base_url, seconds};
pub use oacp_gateway::read_text;
pub use source::nearest;
