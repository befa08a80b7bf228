//! Card URLs, and the ids that ADP derives from them.

use oacp_client::EMBEDDED_MARK;
use sha2::{Digest, Sha256};
use url::Url;

use crate::{Error, Result};

const MAX_CHARS: usize = 2048;

/// An absolute http or https URL in ADP's normal form, with no user or white space.
///
/// Only a card that is embedded in a catalog has a fragment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardUrl {
    normal: String,
    url: Url,
}

impl CardUrl {
    /// Lower-cases the scheme and host, drops `:443` from https, and upper-cases escapes. It does nothing else.
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |why: &str| Error::BadUrl(format!("the URL {why}"));
        if text.chars().count() > MAX_CHARS {
            return Err(bad("is longer than 2,048 characters"));
        }
        if text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
            return Err(bad("must not hold white space, control characters or backslashes"));
        }
        if text.replacen(EMBEDDED_MARK, "", 1).contains('#') {
            return Err(bad("must not have a fragment"));
        }
        let (scheme, rest) =
            text.split_once("://").ok_or_else(|| bad("must be absolute, such as https://agent.example/card.json"))?;
        let scheme = scheme.to_ascii_lowercase();
        if scheme != "https" && scheme != "http" {
            return Err(bad("must use https"));
        }
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err(bad("must not hold a user name or password"));
        }
        if authority.is_empty() || !authority.is_ascii() || authority.contains('%') {
            return Err(bad("must have a host in ASCII; write an international name in punycode"));
        }
        let authority = authority.strip_suffix(":443").filter(|_| scheme == "https").unwrap_or(authority);
        let normal = format!("{scheme}://{}{}", authority.to_ascii_lowercase(), upper_case_escapes(path));
        let url = Url::parse(&normal).map_err(|error| bad(&format!("is not valid: {error}")))?;
        Ok(Self { normal, url })
    }

    pub fn as_str(&self) -> &str {
        &self.normal
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The host that limits count by, in one spelling.
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default().trim_end_matches('.')
    }

    pub fn id(&self) -> String {
        format!("a_{}", hex::encode(&Sha256::digest(&self.normal)[..8]))
    }
}

fn upper_case_escapes(path: &str) -> String {
    let mut result = path.to_owned();
    for (at, _) in path.match_indices('%') {
        if let Some(digits) =
            result.get_mut(at + 1..at + 3).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()))
        {
            digits.make_ascii_uppercase();
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_https_loses_its_default_port_and_the_id_is_the_start_of_a_sha_256() {
        let parse = |text| CardUrl::parse(text).expect("a good URL");
        assert_eq!(parse("HTTPS://Agent.Example:443/%2f%zz").as_str(), "https://agent.example/%2F%zz");
        for kept in ["http://agent.example:443", "http://agent.example:80", "https://agent.example:4430/:443"] {
            assert_eq!(parse(kept).as_str(), kept);
        }
        assert_eq!(parse("https://agent.example:443/card.json").id(), "a_58e51dc92d9c658c");
    }
}
