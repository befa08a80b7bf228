//! Asking Linux whose a TCP socket is: one exact lookup in its table, as sock_diag(7) describes.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};
use tokio::net::TcpStream;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const IPPROTO_TCP: u8 = 6;
const ALL_STATES: u32 = u32::MAX;
const ANY_INTERFACE: u32 = 0;
const ANY_COOKIE: u64 = u64::MAX;
/// An `nlmsghdr` and an `inet_diag_req_v2`.
const REQUEST_BYTES: u32 = 72;

// Places in the answer, which is an `nlmsghdr` and an `inet_diag_msg`.
const TYPE_AT: usize = 4;
const REMOTE_PORT_AT: usize = 22;
const UID_AT: usize = 80;
const INODE_AT: usize = 84;

/// The one number under which a user namespace shows every account that it does not map.
static UNMAPPED: LazyLock<Option<u32>> = LazyLock::new(|| {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let maps_everyone = read("/proc/self/uid_map").split_whitespace().eq(["0", "0", "4294967295"]);
    (!maps_everyone).then(|| read("/proc/sys/kernel/overflowuid").trim().parse().unwrap_or(65534))
});

/// The number that the system gives to no other socket.
pub fn cookie(stream: &TcpStream) -> Option<u64> {
    rustix::net::sockopt::socket_cookie(stream).ok()
}

/// The account that holds the socket at `local` open. A listener's `remote` is unspecified, with port 0.
pub fn find(local: SocketAddr, remote: SocketAddr, cookie: Option<u64>) -> Option<u32> {
    let kernel = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    );
    let kernel = kernel.ok()?;
    rustix::net::send(&kernel, &request(local, remote, cookie.unwrap_or(ANY_COOKIE)), SendFlags::empty()).ok()?;
    // The kernel has answered by the time that the send returns.
    let mut buffer = [0; 512];
    let (length, _) = rustix::net::recv(&kernel, &mut buffer, RecvFlags::DONTWAIT).ok()?;
    let answer = &buffer[..length];

    let is_found = u16::from_ne_bytes(field(answer, TYPE_AT)?) == SOCK_DIAG_BY_FAMILY;
    // With no such connection, the kernel answers with a listener on that port.
    let is_exact = u16::from_be_bytes(field(answer, REMOTE_PORT_AT)?) == remote.port();
    // A socket that its program has closed has no inode, and may read as root's.
    let is_open = u32::from_ne_bytes(field(answer, INODE_AT)?) != 0;
    let uid = u32::from_ne_bytes(field(answer, UID_AT)?);
    (is_found && is_exact && is_open && Some(uid) != *UNMAPPED).then_some(uid)
}

fn field<const N: usize>(answer: &[u8], at: usize) -> Option<[u8; N]> {
    answer.get(at..)?.first_chunk().copied()
}

fn request(local: SocketAddr, remote: SocketAddr, cookie: u64) -> Vec<u8> {
    let family = if local.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let mut request = Vec::new();
    request.extend(REQUEST_BYTES.to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend(NLM_F_REQUEST.to_ne_bytes());
    // One request on a socket of its own needs no sequence number and no sender.
    request.extend([0; 8]);
    request.extend([family.as_raw() as u8, IPPROTO_TCP, 0, 0]);
    request.extend(ALL_STATES.to_ne_bytes());
    request.extend(local.port().to_be_bytes());
    request.extend(remote.port().to_be_bytes());
    request.extend(padded(local.ip()));
    request.extend(padded(remote.ip()));
    request.extend(ANY_INTERFACE.to_ne_bytes());
    request.extend((cookie as u32).to_ne_bytes());
    request.extend(((cookie >> 32) as u32).to_ne_bytes());
    request
}

fn padded(address: IpAddr) -> [u8; 16] {
    match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    }
}
