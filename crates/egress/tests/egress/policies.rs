use oacp_egress::{Error, HostRule, Policy};

use crate::server::opening;

const PUBLIC: &str = "11.0.0.1";

fn check_url(policy: &Policy, url: &str) -> Result<(), Error> {
    policy.check_url(&url.parse().unwrap())
}

fn opens(policy: &Policy, host: &str, address: &str) -> bool {
    policy.check_address(host, address.parse().unwrap(), false).is_ok()
}

#[test]
fn an_address_literal_is_checked_in_any_spelling() {
    let hosts = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 127.0.0.1. \
        %31%32%37.0.0.1 １２７.０.０.１ 0 [::1] [::ffff:7f00:1]";
    for host in hosts.split(' ') {
        assert!(matches!(check_url(&Policy::default(), &format!("https://{host}/")), Err(Error::Blocked(_))), "{host}");
    }
}

#[test]
fn by_default_only_https_without_a_user_name_passes() {
    assert_eq!(check_url(&Policy::default(), "https://a.example/"), Ok(()));
    for url in
        ["http://a.example/", "file:///card.json", "ws://a.example/", "https://ada@a.example/", "https://:x@a.example/"]
    {
        assert!(matches!(check_url(&Policy::default(), url), Err(Error::BadUrl(_))), "{url}");
    }
}

#[test]
fn nothing_opens_a_link_local_address() {
    for policy in [Policy::relaxed(), opening(&["0.0.0.0/0", "::/0", "host"])] {
        assert!(opens(&policy, "host", "10.0.0.1"));
        assert!(!opens(&policy, "host", "169.254.0.1") && !opens(&policy, "host", "fe80::1"));
    }
}

#[test]
fn a_host_rule_opens_just_what_it_names() {
    let policy = opening(&["Build.", "*.corp.example", "10.1.0.0/16", " [fd12::1] "]);
    for (host, address) in
        [("build.", "10.9.0.1"), ("a.b.corp.example", "10.9.0.1"), ("x", "::ffff:10.1.0.1"), ("x", "fd12::1")]
    {
        assert!(opens(&policy, host, address), "{host} {address}");
    }
    for host in ["rebuild", "build.example", "corp.example", "notcorp.example"] {
        assert!(!opens(&policy, host, "10.9.0.1"), "{host}");
    }
    for rule in ["", "*", "*.", "a.*.example", "host:80", "https://host", "10.0.0.0/33"] {
        assert!(rule.parse::<HostRule>().is_err(), "{rule}");
    }
}

#[test]
fn an_opened_host_may_use_http_and_a_public_one_still_may_not() {
    let policy = opening(&["10.0.0.0/8"]);
    assert_eq!(check_url(&policy, "http://10.0.0.1/"), Ok(()));
    assert_eq!(check_url(&policy, &format!("http://{PUBLIC}/")), Err(Error::PlainHttp(PUBLIC.into())));
}

#[test]
fn a_name_that_is_both_public_and_private_is_refused_under_any_policy() {
    let [public, private] = [PUBLIC, "10.0.0.1"].map(|address| address.parse().unwrap());
    for policy in [Policy::default(), Policy::relaxed()] {
        assert_eq!(policy.check_answer("host", &[public, public], false), Ok(()));
        for answer in [[public, private], [private, public]] {
            assert_eq!(policy.check_answer("host", &answer, false), Err(Error::Blocked("host".into())));
        }
    }
}

#[test]
fn what_a_public_document_names_is_never_private() {
    for policy in [Policy::relaxed(), opening(&["host"])].map(|policy| policy.public_only()) {
        assert!(opens(&policy, "host", PUBLIC) && !opens(&policy, "host", "10.0.0.1"));
    }
}

#[test]
fn a_policy_within_a_limit_opens_nothing_that_the_limit_does_not() {
    let policies = [Policy::default(), Policy::relaxed(), opening(&["one"]), opening(&["other"])];
    for policy in &policies {
        assert_eq!(&policy.within(policy), policy);
        assert_eq!(Policy::default().within(policy), Policy::default());
        for limit in &policies {
            let cut = policy.within(limit);
            assert!(
                ["one", "other"].iter().all(|host| opens(&cut, host, "10.0.0.1") <= opens(limit, host, "10.0.0.1"))
            );
            assert!(cut.public_http <= limit.public_http);
        }
    }
}
