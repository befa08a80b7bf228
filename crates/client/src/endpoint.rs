//! Choosing where and how to call, from a card that may have it wrong.

use std::net::IpAddr;

use oacp_egress::is_loopback_host;
use oacp_protocol::card::{Card, Interface};
use oacp_protocol::{Findings, Quirk, Style};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::CallError;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    pub url: Url,
    pub style: Style,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    pub streaming: bool,
    /// Where the agent is likely to be, if `url` is a loopback address that turns out to hold no agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub otherwise: Option<Url>,
    /// Whether the agent has taken a message in this style, so that a refusal no longer casts doubt on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proven: bool,
    /// Whether the agent refuses to answer before the task ends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocking_only: bool,
}

/// The ports on which this process listens.
#[derive(Clone, Debug, Default)]
pub struct OwnPorts(pub Vec<u16>);

impl OwnPorts {
    /// Whether a URL is a loopback address of this process.
    pub fn serve(&self, url: &Url) -> bool {
        is_loopback(url) && url.port_or_known_default().is_some_and(|port| self.0.contains(&port))
    }
}

impl Endpoint {
    /// The first interface that we speak. `address` is the operator's word on where it is.
    pub fn choose(
        card: &Card,
        card_url: &Url,
        address: Option<&Url>,
        own: &OwnPorts,
        findings: &mut Findings,
    ) -> Result<Self, CallError> {
        let Some(interface) = card.interfaces.iter().find(|interface| interface.style().is_some()) else {
            let offered: Vec<&str> =
                card.interfaces.iter().take(8).map(|interface| &*interface.protocol_binding).collect();
            let offered = oacp_protocol::text::excerpt(&offered.join(", "), 200);
            return Err(CallError::NotMade(format!(
                "the card offers only {offered}; oacp speaks JSONRPC and HTTP+JSON"
            )));
        };
        match address {
            Some(address) => Self::at(address.clone(), card, interface),
            None => Self::of(interface, card, card_url, own, findings),
        }
    }

    /// One interface of a card, with its address put right.
    pub fn of(
        interface: &Interface,
        card: &Card,
        card_url: &Url,
        own: &OwnPorts,
        findings: &mut Findings,
    ) -> Result<Self, CallError> {
        let declared = &interface.url;
        let bad =
            || CallError::NotMade("the card's endpoint is not an http or https URL; set an endpoint override".into());
        let mut url =
            card_url.join(declared).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(bad)?;
        url.set_fragment(None);
        if Url::parse(declared).is_err() {
            findings.note(Quirk::RelativeEndpoint, declared);
        }
        let at_home = format!("{}{}", &card_url[..Position::BeforePath], &url[Position::BeforePath..]);
        let at_home = Url::parse(&at_home).map_err(|_| bad())?;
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
            url.set_scheme("https").map_err(|()| bad())?;
        } else if is_loopback(&url) && url.origin() != card_url.origin() {
            otherwise = Some(at_home);
        }
        Ok(Self { otherwise, ..Self::at(url, card, interface)? })
    }

    fn at(url: Url, card: &Card, interface: &Interface) -> Result<Self, CallError> {
        let unspoken = || CallError::NotMade(format!("oacp does not speak {}", interface.protocol_binding));
        let (style, tenant) = (interface.style().ok_or_else(unspoken)?, interface.tenant.clone());
        Ok(Self { tenant, streaming: card.streaming, ..Self::plain(url, style) })
    }

    /// An endpoint of which nothing more is known.
    pub fn plain(url: Url, style: Style) -> Self {
        Self { url, style, tenant: None, streaming: false, otherwise: None, proven: false, blocking_only: false }
    }
}

fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback_host)
}

fn is_wildcard(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_unspecified())
}
