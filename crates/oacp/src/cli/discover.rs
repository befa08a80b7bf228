//! `oacp discover`: one map of the agents at several addresses.

use futures_util::{StreamExt, future, stream};
use oacp_client::{Client, Endpoint, Failure, Fetch, Found, OwnPorts};
use oacp_protocol::card::Skill;
use oacp_protocol::text::excerpt;
use oacp_protocol::{Findings, Json};
use serde::Serialize;
use url::Url;

use super::address::{reach, typed_url};
use super::terminal::{self, Format, FormatFlag, Spinner};
use super::{Exit, Result};
use crate::settings::TrustFlags;

const CARDS_AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Discover {
    /// Cards, catalogs or base URLs
    #[arg(required = true, value_name = "URL", value_parser = typed_url)]
    addresses: Vec<Url>,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    format: FormatFlag,
}

#[derive(Default, Serialize)]
struct Map {
    agents: Vec<MappedAgent>,
    failures: Vec<Failure>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MappedAgent {
    source: String,
    name: String,
    description: String,
    card_url: Url,
    endpoint: Option<Url>,
    skills: Vec<Skill>,
}

impl Discover {
    pub async fn run(self) -> Result {
        let (client, spinner, mut map) =
            (Client::new(self.trust.egress()?), Spinner::new("Reading catalogs"), Map::default());
        let fetch = Fetch::new(reach(false)).patient();
        let listings =
            future::join_all(self.addresses.iter().map(|address| client.discover(address, &fetch, false))).await;
        let lost = listings
            .iter()
            .find(|listing| !listing.found)
            .map(|listing| if listing.unreachable { Exit::Unreachable } else { Exit::BadCard });
        for (address, listing) in self.addresses.iter().zip(listings) {
            map.failures.extend(listing.failures);
            let mut cards = stream::iter(&listing.agents)
                .map(|found| read(&client, address, found, &fetch))
                .buffered(CARDS_AT_ONCE);
            while let Some(outcome) = cards.next().await {
                outcome.map_or_else(|failure| map.failures.push(failure), |agent| map.agents.push(agent));
                spinner.say(&format!("Read {} cards", map.agents.len()));
            }
        }
        drop(spinner);
        if self.format.output == Format::Json {
            terminal::json(Json::of(&map).get())?;
        } else {
            terminal::table(
                ["AGENT", "ENDPOINT", "SKILLS", "DESCRIPTION"],
                map.agents.iter().map(row),
                "No agents were found.",
            )?;
        }
        map.failures.iter().for_each(|failure| terminal::note(&format!("{}: {}", failure.url, failure.reason)));
        lost.map_or(Ok(()), |exit| Err(exit.because("")))
    }
}

async fn read(client: &Client, source: &Url, found: &Found, fetch: &Fetch) -> Result<MappedAgent, Failure> {
    let fetched = client.card_of(found, &Fetch { policy: reach(found.public), ..fetch.clone() }).await;
    let card = fetched.map_err(|why| Failure::new(found.card_url.as_str(), &why))?.body.card;
    let endpoint = Endpoint::choose(&card, &found.card_url, None, &OwnPorts::default(), &mut Findings::default());
    Ok(MappedAgent {
        source: source.as_str().trim_end_matches('/').to_owned(),
        card_url: found.card_url.clone(),
        endpoint: endpoint.ok().map(|endpoint| endpoint.url),
        name: card.name,
        description: card.description,
        skills: card.skills,
    })
}

fn row(agent: &MappedAgent) -> [String; 4] {
    let skills = agent.skills.iter().map(|skill| skill.id.as_str()).collect::<Vec<_>>().join(", ");
    let endpoint = agent.endpoint.as_ref().map_or("none that oacp speaks".into(), Url::to_string);
    [excerpt(&agent.name, 40), endpoint, excerpt(&skills, 60), excerpt(&agent.description, 60)]
}
