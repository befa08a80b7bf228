//! Fetching one document, and telling what it is.

use bytes::Bytes;
use oacp_protocol::card::{Card, Document};
use oacp_protocol::json::Value;
use url::{Origin, Url};

use super::{CATALOG_BYTES, is_embedded};
use crate::{CardError, Client, Fetch, Fetched};

#[derive(Clone)]
pub(super) enum Kind {
    Card(Card),
    CatalogCard(Card),
    AiCatalog,
}

#[derive(Clone)]
pub(super) struct Page {
    pub url: Url,
    pub kind: Kind,
    pub body: Bytes,
    /// Whether it came from a public address.
    pub public: bool,
}

pub(super) struct Reader<'a> {
    pub client: &'a Client,
    pub fetch: &'a Fetch,
    /// When set, nothing on another origin is fetched or listed.
    pub confined_to: Option<Origin>,
}

impl Reader<'_> {
    /// How to fetch what may be a catalog, and so larger than a card.
    pub fn roomy_fetch(&self) -> Fetch {
        let max_bytes = if self.confined_to.is_some() { self.fetch.max_bytes } else { CATALOG_BYTES };
        Fetch { max_bytes, ..self.fetch.clone() }
    }

    pub async fn page(&self, url: &Url, fetch: &Fetch) -> Result<Page, CardError> {
        if is_embedded(url.as_str()) {
            let Fetched { body, public, .. } = self.client.card(url, self.fetch).await?;
            return Ok(Page { url: url.clone(), kind: Kind::Card(body.card), body: body.text.into(), public });
        }
        self.read(url, self.client.document(url, fetch, None).await?)
    }

    /// Fetches a document whose place we only guess. A page of HTML there means that the document is not.
    pub async fn guess(&self, url: &Url, fetch: &Fetch) -> Result<Page, CardError> {
        let fetched = self.client.document(url, fetch, None).await?;
        let is_json = fetched.body.starts_with(b"{") || Value::parse(&fetched.body).is_ok();
        if is_json { self.read(url, fetched) } else { Err(CardError::Status(404)) }
    }

    fn read(&self, url: &Url, fetched: Fetched<Bytes>) -> Result<Page, CardError> {
        let fields = Value::parse(&fetched.body).ok().and_then(Value::object).unwrap_or_default();
        let card = Card::read(&fetched.body);
        let kind = if card.is_catalog() {
            Kind::CatalogCard(card)
        } else if fields.has("entries") && card.interfaces.is_empty() {
            Kind::AiCatalog
        } else {
            Document::parse(&fetched.body, self.fetch.validation)?;
            Kind::Card(card)
        };
        Ok(Page { url: url.clone(), kind, body: fetched.body, public: fetched.public })
    }
}
