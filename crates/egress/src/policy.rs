use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use ipnet::IpNet;
use url::{Host, Url};

use crate::Error;
use crate::address::{Reach, classify, unwrapped};

/// A private host that a policy opens: a name, `*.suffix`, an address or a CIDR range.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostRule {
    Name(String),
    Suffix(String),
    Range(IpNet),
}

impl FromStr for HostRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(range) = text.parse().or_else(|_| text.trim_matches(['[', ']']).parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self::Range(range));
        }
        let suffix = text.strip_prefix("*.");
        match Host::parse(suffix.unwrap_or(text).trim_end_matches('.')) {
            Ok(Host::Domain(name)) if !name.contains('*') => {
                Ok(if suffix.is_some() { Self::Suffix(format!(".{name}")) } else { Self::Name(name) })
            }
            _ => Err(format!("{text:?} is not a host name, *.suffix, address or CIDR range")),
        }
    }
}

impl HostRule {
    fn covers(&self, host: &str, address: IpAddr) -> bool {
        match self {
            Self::Name(name) => host.trim_end_matches('.') == name,
            Self::Suffix(suffix) => host.trim_end_matches('.').ends_with(suffix),
            Self::Range(range) => range.contains(&unwrapped(address)),
        }
    }
}

/// What a request may reach. The default is public addresses over https.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Policy {
    /// Opens every private address.
    pub private: bool,
    /// Allows http to public addresses. Private ones that are open always allow it.
    pub public_http: bool,
    pub hosts: Arc<[HostRule]>,
}

impl Policy {
    /// Every private address, and http.
    pub fn relaxed() -> Self {
        Self { private: true, public_http: true, hosts: Arc::default() }
    }

    pub fn with_hosts(self, hosts: &[HostRule]) -> Self {
        Self { hosts: hosts.into(), ..self }
    }

    /// What is left of this policy for an address that a public document named.
    pub fn public_only(&self) -> Self {
        Self { public_http: self.public_http, ..Self::default() }
    }

    /// This policy, cut down so that it opens nothing that `limit` does not.
    pub fn within(&self, limit: &Self) -> Self {
        let hosts = match (self.private, limit.private) {
            (_, true) => self.hosts.clone(),
            (true, false) => limit.hosts.clone(),
            // Rules of different kinds cannot be compared, so the limit's stand wherever we open any host.
            (false, false) if self.hosts.is_empty() => Arc::default(),
            (false, false) => limit.hosts.clone(),
        };
        Self { private: self.private && limit.private, public_http: self.public_http && limit.public_http, hosts }
    }

    pub fn allows_http(&self) -> bool {
        self.public_http || self.private || !self.hosts.is_empty()
    }

    /// Checks all that can be known without DNS. HTTP libraries resolve no literal, so those are judged here.
    pub fn check_url(&self, url: &Url) -> Result<(), Error> {
        let plain = url.scheme() == "http";
        if !plain && url.scheme() != "https" {
            return Err(Error::BadUrl("only http and https addresses can be reached".into()));
        }
        if plain && !self.allows_http() {
            return Err(Error::BadUrl("the address must use https".into()));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::BadUrl("the address must not hold a user name or password".into()));
        }
        let host = url.host_str().unwrap_or_default();
        match url.host() {
            Some(Host::Ipv4(ip)) => self.check_address(host, ip.into(), plain),
            Some(Host::Ipv6(ip)) => self.check_address(host, ip.into(), plain),
            _ => Ok(()),
        }
    }

    /// Checks all that a name resolved to. One refused address refuses the name.
    pub fn check_answer(&self, host: &str, addresses: &[IpAddr], plain: bool) -> Result<(), Error> {
        addresses.iter().try_for_each(|address| self.check_address(host, *address, plain))?;
        // A name that is both public and private would let a public document pass for a private one.
        let is_mixed = addresses.iter().any(|address| classify(*address) != classify(addresses[0]));
        if is_mixed { Err(Error::Blocked(host.to_owned())) } else { Ok(()) }
    }

    /// Checks one address of `host`, to be reached over http (`plain`) or https.
    pub fn check_address(&self, host: &str, address: IpAddr, plain: bool) -> Result<(), Error> {
        match classify(address) {
            Reach::Public if plain && !self.public_http => Err(Error::PlainHttp(host.to_owned())),
            Reach::Public => Ok(()),
            Reach::Private if self.private || self.hosts.iter().any(|rule| rule.covers(host, address)) => Ok(()),
            Reach::Private | Reach::Never => Err(Error::Blocked(host.to_owned())),
        }
    }
}

impl<'de> serde::Deserialize<'de> for HostRule {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
