//! What this kernel's Landlock can do.

use landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, Scope};

use crate::no_sandbox;

pub fn check_system() -> Result<(), String> {
    let created = demanding().handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create);
    created.map(drop).map_err(|_| no_sandbox("it needs Linux 5.13 or later, with Landlock enabled"))
}

/// Since ABI 3, in Linux 6.2.
pub fn limits_truncation() -> bool {
    demanding().handle_access(AccessFs::Truncate).is_ok()
}

/// Whether it keeps signals and abstract sockets inside the sandbox. Since ABI 6, in Linux 6.12.
pub fn has_scopes() -> bool {
    demanding().scope(Scope::Signal | Scope::AbstractUnixSocket).is_ok()
}

fn demanding() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}
