//! Working out which agents an address stands for: a card, a base URL, a catalog card or an AI Catalog.

use std::collections::{HashSet, VecDeque};

use bytes::Bytes;
use oacp_egress::Error;
use oacp_protocol::card::{Card, Document};
use oacp_protocol::json::{Object, Value};
use oacp_protocol::text::excerpt;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{CardError, Client, Fetch, Fetched};

pub const CARD_PATH: &str = "/.well-known/agent-card.json";
pub const CARD_TYPE: &str = "application/a2a-agent-card+json";
pub const AI_CATALOG_TYPE: &str = "application/ai-catalog+json";

const MAX_DEPTH: usize = 4;
const MAX_CATALOGS: usize = 1000;
const MAX_AGENTS: usize = 100_000;
const CATALOG_BYTES: usize = 16 << 20;

/// Where one agent's card is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub card_url: Url,
    /// What a catalog calls the agent.
    pub alias: Option<String>,
    pub tenant: Option<String>,
    /// Whether a document from a public address named it.
    pub public: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub url: String,
    pub reason: String,
}

impl Failure {
    pub fn new(url: &str, reason: &impl ToString) -> Self {
        Self { url: excerpt(url, 2048), reason: reason.to_string() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub agents: Vec<Found>,
    pub failures: Vec<Failure>,
    /// The catalog card, or else the agent card, that speaks for the address.
    pub card: Option<Card>,
    /// Whether a card or a catalog was there, even an empty one.
    pub found: bool,
    /// Whether the address could not be reached at all.
    pub unreachable: bool,
    /// Whether that is because the outbound guard refuses it.
    pub blocked: bool,
    /// Whether a place that might hold a card answered 401 or 403.
    pub wants_login: bool,
}

struct Walk<'a> {
    client: &'a Client,
    fetch: &'a Fetch,
    /// When set, nothing on another origin is fetched or listed.
    confined_to: Option<url::Origin>,
    listing: Listing,
    cards: HashSet<Url>,
    catalogs: HashSet<Url>,
    /// Nested catalogs still to read, each with its depth and whether a public document named it.
    nested: VecDeque<(Url, usize, bool)>,
}

impl Client {
    /// Lists the agents at an address. With `confined`, only those on its own origin.
    pub async fn discover(&self, address: &Url, fetch: &Fetch, confined: bool) -> Listing {
        let mut walk = Walk {
            client: self,
            fetch,
            confined_to: confined.then(|| address.origin()),
            listing: Listing::default(),
            cards: HashSet::new(),
            catalogs: HashSet::new(),
            nested: VecDeque::new(),
        };
        walk.start(address).await;
        while let Some((url, depth, public)) = walk.nested.pop_front() {
            let outcome = walk.get(&url, public).await.and_then(|fetched| walk.read(&url, &fetched, depth));
            if let Err(error) = outcome {
                walk.fail(url.as_str(), &error);
            }
        }
        walk.listing
    }
}

/// `path` under the path of `base`.
pub(crate) fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url.set_fragment(None);
    url
}

