//! Cards that a catalog holds as `data`.
//!
//! Such a card's URL is the catalog's, with the entry's identifier as its fragment. So it is the same in every version,
//! it has the catalog's origin, and the card can be fetched again.

use bytes::Bytes;
use oacp_egress::Error;
use oacp_protocol::card::Document;
use oacp_protocol::json::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::CATALOG_BYTES;
use super::entries::{self, Content};
use crate::{CardError, Client, Fetch, Fetched};

/// What stands between the catalog's URL and the identifier.
pub const EMBEDDED_MARK: &str = "#entry=";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Embedded {
    text: String,
    /// Whether its catalog was read with a credential.
    pub took_a_credential: bool,
}

impl Embedded {
    pub(super) fn new(text: &str, catalog: &Url, fetch: &Fetch) -> Self {
        let took_a_credential = fetch.login.as_ref().is_some_and(|login| login.serves(&catalog.origin()));
        Self { text: text.to_owned(), took_a_credential }
    }

    /// The card, if it passes what a fetched one must.
    pub fn document(&self, fetch: &Fetch) -> Result<Document, CardError> {
        check(&self.text, fetch)
    }
}

fn check(text: &str, fetch: &Fetch) -> Result<Document, CardError> {
    if text.len() > fetch.max_bytes {
        return Err(Error::TooLarge(fetch.max_bytes).into());
    }
    Ok(Document::parse(text.as_bytes(), fetch.validation)?)
}

pub fn is_embedded(card_url: &str) -> bool {
    card_url.contains(EMBEDDED_MARK)
}

pub(super) fn url(catalog: &Url, identifier: &str) -> Url {
    let mut url = catalog.clone();
    url.set_fragment(Some(&format!("{}{}", &EMBEDDED_MARK[1..], utf8_percent_encode(identifier, ESCAPED))));
    url
}

impl Client {
    /// Fetches the catalog, and takes the card from it. The ETag is the catalog's.
    pub(crate) async fn embedded_card(
        &self,
        url: &Url,
        fetch: &Fetch,
        etag: Option<&str>,
    ) -> Result<Fetched<Document>, CardError> {
        let catalog = self.document(url, &Fetch { max_bytes: CATALOG_BYTES, ..fetch.clone() }, etag).await?;
        let body = check(pick(url, &catalog.body)?, fetch)?;
        Ok(Fetched { body, etag: catalog.etag, public: catalog.public })
    }
}

fn pick<'a>(url: &Url, catalog: &'a Bytes) -> Result<&'a str, CardError> {
    let fields = Value::parse(catalog).ok().and_then(Value::object).unwrap_or_default();
    let card = entries::read(url, &fields, 0, &mut drop).into_iter().find_map(|entry| match entry.content {
        Content::EmbeddedCard(card) if entry.url == *url => Some(card.source()),
        _ => None,
    });
    card.ok_or_else(|| CardError::Unusable("the catalog does not hold this card".into()))
}
