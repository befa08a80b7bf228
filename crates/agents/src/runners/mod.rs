//! What can stand behind a published alias.

mod command;
mod demo;
mod echo;
mod model;
mod process;

pub use command::{Command, Protocol};
pub use demo::demo_agents;
pub use echo::Echo;
pub use model::{Model, ModelSettings, ToolServer};
pub use process::Program;
