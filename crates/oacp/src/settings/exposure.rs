//! How far a deployment can be reached, and what follows from that.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use oacp_client::{Clearance, Guard};
use oacp_egress::{HostRule, Policy, is_loopback_host};
use url::Url;

use super::{Config, ServeFlags, base_url};

#[derive(Clone, Copy, Debug)]
pub struct Listeners {
    pub main: SocketAddr,
    /// Serves published agents alone.
    pub second: Option<SocketAddr>,
}

#[derive(Clone, Debug)]
pub struct Exposure {
    pub local: bool,
    /// Whether even the server's own account needs the panel token.
    pub needs_token: bool,
    /// Where the panel and the registry are, with no slash at the end.
    pub public_url: String,
    /// Where published agents are, likewise.
    pub base_url: String,
    pub cards: Guard,
    pub calls: Guard,
    pub webhooks: Policy,
}

/// An address at which a listener can be reached from this machine. A wildcard is never one.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

/// The base URL of a host and a port. Port 443 means https.
pub(super) fn origin(host: &str, port: u16) -> Result<Url, String> {
    let host = match host.trim_matches(['[', ']']).parse() {
        Ok(address) => reachable(SocketAddr::new(address, port)).to_string(),
        Err(_) => format!("{host}:{port}"),
    };
    let url = base_url(&format!("{}://{host}", if port == 443 { "https" } else { "http" }));
    url.ok()
        .filter(|url| url.path() == "/")
        .ok_or_else(|| "must be a host name or an address, with no scheme or port".into())
}

fn without_slash(url: &Url) -> String {
    url.as_str().trim_end_matches('/').to_owned()
}

impl Exposure {
    pub fn of(flags: &ServeFlags, config: &Config, listeners: Listeners) -> Self {
        let (access, reach, a2a) = (&flags.access, &flags.reach, &config.file.a2a);
        let serving = reachable(listeners.second.unwrap_or(listeners.main));
        let overridden = (a2a.server.bind.is_some() || a2a.server.port.is_some()).then(|| {
            let host = a2a.server.bind.clone().unwrap_or_else(|| serving.ip().to_string());
            origin(&host, a2a.server.port.map_or(serving.port(), Into::into)).ok()
        });
        let advertised = [config.public_base_url.as_ref(), overridden.as_ref().and_then(Option::as_ref)];
        let of_main = advertised.into_iter().filter(|_| listeners.second.is_none()).chain([access.public_url.as_ref()]);
        let local = listeners.main.ip().to_canonical().is_loopback()
            && !access.strict
            && access.trusted_proxy.is_empty()
            && of_main.flatten().all(|url| url.host_str().is_some_and(is_loopback_host));
        let public_url =
            access.public_url.as_ref().map_or_else(|| format!("http://{}", reachable(listeners.main)), without_slash);
        let fallback = if listeners.second.is_some() { format!("http://{serving}") } else { public_url.clone() };
        let mut hosts = reach.allow_host.clone();
        // The demo registers its own agents, wherever it listens.
        hosts.extend(flags.demo.then(|| HostRule::Range(serving.ip().into())));
        let guard =
            |opened: bool| Guard { relaxed: local || opened, relaxed_for_strangers: opened, hosts: hosts.clone() };
        Self {
            local,
            needs_token: !local
                || access.panel_token.is_some()
                || (!flags.demo && (a2a.server.enabled || a2a.client.enabled)),
            base_url: advertised.into_iter().flatten().next().map_or(fallback, without_slash),
            public_url,
            cards: guard(reach.allow_insecure_cards),
            calls: guard(reach.allow_private_agents),
            webhooks: match local && listeners.second.is_none() {
                true => Policy::relaxed(),
                false => Policy::default().with_hosts(&a2a.server.webhook_hosts),
            },
        }
    }

    /// What the operator's alerts may reach.
    pub fn alerts(&self) -> Policy {
        self.calls.policy(Clearance::OPERATOR)
    }
}
