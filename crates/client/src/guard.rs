use oacp_egress::{HostRule, Policy};
use serde::{Deserialize, Serialize};

/// Who vouches for an address. It is stored in place of a policy, so that tightening the settings takes hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clearance {
    /// The operator, or a holder of the registry token, chose the address.
    pub trusted: bool,
    /// A document from a public address named it.
    pub public: bool,
    /// Someone with no token registered it, and not from the server's own account.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stranger: bool,
}

impl Clearance {
    pub const OPERATOR: Self = Self { trusted: true, public: false, stranger: false };
}

/// The settings from which a clearance gets its policy.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// Opens http and private addresses.
    pub relaxed: bool,
    /// Whether that holds for strangers too. In local mode alone, it does not.
    pub relaxed_for_strangers: bool,
    /// Private hosts that are open to the trusted.
    pub hosts: Vec<HostRule>,
}

impl Guard {
    pub fn policy(&self, clearance: Clearance) -> Policy {
        let relaxed = if clearance.stranger && !clearance.trusted { self.relaxed_for_strangers } else { self.relaxed };
        let mut policy = if relaxed { Policy::relaxed() } else { Policy::default() };
        if clearance.trusted && !relaxed {
            policy = policy.with_hosts(&self.hosts);
        }
        if clearance.public { policy.public_only() } else { policy }
    }
}
