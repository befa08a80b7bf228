//! `a2a_discover`.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use oacp_client::Failure;
use oacp_protocol::card::{Card, Skill};
use oacp_protocol::json::{Json, object};
use oacp_protocol::text::{clip, fold};
use oacp_registry::Filter;

use super::render::{fence, label};
use super::schema::Discover;
use super::{Invocation, ToolError};
use crate::settings::{ClientSettings, Peer};

/// A model's context is small, so a long list is cut and says so.
const AGENTS_LISTED: usize = 100;
const SKILLS_LISTED: usize = 200;
const FAILURES_LISTED: usize = 10;

/// What a peer has to offer.
struct Offer {
    card: Card,
    agents: Vec<String>,
    /// The entries of its catalog that give no agent.
    failures: Vec<Failure>,
}

impl Invocation<'_> {
    pub(super) async fn discover(&self, arguments: Discover) -> Result<Json, ToolError> {
        let Some(name) = arguments.peer.filter(|name| !name.is_empty()) else {
            return Ok(self.list_peers(&arguments.filter_tags.unwrap_or_default()));
        };
        self.check_peer(&name)?;
        let query = arguments.query.filter(|query| !query.is_empty());
        let Offer { card, agents, failures } = match self.settings.peer(&name) {
            Some(peer) => self.search_peer(peer, query.as_deref()).await?,
            None => self.search_registry(query).await?,
        };
        let interfaces = card.interfaces.iter().take(AGENTS_LISTED).map(|interface| {
            let fields = object()
                .field("url", &label(&interface.url))
                .field("protocol_binding", &label(&interface.protocol_binding));
            fields
                .field("protocol_version", &label(&interface.protocol_version))
                .some("tenant", interface.tenant.as_deref().map(label))
                .build()
        });
        let skills = card.skills.iter().take(SKILLS_LISTED).map(|skill| {
            let tags: Vec<String> = skill.tags.iter().take(20).map(|tag| label(tag)).collect();
            let fields = object().field("id", &label(&skill.id)).field("name", &label(&skill.name));
            fields.field("description", &fence("card", clip(&skill.description, 1000))).field("tags", &tags).build()
        });
        let failure_lines: Vec<String> = failures
            .iter()
            .take(FAILURES_LISTED)
            .map(|failure| fence("card", &format!("{}: {}", clip(&failure.url, 300), clip(&failure.reason, 500))))
            .collect();
        Ok(object()
            .field("peer", &name)
            .field("name", &label(&card.name))
            .field("description", &fence("card", clip(&card.description, 4000)))
            .field("version", &label(&card.version))
            .field(
                "capabilities",
                &object()
                    .field("streaming", &card.streaming)
                    .field("push_notifications", &card.push_notifications)
                    .build(),
            )
            .field("supported_interfaces", &interfaces.collect::<Vec<_>>())
            .field("skills", &skills.collect::<Vec<_>>())
            .field("agents", &agents[..agents.len().min(AGENTS_LISTED)])
            .list("failures", &failure_lines)
            .some("more_failures", failures.len().checked_sub(FAILURES_LISTED).filter(|more| *more > 0))
            .some(
                "note",
                (agents.len() > AGENTS_LISTED).then_some("There are more agents; narrow the list with query."),
            )
            .build())
    }

    fn list_peers(&self, wanted: &[String]) -> Json {
        let entry = |name: &str, url: Option<&str>, tags: &[String]| {
            object().field("name", name).field("base_url", &url).field("tags", tags).build()
        };
        let tagged = self.settings.peers.iter().filter(|peer| wanted.iter().all(|tag| peer.tags.contains(tag)));
        let configured =
            tagged.map(|peer| entry(&peer.name, Some(peer.base_url.as_str().trim_end_matches('/')), &peer.tags));
        let registry =
            (self.settings.use_registry && wanted.is_empty()).then(|| entry(ClientSettings::REGISTRY, None, &[]));
        object().field("peers", &configured.chain(registry).collect::<Vec<_>>()).build()
    }

    async fn search_peer(&self, peer: &Peer, query: Option<&str>) -> Result<Offer, ToolError> {
        let view = self.view(peer).await?;
        let Some(needle) = query.map(fold) else {
            let agents = view.agents.iter().map(|agent| agent.name.clone()).collect();
            return Ok(Offer { card: view.card.clone(), agents, failures: view.failures.clone() });
        };
        let cards = stream::iter(view.agents.iter().map(|agent| self.card_of(agent)).collect::<Vec<_>>())
            .buffered(16)
            .collect::<Vec<_>>()
            .await;
        let (mut names, mut skills) = (Vec::new(), Vec::new());
        for (agent, card) in view.agents.iter().zip(cards) {
            let own_skills = card.iter().flat_map(|card| &card.skills);
            let words = own_skills
                .clone()
                .flat_map(|skill| [&skill.id, &skill.name, &skill.description].into_iter().chain(&skill.tags));
            if words
                .chain([&agent.name])
                .chain(card.iter().map(|card| &card.description))
                .any(|field| fold(field).contains(&needle))
            {
                skills.extend(own_skills.map(|skill| skill_of(&agent.name, skill)));
                names.push(agent.name.clone());
            }
        }
        Ok(Offer { card: Card { skills, ..view.card.clone() }, agents: names, failures: view.failures.clone() })
    }

    async fn search_registry(&self, text: Option<String>) -> Result<Offer, ToolError> {
        let registry = &self.tools.fleet.registry;
        let agents =
            registry.search(&Filter { text, managed: Some(true), ..Filter::default() }, AGENTS_LISTED + 1).items;
        let records = registry.records(agents).await.map_err(|error| error.to_string())?;
        let (mut names, mut skills, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for record in &records {
            // A name that is shared, or that does not survive as a label, cannot be sent to; the id can.
            let name = record.agent.name();
            let is_unique = registry
                .search(&Filter { name: Some(name.to_owned()), managed: Some(true), ..Filter::default() }, 2)
                .items
                .len()
                == 1;
            let name =
                if is_unique && label(name) == name && taken.insert(name) { name } else { &record.agent.entry.id };
            skills.extend(registry.read_card(record).skills.iter().map(|skill| skill_of(name, skill)));
            names.push(name.to_owned());
        }
        let (name, description) =
            (ClientSettings::REGISTRY.to_owned(), "The managed agents in this panel's registry.".to_owned());
        let card = Card { name, description, version: env!("CARGO_PKG_VERSION").to_owned(), skills, ..Card::default() };
        Ok(Offer { card, agents: names, failures: Vec::new() })
    }
}

fn skill_of(agent: &str, skill: &Skill) -> Skill {
    Skill { id: format!("{agent}/{}", skill.id), ..skill.clone() }
}
