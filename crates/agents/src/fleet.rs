//! The bridge from the registry, the peers and our own agents to the ledger: whom a task goes to.

use std::sync::Arc;

use futures_util::future::join_all;
use oacp_client::{CARD_PATH, Endpoint, OwnPorts};
use oacp_egress::is_loopback_host;
use oacp_gateway::Published;
use oacp_ledger::{Access, Broadcast, Direction, Origin, Route};
use oacp_protocol::Style;
use oacp_protocol::text::excerpt;
use oacp_registry::{Agent, Filter, Record, Registry};
use oacp_store::Store;
use url::{Position, Url};

use crate::settings::{ClientSettings, Delegation};

/// Past this many agents of one name, none is probed to tell them apart.
const MAX_TWINS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    #[error("{0}")]
    NoMatch(String),
    #[error("{0}")]
    Ambiguous(String),
    #[error(transparent)]
    Registry(#[from] oacp_registry::Error),
}

/// Whom a broadcast goes to.
#[derive(Clone, Debug)]
pub enum Audience {
    Ids(Vec<String>),
    Tag(String),
    Skill(String),
}

/// How this process reaches its own published agents.
#[derive(Clone)]
pub struct OwnAgents {
    pub published: Published,
    /// An address of our main listener.
    pub listener: Url,
    pub ports: OwnPorts,
}

#[derive(Clone)]
pub struct Fleet {
    pub registry: Registry,
    pub store: Store,
    pub own: OwnAgents,
    pub delegation: Delegation,
}

/// A new task's origin, and why its agent cannot be called, if it cannot.
type Addressed = (Origin, Option<String>);

impl Fleet {
    /// Addresses a registry id, or `own:ALIAS`.
    pub async fn address(&self, agent_id: &str) -> oacp_registry::Result<Addressed> {
        match agent_id.strip_prefix("own:") {
            Some(alias) => {
                Ok((self.address_own(alias).ok_or(oacp_registry::Error::NotFound("published agent"))?, None))
            }
            None => self.address_record(&self.registry.record(agent_id).await?).await,
        }
    }

    async fn address_record(&self, record: &Record) -> oacp_registry::Result<Addressed> {
        let entry = &record.agent.entry;
        let origin = Origin::new(Direction::Outbound, entry.id.clone(), record.agent.name().to_owned());
        let origin = Origin { agent_url: Some(entry.url.clone()), ..origin };
        let callee = self.registry.callee(record).await?;
        let access = match self.own.alias_at(&entry.url) {
            Some(alias) if !self.registry.is_rerouted_by_hand(&entry.id).await? => Access::Own(alias),
            _ => Access::Agent { clearance: callee.clearance, card_hash: entry.card_hash.clone() },
        };
        Ok(match callee.endpoint {
            Ok(endpoint) => (Origin { route: Some(Route { endpoint, access, delegated: false }), ..origin }, None),
            Err(why) => (origin, Some(why.to_string())),
        })
    }

    /// Addresses a published agent, whether or not it is registered.
    pub fn address_own(&self, alias: &str) -> Option<Origin> {
        let publication = self.own.published.load();
        publication.agent(alias)?;
        let settings = &publication.settings;
        let style = if settings.dialects.contains(&Style::V1.dialect) { Style::V1 } else { Style::V03 };
        let endpoint = Endpoint {
            streaming: true,
            proven: true,
            ..Endpoint::plain(settings.endpoint(alias).parse().ok()?, style)
        };
        let route = Some(Route { endpoint, access: Access::Own(alias.to_owned()), delegated: false });
        Some(Origin {
            route,
            agent_url: Some(settings.card_url(alias)),
            ..Origin::new(Direction::Outbound, format!("own:{alias}"), alias.to_owned())
        })
    }

    /// Addresses the next task of a conversation, unless its agent is gone.
    pub async fn address_again(&self, earlier: &Origin) -> oacp_registry::Result<Option<Addressed>> {
        if earlier.direction == Direction::Inbound || earlier.route.as_ref().is_some_and(|route| route.delegated) {
            let fresh = Origin::new(earlier.direction, String::new(), String::new());
            return Ok(Some((Origin { id: fresh.id, seq: fresh.seq, ..earlier.clone() }, None)));
        }
        match self.address(&earlier.agent_id).await {
            Err(oacp_registry::Error::NotFound(_)) => Ok(None),
            addressed => addressed.map(Some),
        }
    }

