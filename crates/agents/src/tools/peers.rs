//! Resolving a peer to its agents. Every request goes to the peer's own origin, with no token and no redirect.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use oacp_client::{Endpoint, Failure, Fetch, Found};
use oacp_egress::Redirects;
use oacp_ledger::{Access, Direction, Origin, Route};
use oacp_protocol::Findings;
use oacp_protocol::card::Card;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use url::Url;

use super::render::{choices, fence, label};
use super::{Invocation, ToolError};
use crate::settings::Peer;

pub(super) struct PeerView {
    read_at: Instant,
    pub card: Card,
    pub agents: Vec<PeerAgent>,
    pub failures: Vec<Failure>,
}

pub(super) struct PeerAgent {
    pub name: String,
    found: Found,
    card: OnceCell<Card>,
}

/// By address, since a call that began before a reload may fill it after.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Url, Arc<PeerView>>>);

impl Cache {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Invocation<'_> {
    fn fetch(&self) -> Fetch {
        Fetch {
            redirects: Redirects::Refuse,
            max_bytes: self.settings.max_response_bytes.get(),
            ..Fetch::new(self.settings.policy())
        }
    }

    pub(super) async fn view(&self, peer: &Peer) -> Result<Arc<PeerView>, ToolError> {
        let lifetime = Duration::from_secs(self.settings.card_cache_ttl_secs.into());
        if let Some(view) =
            self.tools.peers.0.lock().get(&peer.base_url).filter(|view| view.read_at.elapsed() < lifetime)
        {
            return Ok(view.clone());
        }
        let listing = self.tools.client.discover(&peer.base_url, &self.fetch(), true).await;
        if !listing.found {
            let reason = listing.failures.first().map(|failure| failure.reason.as_str()).unwrap_or_default();
            let hint = if listing.blocked {
                " The operator can open it in allowed_private_hosts under [a2a.client]."
            } else {
                ""
            };
            return Err(format!("the peer {} cannot be read: {}{hint}", peer.name, fence("card", reason)));
        }
        let mut agents: Vec<PeerAgent> = Vec::new();
        let mut names = HashSet::new();
        let mut failures = listing.failures;
        for found in listing.agents {
            let mut agent = PeerAgent {
                name: found.tenant.clone().or(found.alias.clone()).unwrap_or_default(),
                found,
                card: OnceCell::new(),
            };
            if agent.name.is_empty() {
                agent.name = self.card_of(&agent).await.map(|card| card.name.clone()).unwrap_or_default();
            }
            agent.name = label(&agent.name);
            if !agent.name.is_empty() && names.insert(agent.name.clone()) {
                agents.push(agent);
            } else if agent.name.is_empty() {
                failures.push(Failure::new(agent.found.card_url.as_str(), &"its card cannot be read"));
            } else if agent.found.alias.is_some() {
                // A deployment's own card, which has no alias, is usually one of its catalog's agents again.
                failures.push(Failure::new(agent.found.card_url.as_str(), &"another agent has its name"));
            }
        }
        let view =
            Arc::new(PeerView { read_at: Instant::now(), card: listing.card.unwrap_or_default(), agents, failures });
        self.tools.peers.0.lock().insert(peer.base_url.clone(), view.clone());
        Ok(view)
    }

    pub(super) async fn card_of<'a>(&self, agent: &'a PeerAgent) -> Result<&'a Card, ToolError> {
        let fetch =
            async || self.tools.client.card_of(&agent.found, &self.fetch()).await.map(|fetched| fetched.body.card);
        let card = agent.card.get_or_try_init(fetch).await;
        card.map_err(|error| {
            format!("the card of {} cannot be read: {}", agent.name, fence("card", &error.to_string()))
        })
    }

    /// Addresses one of a peer's agents. A name that matches none never falls back to another.
    pub(super) async fn address_peer(&self, peer: &Peer, name: &str) -> Result<Origin, ToolError> {
        self.tools.fleet.peer_login(peer)?;
        let view = self.view(peer).await?;
        let by_alias: Vec<&PeerAgent> =
            view.agents.iter().filter(|agent| agent.found.alias.as_deref() == Some(name)).collect();
        let agent = view
            .agents
            .iter()
            .find(|agent| agent.name == name)
            .or(by_alias.first().copied().filter(|_| by_alias.len() == 1));
        let names = || choices(view.agents.iter().map(|agent| agent.name.as_str()));
        let agent = agent
            .ok_or_else(|| format!("the peer {} has no agent {name:?}. Its agents are: {}", peer.name, names()))?;
        let (card, card_url) = (self.card_of(agent).await?, &agent.found.card_url);
        let endpoint = Endpoint::choose(card, card_url, None, &self.tools.fleet.own.ports, &mut Findings::default());
        let endpoint = endpoint.map_err(|why| fence("card", &why.to_string()))?;
        let at_peer = endpoint.each().filter(|endpoint| endpoint.url.origin() == peer.base_url.origin());
        let at_peer = at_peer.map(|endpoint| Endpoint {
            otherwise: None,
            tenant: agent.found.tenant.clone().or(endpoint.tenant),
            ..endpoint
        });
        let endpoint = Endpoint::first_of(at_peer).ok_or_else(|| {
            format!("the card of {} names an endpoint outside the peer's origin, so it is not called", agent.name)
        })?;
        let origin = Origin::new(Direction::Outbound, format!("peer:{}/{}", peer.name, agent.name), agent.name.clone());
        let route = Route { endpoint, access: Access::Peer(peer.name.clone()), delegated: true };
        Ok(Origin { agent_url: Some(card_url.to_string()), route: Some(route), ..origin })
    }
}
