//! What acts: the runners behind published agents, and the tools with which agents delegate.

mod approvals;
mod directory;
mod fleet;
pub mod runners;
mod secret;
pub mod settings;
pub mod tools;

pub use approvals::{Answered, Approval, Approvals, Decision, Verdict};
pub use fleet::{Audience, Fleet, FleetError, OwnAgents};
pub use secret::Secret;
