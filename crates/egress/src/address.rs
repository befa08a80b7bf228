//! The address table.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

/// Who may reach an address, from most open to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Public,
    /// Only under a policy that opens it.
    Private,
    /// Under no policy: link-local, cloud metadata, multicast and unspecified addresses.
    Never,
}

const fn v4(a: u8, b: u8, c: u8, d: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(a: u16, b: u16, c: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, c, 0, 0, 0, 0, 0), prefix)
}

const NEVER_V4: [Ipv4Net; 7] = [
    v4(0, 0, 0, 0, 8),
    v4(169, 254, 0, 0, 16),
    v4(224, 0, 0, 0, 4),
    v4(240, 0, 0, 0, 4),
    v4(100, 100, 100, 200, 32), // Alibaba Cloud metadata
    v4(192, 0, 0, 192, 32),     // Oracle Cloud metadata
    v4(168, 63, 129, 16, 32),   // Azure's platform address
];

const PRIVATE_V4: [Ipv4Net; 10] = [
    v4(10, 0, 0, 0, 8),
    v4(100, 64, 0, 0, 10),
    v4(127, 0, 0, 0, 8),
    v4(172, 16, 0, 0, 12),
    v4(192, 0, 0, 0, 24),
    v4(192, 0, 2, 0, 24),
    v4(192, 168, 0, 0, 16),
    v4(198, 18, 0, 0, 15),
    v4(198, 51, 100, 0, 24),
    v4(203, 0, 113, 0, 24),
];

const NEVER_V6: [Ipv6Net; 5] = [
    v6(0xfe80, 0, 0, 10),
    v6(0xff00, 0, 0, 8),
    v6(0xfd00, 0xec2, 0, 32), // AWS metadata
    v6(0xfd20, 0xce, 0, 32),  // Google Cloud metadata
    v6(0x2001, 0, 0, 32),     // Teredo, which hides an IPv4 address
];

const PRIVATE_V6: [Ipv6Net; 4] =
    [v6(0x2001, 0xdb8, 0, 32), v6(0xfc00, 0, 0, 7), v6(0xfec0, 0, 0, 10), v6(0x64, 0xff9b, 1, 48)];

pub fn classify(address: IpAddr) -> Reach {
    match unwrapped(address) {
        IpAddr::V4(ip) if NEVER_V4.iter().any(|net| net.contains(&ip)) => Reach::Never,
        IpAddr::V4(ip) if PRIVATE_V4.iter().any(|net| net.contains(&ip)) => Reach::Private,
        IpAddr::V6(ip) if NEVER_V6.iter().any(|net| net.contains(&ip)) => Reach::Never,
        IpAddr::V6(ip) if ip.is_loopback() || PRIVATE_V6.iter().any(|net| net.contains(&ip)) => Reach::Private,
        _ => Reach::Public,
    }
}

/// The IPv4 address inside a mapped, compatible, NAT64 or 6to4 address. `::` becomes `0.0.0.0`.
pub(crate) fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(ip) = address else { return address };
    match ip.segments() {
        _ if ip.is_loopback() => address,
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into(),
        _ => address,
    }
}

/// Whether a host, as it stands in a URL or a `Host` header without its port, can only mean this machine.
pub fn is_loopback_host(host: &str) -> bool {
    let name = host.trim_end_matches('.').to_ascii_lowercase();
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => name == "localhost" || name.ends_with(".localhost"),
    }
}