    /// The managed agent with this name. Of several, the only one that answers a probe.
    pub async fn named(&self, name: &str) -> Result<Arc<Agent>, FleetError> {
        let filter = Filter { name: Some(name.to_owned()), managed: Some(true), ..Filter::default() };
        let mut twins = self.registry.search(&filter, MAX_TWINS + 1).items;
        let listed = twins
            .iter()
            .map(|agent| format!("{} ({})", agent.entry.id, agent.entry.url))
            .collect::<Vec<_>>()
            .join(", ");
        if twins.is_empty() {
            return Err(FleetError::NoMatch(format!("no managed agent is named {:?}", excerpt(name, 100))));
        }
        if (2..=MAX_TWINS).contains(&twins.len()) {
            join_all(twins.iter().map(|agent| self.registry.refresh(&agent.entry.id))).await;
            twins = twins
                .iter()
                .filter_map(|agent| self.registry.find(&agent.entry.id))
                .filter(|agent| agent.entry.failures == 0)
                .collect();
        }
        if twins.iter().all(|twin| is_same_agent(twin, &twins[0])) {
            twins.truncate(1);
        }
        let only = <[_; 1]>::try_from(twins).map(|[agent]| agent);
        only.map_err(|_| FleetError::Ambiguous(format!("several agents have this name; use an id: {listed}")))
    }

    /// A broadcast's recipients. A tag or a skill selects managed agents only.
    pub async fn recipients(&self, audience: &Audience) -> Result<Vec<Addressed>, FleetError> {
        let managed = Filter { managed: Some(true), ..Filter::default() };
        let search = |filter| {
            self.registry
                .search(&filter, Broadcast::MAX_AGENTS + 1)
                .items
                .iter()
                .map(|agent| agent.entry.id.clone())
                .collect()
        };
        let mut ids: Vec<String> = match audience.clone() {
            Audience::Ids(ids) => ids,
            Audience::Tag(tag) => search(Filter { tag: Some(tag), ..managed }),
            Audience::Skill(skill) => search(Filter { skill: Some(skill), ..managed }),
        };
        let mut seen = std::collections::HashSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        if ids.is_empty() || ids.len() > Broadcast::MAX_AGENTS {
            let why =
                if ids.is_empty() { "no managed agent matches" } else { "a broadcast goes to at most 10,000 agents" };
            return Err(oacp_registry::Error::Invalid(why.into()).into());
        }
        let mut recipients = Vec::new();
        for id in ids {
            recipients.push(self.address(&id).await?);
        }
        Ok(recipients)
    }

    pub(crate) fn client_settings(&self) -> Arc<ClientSettings> {
        self.delegation.borrow().clone()
    }
}

/// Whether two entries are one card on this machine, as when it was added by `localhost` and by `127.0.0.1`.
fn is_same_agent(one: &Agent, other: &Agent) -> bool {
    let place = |agent: &Agent| {
        let url = Url::parse(&agent.entry.url).ok().filter(|url| url.host_str().is_some_and(is_loopback_host))?;
        Some(url[Position::AfterHost..].to_owned())
    };
    one.entry.card_hash == other.entry.card_hash && place(one).is_some() && place(one) == place(other)
}

impl OwnAgents {
    /// The alias whose card is at this URL, if the URL is one of ours. What a card says counts for nothing here.
    fn alias_at(&self, card_url: &str) -> Option<String> {
        let publication = self.published.load();
        let settings = Some(&publication.settings).filter(|settings| settings.enabled)?;
        let url = Url::parse(card_url).ok()?;
        let is_local = self.ports.serve(&url) || url.origin() == self.listener.origin();
        let path = if is_local { &url[Position::BeforePath..] } else { card_url.strip_prefix(&settings.base_url)? };
        let alias = match path.strip_suffix(CARD_PATH).or_else(|| path.strip_suffix("/.well-known/agent.json"))? {
            "" => settings.default_agent.as_deref()?,
            path => path.strip_prefix("/a2a/")?,
        };
        publication.agent(alias).map(|profile| profile.alias.clone())
    }
}
