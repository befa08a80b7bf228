use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use oacp_egress::{Reach, classify, is_loopback_host};

#[track_caller]
fn assert_reach(reach: Reach, ranges: &str) {
    for range in ranges.split_whitespace() {
        let range = range.parse().unwrap_or_else(|_| IpNet::from(range.parse::<IpAddr>().unwrap()));
        for end in [range.network(), range.broadcast()] {
            assert_eq!(classify(end), reach, "{end}");
        }
    }
}

#[test]
fn private_ranges_are_private_from_end_to_end() {
    assert_reach(Reach::Private, "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.168.0.0/16 198.18.0.0/15");
    assert_reach(Reach::Private, "192.0.0.0/24 192.0.2.0/24 198.51.100.0/24 203.0.113.0/24");
    assert_reach(Reach::Private, "::1 2001:db8::/32 fc00::/7 fec0::/10 64:ff9b:1::/48");
}

#[test]
fn link_local_metadata_multicast_and_unspecified_addresses_are_never_open() {
    assert_reach(Reach::Never, "0.0.0.0/8 169.254.0.0/16 224.0.0.0/4 240.0.0.0/4 :: fe80::/10 ff00::/8 2001::/32");
    assert_reach(Reach::Never, "100.100.100.200 192.0.0.192 168.63.129.16 fd00:ec2::254 fd20:ce::254");
}

#[test]
fn the_neighbours_of_each_range_are_public() {
    assert_reach(
        Reach::Public,
        "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255
         169.255.0.0 172.15.255.255 172.32.0.0 191.255.255.255 192.0.1.0/24 192.0.3.0 192.167.255.255 192.169.0.0
         198.17.255.255 198.20.0.0 198.51.99.255 198.51.101.0 203.0.112.255 203.0.114.0 223.255.255.255
         2001:db7::/32 2001:db9::/32 2001:1::/32",
    );
}

#[test]
fn an_ipv6_address_is_judged_by_the_ipv4_address_inside() {
    for (inner, reach) in [("11.0.0.1", Reach::Public), ("10.0.0.1", Reach::Private), ("169.254.0.1", Reach::Never)] {
        let bits = inner.parse::<Ipv4Addr>().unwrap().to_bits();
        let six_to_four = format!("2002:{:x}:{:x}::/48", bits >> 16, bits & 0xffff);
        assert_reach(reach, &format!("::ffff:{inner} ::{inner} ::ffff:0:{inner} 64:ff9b::{inner} {six_to_four}"));
    }
}

#[test]
fn only_names_that_must_mean_this_machine_are_loopback() {
    for host in ["localhost", "LOCALHOST.", "app.localhost", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]"] {
        assert!(is_loopback_host(host), "{host}");
    }
    for host in ["", "0.0.0.0", "[::]", "10.0.0.1", "notlocalhost", "localhost.example", "127.0.0.1.example"] {
        assert!(!is_loopback_host(host), "{host}");
    }
}
