//! Choosing where and how to call, from a card that may have it wrong.

use oacp_protocol::card::{Card, Interface};
use oacp_protocol::{Findings, Style};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::CallError;
use crate::address::{Address, is_loopback};

/// A stranger's card may list any number.
const MAX_INTERFACES: usize = 8;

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
    /// Whether the host keeps a copy of the agent for each session.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_sessions: bool,
    /// The card's other interfaces, for a message that this one surely does not take.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spares: Vec<Self>,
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
    /// The first interface that we speak, with the rest as its spares. `address` is the operator's word on where it is.
    pub fn choose(
        card: &Card,
        card_url: &Url,
        address: Option<&Url>,
        own: &OwnPorts,
        findings: &mut Findings,
    ) -> Result<Self, CallError> {
        let interfaces = card.callable();
        let Some(first) = interfaces.first() else {
            let offered: Vec<&str> =
                card.interfaces.iter().take(8).map(|interface| &*interface.protocol_binding).collect();
            let offered = oacp_protocol::text::excerpt(&offered.join(", "), 200);
            return Err(CallError::NotMade(format!(
                "the card offers only {offered}; oacp speaks JSONRPC and HTTP+JSON"
            )));
        };
        if let Some(address) = address {
            return Self::at(address.clone(), card, first);
        }
        let usable = interfaces.iter().filter_map(|interface| Self::of(interface, card, card_url, own, findings).ok());
        Self::first_of(usable.take(MAX_INTERFACES)).ok_or_else(no_web_address)
    }

    /// The first endpoint, with the others as its spares. A send tries both dialects, so one at each place is enough.
    pub fn first_of(endpoints: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut endpoints = endpoints.into_iter();
        let mut first = endpoints.next()?;
        for endpoint in endpoints {
            let is_repeat = |earlier: &Self| earlier.url == endpoint.url && earlier.covers(&endpoint);
            if !is_repeat(&first) && !first.spares.iter().any(is_repeat) {
                first.spares.push(endpoint);
            }
        }
        Some(first)
    }

    /// This endpoint and then its spares, each by itself.
    pub fn each(mut self) -> impl Iterator<Item = Self> {
        let spares = std::mem::take(&mut self.spares);
        std::iter::once(self).chain(spares)
    }

    /// Puts first what last took a message, if that is one of these interfaces.
    pub fn prefer(&mut self, worked: &Self) {
        let (same, others): (Vec<Self>, Vec<Self>) = self.clone().each().partition(|endpoint| endpoint.covers(worked));
        if !same.is_empty() {
            *self = Self { spares: others, ..worked.clone() };
        }
    }

    /// Whether a send to this endpoint may end up at `other`.
    fn covers(&self, other: &Self) -> bool {
        let is_same_place = self.url == other.url || self.otherwise.as_ref() == Some(&other.url);
        is_same_place && self.style.binding == other.style.binding && self.tenant == other.tenant
    }

    /// One interface of a card, with its address put right.
    pub fn of(
        interface: &Interface,
        card: &Card,
        card_url: &Url,
        own: &OwnPorts,
        findings: &mut Findings,
    ) -> Result<Self, CallError> {
        let Address { url, otherwise } =
            Address::of(&interface.url, card_url, own, findings).ok_or_else(no_web_address)?;
        Ok(Self { otherwise, ..Self::at(url, card, interface)? })
    }

    fn at(url: Url, card: &Card, interface: &Interface) -> Result<Self, CallError> {
        let unspoken = || CallError::NotMade(format!("oacp does not speak {}", interface.protocol_binding));
        let (style, tenant) = (interface.style().ok_or_else(unspoken)?, interface.tenant.clone());
        Ok(Self { tenant, streaming: card.streaming, ..Self::plain(url, style) })
    }

    /// An endpoint of which nothing more is known.
    pub fn plain(url: Url, style: Style) -> Self {
        Self {
            url,
            style,
            tenant: None,
            streaming: false,
            otherwise: None,
            proven: false,
            blocking_only: false,
            has_sessions: false,
            spares: Vec::new(),
        }
    }
}

fn no_web_address() -> CallError {
    CallError::NotMade("the card's endpoint is not an http or https URL; set an endpoint override".into())
}
