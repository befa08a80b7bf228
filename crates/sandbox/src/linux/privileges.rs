//! What Landlock does not take away.

use std::io;

use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, capability_is_in_bounding_set, clear_ambient_capability_set,
    remove_capability_from_bounding_set, set_capabilities, set_no_new_privs,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// On x86-64, each system call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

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

/// Allows only Unix sockets. Landlock's own rules know just some protocols, and io_uring makes sockets by itself.
pub fn forbid_network() -> Result<(), seccompiler::Error> {
    let not_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let calls = [(libc::SYS_socket, vec![SeccompRule::new(vec![not_unix])?]), (libc::SYS_io_uring_setup, Vec::new())];
    let calls = calls.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(calls.collect(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
