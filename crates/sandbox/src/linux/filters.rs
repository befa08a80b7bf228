//! The system calls that are refused where Landlock cannot judge them. A filter sees only their numeric arguments.

use libc::{EACCES, ENOSYS, EPERM};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, Error, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::handover::{Mechanism, Order};
use super::kernel;

/// On x86-64, each system call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

/// `ioctl`, `rt_sigqueueinfo` and `rt_tgsigqueueinfo`, whose second numbers also differ in the other bits.
const X32_ONLY: [i64; 3] = [X32 | 514, X32 | 524, X32 | 536];

/// These name the process that a file's `SIGIO` goes to, as `F_SETOWN` does.
const F_SETOWN_EX: i32 = 15;
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;

pub fn apply(order: &Order) -> Result<(), Error> {
    let is_alone = order.mechanism == Mechanism::LandlockAlone;
    if order.sandbox.is_offline() {
        forbid_network()?;
    }
    // Mounts hide the protected files, but not all that a strict program may only read.
    if !kernel::limits_truncation() && (is_alone || order.sandbox.strict().is_some()) {
        forbid_truncation()?;
    }
    if !kernel::has_scopes() {
        forbid_typing()?;
        if is_alone {
            forbid_signals()?;
        }
    }
    Ok(())
}

/// Landlock's own rules know just some protocols, and io_uring makes sockets by itself.
fn forbid_network() -> Result<(), Error> {
    let mut calls = vec![always(libc::SYS_io_uring_setup)];
    if kernel::has_scopes() {
        calls.push(when(libc::SYS_socket, [vec![argument(0, Ne, libc::AF_UNIX)?]])?);
    } else {
        // Only a connected pair of streams cannot be pointed at an abstract address. SOCK_RAW means SOCK_DGRAM here.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| argument(1, MaskedEq(0xf), kind));
        calls.push(when_any(libc::SYS_socketpair, datagrams)?);
        calls.push(always(libc::SYS_socket));
    }
    refuse(EACCES, calls)
}

/// Leaves the ways to truncate that open the file for writing, which Landlock does judge.
fn forbid_truncation() -> Result<(), Error> {
    let mask = (libc::O_ACCMODE | libc::O_TRUNC) as u64;
    // The mode with both bits set opens for neither reading nor writing.
    let modes = [libc::O_RDONLY, libc::O_ACCMODE];
    let truncates = |flags| modes.map(|mode| argument(flags, MaskedEq(mask), mode | libc::O_TRUNC));
    let calls = vec![
        always(libc::SYS_truncate),
        when_any(libc::SYS_openat, truncates(2))?,
        #[cfg(target_arch = "x86_64")]
        when_any(libc::SYS_open, truncates(1))?,
    ];
    refuse(EACCES, calls)?;
    // Their flags are out of a filter's sight. Told that they are missing, programs use `openat`.
    refuse(ENOSYS, vec![always(libc::SYS_openat2), always(libc::SYS_io_uring_setup)])
}

/// Older kernels let a program type into the server's terminal, Ctrl-C included.
fn forbid_typing() -> Result<(), Error> {
    let typing = when_any(libc::SYS_ioctl, [argument(1, Eq, libc::TIOCSTI as i32)])?;
    refuse(EPERM, X32_ONLY.map(always).into_iter().chain([typing]).collect())
}

/// Leaves the targets that are known to be the program's: its first process, its group, and the sender's group.
fn forbid_signals() -> Result<(), Error> {
    let own = rustix::process::getpid().as_raw_nonzero().get();
    let foreign = |target| [0, own, -own].map(|id| argument(target, Ne, id)).into_iter().collect::<Result<Vec<_>, _>>();
    // Signal 0 only asks whether a process exists.
    let sends = |call, signal| when(call, [[foreign(0)?, vec![argument(signal, Ne, 0)?]].concat()]);
    let sets_owner = [vec![argument(1, Eq, libc::F_SETOWN)?], foreign(2)?].concat();
    let calls = vec![
        sends(libc::SYS_kill, 1)?,
        sends(libc::SYS_tkill, 1)?,
        sends(libc::SYS_tgkill, 2)?,
        sends(libc::SYS_rt_sigqueueinfo, 1)?,
        sends(libc::SYS_rt_tgsigqueueinfo, 2)?,
        // Having joined the server's group, it could signal that as its own.
        when(libc::SYS_setpgid, [foreign(1)?])?,
        when(libc::SYS_fcntl, [sets_owner, vec![argument(1, Eq, F_SETOWN_EX)?]])?,
        when_any(libc::SYS_ioctl, [FIOSETOWN, SIOCSPGRP].map(|request| argument(1, Eq, request)))?,
    ];
    refuse(EPERM, calls)?;
    refuse(ENOSYS, vec![always(libc::SYS_pidfd_send_signal)])
}

struct Call {
    number: i64,
    /// With none, every use matches.
    rules: Vec<SeccompRule>,
}

fn always(number: i64) -> Call {
    Call { number, rules: Vec::new() }
}

/// Matches if all the conditions of one case hold.
fn when(number: i64, cases: impl IntoIterator<Item = Vec<SeccompCondition>>) -> Result<Call, Error> {
    Ok(Call { number, rules: cases.into_iter().map(SeccompRule::new).collect::<Result<_, _>>()? })
}

fn when_any(number: i64, conditions: impl IntoIterator<Item = Result<SeccompCondition, Error>>) -> Result<Call, Error> {
    let conditions = conditions.into_iter().collect::<Result<Vec<_>, _>>()?;
    when(number, conditions.into_iter().map(|condition| vec![condition]))
}

/// Like the kernel, this ignores the upper half of an `int`'s register.
fn argument(index: u8, comparison: SeccompCmpOp, value: i32) -> Result<SeccompCondition, Error> {
    Ok(SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())?)
}

fn refuse(errno: i32, calls: Vec<Call>) -> Result<(), Error> {
    let calls = calls.into_iter().flat_map(|call| [(call.number | X32, call.rules.clone()), (call.number, call.rules)]);
    let refusal = SeccompAction::Errno(errno.cast_unsigned());
    let filter =
        SeccompFilter::new(calls.collect(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
