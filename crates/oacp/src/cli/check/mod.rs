//! `oacp check`: holds an agent to its own card, with the code that the panel calls it with.

mod report;
mod trial;
mod webhook;

use std::time::Duration;

use oacp_client::{Client, Endpoint, Fetch, Found, Login, OwnPorts, Target};
use oacp_egress::header::{HeaderMap, HeaderName, HeaderValue};
use oacp_protocol::card::{Card, Document, Validation};
use oacp_protocol::{Findings, Json, Quirk};
use report::{Report, Verdict};
use trial::Trial;
use url::Url;

use super::address::{reach, typed_url};
use super::credential::CredentialFlags;
use super::terminal::{self, Format, FormatFlag, Spinner};
use super::{Exit, Result};
use crate::settings::{TrustFlags, seconds};

/// Each one may cost the agent a few tasks.
const MAX_INTERFACES: usize = 8;

#[derive(clap::Args)]
pub struct Check {
    /// The agent's card, or its base URL
    #[arg(value_name = "URL", value_parser = typed_url)]
    address: Url,
    /// Also run this as a task over each interface and capability
    #[arg(long, value_name = "TEXT")]
    send: Option<String>,
    /// Also fail on any finding, and when every endpoint was skipped
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    credential: CredentialFlags,
    /// An extension to ask for (repeatable)
    #[arg(long, value_name = "URI")]
    extension: Vec<String>,
    /// How long each task may take
    #[arg(long, default_value = "60", value_parser = seconds, value_name = "SECONDS")]
    timeout: Duration,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    format: FormatFlag,
    #[arg(skip)]
    login: Option<Login>,
}

impl Check {
    pub async fn run(mut self) -> Result {
        if self.send.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Exit::Usage.because("--send needs some text"));
        }
        self.login = self.credential.parse()?.login_at(self.address.origin(), reach(false));
        let (client, spinner) = (Client::new(self.trust.egress()?), Spinner::new("Checking"));
        let mut report = Report::new(&self.address);
        match self.find(&client, &mut report).await {
            Ok((found, document)) => self.check_agent(&client, &found, &document, &mut report).await,
            Err(why) => report.add("card", Verdict::Fault, why),
        }
        drop(spinner);
        let works = report.conclude(self.strict);
        match self.format.output {
            Format::Json => terminal::json(Json::of(&report).get())?,
            Format::Table => terminal::lines(&report.to_string())?,
        }
        if works { Ok(()) } else { Err(Exit::Error.because("")) }
    }

    /// The one agent at the address. Its `public` says whether its endpoints must be public too.
    async fn find(&self, client: &Client, report: &mut Report) -> Result<(Found, Document), String> {
        let fetch = |public| Fetch { login: self.login.clone(), ..Fetch::new(reach(public)).patient() };
        let listing = client.discover(&self.address, &fetch(false), false).await;
        // Where there is no agent, the first failure is the verdict on the card.
        for failure in listing.failures.iter().skip(usize::from(listing.agents.is_empty())) {
            report.add("listing", Verdict::Skipped, format!("{}: {}", failure.url, failure.reason));
        }
        let own_card = |found: &&Found| found.alias.is_none() && found.card_url.origin() == self.address.origin();
        let found = match &listing.agents[..] {
            [] => {
                return Err(listing
                    .failures
                    .first()
                    .map_or("it lists no agents".into(), |failure| failure.reason.clone()));
            }
            [only] => only,
            several => several.iter().find(own_card).ok_or_else(|| {
                let cards: Vec<&str> = several.iter().take(10).map(|found| found.card_url.as_str()).collect();
                format!("this is a catalog of {} agents; check one of them: {}", several.len(), cards.join(" "))
            })?,
        };
        let fetched = client.card_of(found, &fetch(found.public)).await.map_err(|why| why.to_string())?;
        Ok((Found { public: found.public || fetched.public, ..found.clone() }, fetched.body))
    }

    async fn check_agent(&self, client: &Client, found: &Found, document: &Document, report: &mut Report) {
        let card = &document.card;
        report.name = Some(card.name.clone());
        let is_strict = Document::parse(document.text.as_bytes(), Validation::Strict).is_ok();
        report.add(
            "card",
            Verdict::Ok,
            format!("{}{}", found.card_url, if is_strict { ", valid for a strict ADP registry too" } else { "" }),
        );
        report.findings.merge(&card.findings);
        if card.findings.has(Quirk::NoUsableInterface) {
            report.add("interfaces", Verdict::Fault, "none is JSON-RPC or HTTP+JSON, so nothing could be tried");
        }
        let callable = card.callable();
        for (position, interface) in card.interfaces.iter().enumerate() {
            let Some(style) = interface.style().filter(|_| position < MAX_INTERFACES && callable.contains(&interface))
            else {
                report.add(
                    &interface.protocol_binding,
                    Verdict::Skipped,
                    "oacp tries the first 8 interfaces, if they are JSON-RPC or HTTP+JSON in a version that it knows",
                );
                continue;
            };
            let mut findings = Findings::default();
            match Endpoint::of(interface, card, &found.card_url, &OwnPorts::default(), &mut findings) {
                Ok(endpoint) => self.trial(client, endpoint, found, card, report).run(self.send.as_deref()).await,
                Err(why) => report.add(&style.to_string(), Verdict::Fault, why.to_string()),
            }
            report.findings.merge(&findings);
        }
    }

    fn trial<'a>(
        &self,
        client: &'a Client,
        endpoint: Endpoint,
        found: &Found,
        card: &'a Card,
        report: &'a mut Report,
    ) -> Trial<'a> {
        let extensions = HeaderValue::try_from(self.extension.join(",")).ok().filter(|uris| !uris.is_empty());
        let names = ["a2a-extensions", "x-a2a-extensions"].map(HeaderName::from_static);
        let headers: HeaderMap = names.into_iter().filter_map(|name| Some((name, extensions.clone()?))).collect();
        let (declared, target) = (endpoint.style, Target::new(endpoint, reach(found.public)));
        Trial {
            client,
            card,
            declared,
            target: Target { login: self.login.clone(), headers, ..target },
            patience: self.timeout,
            report,
        }
    }
}
