//! What Landlock does not take away.

use std::io;

use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, capability_is_in_bounding_set, clear_ambient_capability_set,
    remove_capability_from_bounding_set, set_capabilities, set_no_new_privs,
};

/// With some capabilities, root reads another process's environment in spite of Landlock.
pub fn drop_capabilities() -> io::Result<()> {
    set_no_new_privs(true)?;
    // Without this one the bounding set cannot shrink, but no_new_privs keeps it from granting anything.
    if capabilities(None)?.effective.contains(CapabilitySet::SETPCAP) {
        let all = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
        for capability in all.filter(|capability| capability_is_in_bounding_set(*capability) == Ok(true)) {
            remove_capability_from_bounding_set(capability)?;
        }
    }
    clear_ambient_capability_set()?;
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}
