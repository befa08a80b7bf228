use oacp_egress::{HostRule, Policy};
use serde::{Deserialize, Serialize};

/// Who vouches for an address. It is stored in place of a policy, so that tightening the settings takes hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clearance {
    /// The operator, or a holder of the registry token, chose the address.
    pub trusted: bool,
    /// A document from a public address named it.
    pub public: bool,
}

/// The settings from which a clearance gets its policy.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// Opens http and private addresses to everyone.
    pub relaxed: bool,
    /// Private hosts that are open to the trusted.
    pub hosts: Vec<HostRule>,
}

impl Guard {
    pub fn policy(&self, clearance: Clearance) -> Policy {
        let mut policy = if self.relaxed { Policy::relaxed() } else { Policy::default() };
        if clearance.trusted && !self.relaxed {
            policy = policy.with_hosts(&self.hosts);
        }
        if clearance.public { policy.public_only() } else { policy }
    }
}