impl Walk<'_> {
    async fn start(&mut self, address: &Url) {
        let as_given = self.get(address, false).await.and_then(|fetched| self.read(address, &fetched, 0));
        let Err(error) = as_given else { return };
        self.listing.unreachable = matches!(&error, CardError::Transport(cause) if is_dead_end(cause));
        self.listing.blocked = matches!(&error, CardError::Transport(Error::Blocked(_)));
        self.listing.wants_login = error.wants_login();
        if !self.listing.unreachable {
            let card = async {
                match self.look(address, CARD_PATH).await {
                    (url, Err(error)) if is_absence(&error) => {
                        let older = self.look(address, "/.well-known/agent.json").await;
                        if older.1.is_err() && error.wants_login() { (url, Err(error)) } else { older }
                    }
                    found => found,
                }
            };
            let (catalog, ai_catalog) = (
                self.look(address, "/.well-known/agents-card.json"),
                self.look(address, "/.well-known/ai-catalog.json"),
            );
            for (url, fetched) in <[_; 3]>::from(tokio::join!(catalog, card, ai_catalog)) {
                self.listing.wants_login |= fetched.as_ref().is_err_and(CardError::wants_login);
                match fetched.and_then(|fetched| self.read(&url, &fetched, 0)) {
                    Err(error) if !is_absence(&error) => self.fail(url.as_str(), &error),
                    _ => {}
                }
            }
        }
        if !self.listing.found && self.listing.failures.is_empty() {
            let reason = if self.listing.unreachable {
                error.to_string()
            } else {
                format!("no card or catalog is at or under it: {error}")
            };
            self.fail(address.as_str(), &reason);
        }
    }

    /// Fetches a well-known document. A page of HTML there means that the document is not.
    async fn look(&self, base: &Url, path: &str) -> (Url, Result<Fetched<Bytes>, CardError>) {
        let url = under(base, path);
        let fetched = self.get(&url, false).await;
        let is_json = |fetched: &Fetched<Bytes>| Value::parse(&fetched.body).is_ok() || fetched.body.starts_with(b"{");
        (url, fetched.and_then(|fetched| if is_json(&fetched) { Ok(fetched) } else { Err(CardError::Status(404)) }))
    }

    async fn get(&self, url: &Url, public: bool) -> Result<Fetched<Bytes>, CardError> {
        let policy = if public { self.fetch.policy.public_only() } else { self.fetch.policy.clone() };
        let max_bytes = if self.confined_to.is_some() { self.fetch.max_bytes } else { CATALOG_BYTES };
        self.client.document(url, &Fetch { policy, max_bytes, ..self.fetch.clone() }, None).await
    }

    fn read(&mut self, url: &Url, fetched: &Fetched<Bytes>, depth: usize) -> Result<(), CardError> {
        self.catalogs.insert(url.clone());
        let fields = Value::parse(&fetched.body).ok().and_then(Value::object).unwrap_or_default();
        let card = Card::read(&fetched.body);
        if card.is_catalog() {
            for interface in card.interfaces.iter().filter(|interface| !interface.is_catalog()) {
                let Some(endpoint) = self.link(url, &interface.url) else { continue };
                let alias = endpoint.path().trim_end_matches('/').rsplit('/').next().filter(|alias| !alias.is_empty());
                let (card_url, alias) = (under(&endpoint, CARD_PATH), alias.map(str::to_owned));
                self.add(Found { card_url, alias, tenant: interface.tenant.clone(), public: fetched.public });
            }
            self.listing.card = Some(card);
        } else if fields.has("entries") && card.interfaces.is_empty() {
            self.read_entries(url, &fields, depth, fetched.public);
        } else {
            Document::parse(&fetched.body, self.fetch.validation)?;
            self.add(Found { card_url: url.clone(), alias: None, tenant: None, public: fetched.public });
            self.listing.card.get_or_insert(card);
        }
        self.listing.found = true;
        Ok(())
    }

    fn read_entries(&mut self, base: &Url, catalog: &Object, depth: usize, public: bool) {
        for entry in catalog.items("entries").into_iter().filter_map(Value::object) {
            let kind = entry.text("type").or_else(|| entry.text("mediaType")).unwrap_or_default().to_ascii_lowercase();
            match (kind.split(';').next().unwrap_or_default().trim(), entry.text("url")) {
                (CARD_TYPE, Some(link)) => {
                    if let Some(card_url) = self.link(base, &link) {
                        self.add(Found { card_url, alias: entry.text("displayName"), tenant: None, public });
                    }
                }
                (AI_CATALOG_TYPE, Some(link)) if base.join(&link).is_ok_and(|url| self.catalogs.contains(&url)) => {}
                (AI_CATALOG_TYPE, link) if depth >= MAX_DEPTH => {
                    self.fail(
                        &link.unwrap_or_else(|| base.to_string()),
                        &format!("catalogs nest more than {MAX_DEPTH} deep"),
                    );
                }
                (AI_CATALOG_TYPE, Some(link)) => match self.link(base, &link) {
                    Some(_) if self.catalogs.len() >= MAX_CATALOGS => {
                        self.fail(&link, &format!("more than {MAX_CATALOGS} catalogs"))
                    }
                    Some(url) if self.catalogs.insert(url.clone()) => self.nested.push_back((url, depth + 1, public)),
                    _ => {}
                },
                (AI_CATALOG_TYPE, None) => {
                    self.read_entries(base, &entry.object("data").unwrap_or_default(), depth + 1, public)
                }
                _ => {}
            }
        }
    }

    fn link(&mut self, base: &Url, link: &str) -> Option<Url> {
        let reason = match base.join(link) {
            Ok(url) if self.confined_to.as_ref().is_none_or(|origin| *origin == url.origin()) => return Some(url),
            Ok(_) => "it is on another origin".to_owned(),
            Err(error) => format!("not a URL: {error}"),
        };
        self.fail(link, &reason);
        None
    }

    fn add(&mut self, found: Found) {
        if self.cards.len() == MAX_AGENTS {
            self.fail(found.card_url.as_str(), &format!("a source lists at most {MAX_AGENTS} agents"));
        } else if self.cards.insert(found.card_url.clone()) || found.tenant.is_some() {
            self.listing.agents.push(found);
        }
    }

    fn fail(&mut self, url: &str, reason: &impl ToString) {
        if self.listing.failures.len() < MAX_CATALOGS {
            self.listing.failures.push(Failure::new(url, reason));
        }
    }
}

/// Whether other paths on the same origin would fail the same way.
fn is_dead_end(error: &Error) -> bool {
    error.is_before_delivery() && !matches!(error, Error::Redirect(_))
}

/// Servers that guard or redirect every unknown path are saying that nothing is there, too.
fn is_absence(error: &CardError) -> bool {
    matches!(error, CardError::Status(300..500) | CardError::Transport(Error::Redirect(_)))
}
