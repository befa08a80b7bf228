//! Addresses that the user types.

use oacp_egress::{Policy, is_loopback_host};
use url::Url;

/// An address as people type it. With no scheme, this machine is taken to speak http and any other https.
pub fn typed_url(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let with = |scheme: &str| Url::parse(&format!("{scheme}://{text}")).ok();
    let url = match text.contains("://") {
        true => Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")),
        false if text.starts_with(['/', '.', '~']) => None,
        false => with("http").filter(|url| url.host_str().is_some_and(is_loopback_host)).or_else(|| with("https")),
    };
    url.ok_or_else(|| "must be a web address, such as https://agent.example or localhost:9100".into())
}

/// The user typed the address, so it may be private. What a public document names may not.
pub fn reach(named_in_public: bool) -> Policy {
    if named_in_public { Policy::relaxed().public_only() } else { Policy::relaxed() }
}
