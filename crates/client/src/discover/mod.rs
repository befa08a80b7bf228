//! Working out which agents an address stands for: a card, a base URL, a catalog card or an AI Catalog.

mod base;
mod embedded;
mod entries;
mod langgraph;
mod listing;
mod misses;
mod page;
mod release;
mod walk;

use url::Url;

pub use base::{card_urls_under, is_card_under};
pub use embedded::{EMBEDDED_MARK, Embedded, is_embedded};
pub use listing::{Failure, Found, Listing};
use walk::Walk;

use crate::{Client, Fetch};

pub const CARD_PATH: &str = "/.well-known/agent-card.json";
pub const CARD_TYPE: &str = "application/a2a-agent-card+json";
pub const AI_CATALOG_TYPE: &str = "application/ai-catalog+json";

const CATALOG_BYTES: usize = 16 << 20;

impl Client {
    /// Lists the agents at an address. With `confined`, only those on its own origin.
    pub async fn discover(&self, address: &Url, fetch: &Fetch, confined: bool) -> Listing {
        let reader = page::Reader { client: self, fetch, confined_to: confined.then(|| address.origin()) };
        let mut walk = Walk::new(&reader);
        walk.start(address).await;
        walk.read_nested().await;
        walk.finish(address)
    }
}

/// `path` under the path of `base`.
pub(crate) fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url.set_fragment(None);
    url
}
