//! Gathering the agents that documents name, down through nested catalogs.

use std::collections::{HashSet, VecDeque};

use oacp_protocol::card::Card;
use oacp_protocol::json::{Object, Value};
use url::Url;

use super::entries::{self, Content, MAX_DEPTH};
use super::page::{Kind, Page, Reader};
use super::{CARD_PATH, Embedded, Failure, Found, Listing, is_embedded, under};

const MAX_CATALOGS: usize = 1000;
const MAX_FAILURES: usize = 1000;
const MAX_AGENTS: usize = 100_000;

pub(super) struct Walk<'a> {
    pub reader: &'a Reader<'a>,
    pub listing: Listing,
    cards: HashSet<Url>,
    catalogs: HashSet<Url>,
    nested: VecDeque<Nested>,
    failures_left_out: usize,
}

/// A catalog that is still to be read.
struct Nested {
    url: Url,
    depth: usize,
    /// Whether a document from a public address named it.
    public: bool,
}

impl<'a> Walk<'a> {
    pub fn new(reader: &'a Reader<'a>) -> Self {
        Self {
            reader,
            listing: Listing::default(),
            cards: HashSet::new(),
            catalogs: HashSet::new(),
            nested: VecDeque::new(),
            failures_left_out: 0,
        }
    }

    pub async fn read_nested(&mut self) {
        while let Some(Nested { url, depth, public }) = self.nested.pop_front() {
            let fetch = self.reader.roomy_fetch();
            let fetch = if public { fetch.public_only() } else { fetch };
            match self.reader.page(&url, &fetch).await {
                Ok(page) => self.take(page, depth),
                Err(error) => self.miss(url.as_str(), &error),
            }
        }
    }

    pub fn finish(mut self, address: &Url) -> Listing {
        if self.failures_left_out > 0 {
            let reason = format!("{} more failures are not shown", self.failures_left_out);
            self.listing.failures.push(Failure::new(address.as_str(), &reason));
        }
        self.listing
    }

    pub fn take(&mut self, page: Page, depth: usize) {
        self.listing.found = true;
        self.catalogs.insert(page.url.clone());
        let fields = Value::parse(&page.body).ok().and_then(Value::object).unwrap_or_default();
        match &page.kind {
            Kind::Card(card) => {
                let text = is_embedded(page.url.as_str()).then(|| String::from_utf8_lossy(&page.body));
                let embedded = text.map(|text| Embedded::new(&text, &page.url, self.reader.fetch));
                self.add(Found { embedded, ..Found::at(page.url.clone(), page.public) });
                self.listing.card.get_or_insert_with(|| card.clone());
            }
            Kind::CatalogCard(card) => self.take_interfaces(&page, &fields, card),
            Kind::AiCatalog => self.take_entries(&page, &fields, depth),
        }
    }

    fn take_interfaces(&mut self, page: &Page, fields: &Object, card: &Card) {
        for (index, interface) in fields.items("supportedInterfaces").into_iter().enumerate() {
            if interface.object().and_then(|interface| interface.text("url")).is_none() {
                self.fail(Failure::new(page.url.as_str(), &format!("interface {} has no url", index + 1)));
            }
        }
        for interface in card.interfaces.iter().filter(|interface| !interface.is_catalog()) {
            let endpoint = match page.url.join(&interface.url) {
                Ok(endpoint) => endpoint,
                Err(error) => {
                    self.fail(Failure::new(&interface.url, &format!("not a URL: {error}")));
                    continue;
                }
            };
            let alias = endpoint.path().trim_end_matches('/').rsplit('/').next().filter(|alias| !alias.is_empty());
            let found = Found::at(under(&endpoint, CARD_PATH), page.public);
            self.add(Found { alias: alias.map(str::to_owned), tenant: interface.tenant.clone(), ..found });
        }
        self.listing.card = Some(card.clone());
    }

    fn take_entries(&mut self, page: &Page, fields: &Object, depth: usize) {
        self.listing.partial |= fields.get("entries").and_then(Value::array).is_none();
        for entry in entries::read(&page.url, fields, depth, &mut |failure| self.fail(failure)) {
            let found = Found { alias: entry.name, replaces: entry.replaces, ..Found::at(entry.url, page.public) };
            match entry.content {
                Content::Card => self.add(found),
                Content::EmbeddedCard(card) => {
                    let embedded = Embedded::new(card.source(), &page.url, self.reader.fetch);
                    self.add(Found { embedded: Some(embedded), ..found });
                }
                Content::Catalog { depth } => self.queue(Nested { url: found.card_url, depth, public: page.public }),
                Content::EmbeddedCatalog(_) => {}
            }
        }
    }

    fn queue(&mut self, nested: Nested) {
        if self.catalogs.contains(&nested.url) || !self.admits(&nested.url) {
            return;
        }
        if nested.depth > MAX_DEPTH {
            self.miss(nested.url.as_str(), &entries::too_deep());
        } else if self.catalogs.len() >= MAX_CATALOGS {
            self.miss(nested.url.as_str(), &format!("more than {MAX_CATALOGS} catalogs"));
        } else {
            self.catalogs.insert(nested.url.clone());
            self.nested.push_back(nested);
        }
    }

    pub fn add(&mut self, found: Found) {
        if !self.admits(&found.card_url) {
            return;
        }
        if self.cards.len() == MAX_AGENTS {
            self.miss(found.card_url.as_str(), &format!("a source lists at most {MAX_AGENTS} agents"));
        } else if self.cards.insert(found.card_url.clone()) || found.tenant.is_some() {
            self.listing.agents.push(found);
        }
    }

    /// Whether the walk may go to this URL. If not, that is reported.
    fn admits(&mut self, url: &Url) -> bool {
        let is_admitted = self.reader.confined_to.as_ref().is_none_or(|origin| *origin == url.origin());
        if !is_admitted {
            self.fail(Failure::new(url.as_str(), &"it is on another origin"));
        }
        is_admitted
    }

    /// Reports something unread, which may have named agents.
    pub fn miss(&mut self, url: &str, reason: &impl ToString) {
        self.listing.partial = true;
        self.fail(Failure::new(url, reason));
    }

    pub fn fail(&mut self, failure: Failure) {
        if self.listing.failures.len() < MAX_FAILURES {
            self.listing.failures.push(failure);
        } else {
            self.failures_left_out += 1;
        }
    }
}
