//! Putting right the address that a card gives for an interface.

use std::net::IpAddr;

use oacp_egress::is_loopback_host;
use oacp_protocol::{Findings, Quirk};
use url::{Position, Url};

use crate::OwnPorts;

pub(crate) struct Address {
    pub url: Url,
    /// The same path at the card's origin, if `url` is another loopback address.
    pub otherwise: Option<Url>,
}

impl Address {
    /// Nothing, if `declared` is no web address.
    pub fn of(declared: &str, card_url: &Url, own: &OwnPorts, findings: &mut Findings) -> Option<Self> {
        let mut url = resolve(declared, card_url, findings)?;
        url.set_fragment(None);
        let at_home = format!("{}{}", &card_url[..Position::BeforePath], &url[Position::BeforePath..]);
        let at_home = Url::parse(&at_home).ok()?;
        let mut otherwise = None;
        if is_wildcard(&url) {
            findings.note(Quirk::WildcardEndpoint, declared);
            url = at_home;
        } else if own.serve(&url) && !own.serve(card_url) {
            findings.note(Quirk::LocalEndpoint, declared);
            url = at_home;
        } else if card_url.scheme() == "https" && url.scheme() == "http" && url.host() == card_url.host() {
            findings.note(Quirk::InsecureEndpoint, declared);
            url = if url.port().is_none() { at_home } else { url };
            url.set_scheme("https").ok()?;
        } else if is_loopback(&url) && url.origin() != card_url.origin() {
            otherwise = Some(at_home);
        }
        Some(Self { url, otherwise })
    }
}

fn resolve(declared: &str, card_url: &Url, findings: &mut Findings) -> Option<Url> {
    if let Some(url) = with_scheme(declared, card_url) {
        findings.note(Quirk::NoScheme, declared);
        return Some(url);
    }
    let url = card_url.join(declared).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    if Url::parse(declared).is_err() {
        findings.note(Quirk::RelativeEndpoint, declared);
    }
    Some(url)
}

/// The URL that was meant, if `declared` starts with a host and not with a scheme or a path.
fn with_scheme(declared: &str, card_url: &Url) -> Option<Url> {
    let authority = declared.split(['/', '?', '#']).next().filter(|text| !text.is_empty() && !text.contains('@'))?;
    let parse = |scheme: &str| Url::parse(&format!("{scheme}://{declared}")).ok();
    let plain = parse("http")?;
    let port = authority.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    let is_cards_host = plain.host() == card_url.host();
    if port.is_none() && !is_cards_host && !is_surely_host(authority) {
        return None;
    }
    match port {
        Some(443) => parse("https"),
        _ if is_loopback(&plain) && !is_cards_host => Some(plain),
        _ => parse(card_url.scheme()),
    }
}

/// Whether a word cannot well be the start of a relative path, as `v1.0` and `rpc.php` can.
fn is_surely_host(word: &str) -> bool {
    let is_long_name = word.split('.').count() > 2 && word.ends_with(|last: char| last.is_ascii_alphabetic());
    let is_name = word.eq_ignore_ascii_case("localhost") || (is_long_name && !word.starts_with('.'));
    is_name || ip_address(word).is_some()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback_host)
}

fn is_wildcard(url: &Url) -> bool {
    url.host_str().and_then(ip_address).is_some_and(|address| address.to_canonical().is_unspecified())
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}
