//! What an address turned out to stand for.

use oacp_protocol::card::Card;
use oacp_protocol::text::excerpt;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Embedded;

/// Where one agent's card is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub card_url: Url,
    /// What a catalog calls the agent.
    pub alias: Option<String>,
    pub tenant: Option<String>,
    /// Whether a document from a public address named it.
    pub public: bool,
    /// The card itself, where the catalog held it.
    pub embedded: Option<Embedded>,
    /// The cards of the lower versions that its catalog lists too.
    pub replaces: Vec<Url>,
}

impl Found {
    pub(super) fn at(card_url: Url, public: bool) -> Self {
        Self { card_url, alias: None, tenant: None, public, embedded: None, replaces: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// For a catalog's entry that has no URL, its identifier.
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
    /// Whether some document could not be read, so that there may be agents of which we know nothing.
    pub partial: bool,
    /// Whether the address could not be reached, did not answer in time, or would not let us in.
    pub unreachable: bool,
    /// Whether that is because the outbound guard refuses it.
    pub blocked: bool,
    /// Whether a place that might hold a card answered 401 or 403.
    pub wants_login: bool,
}
