//! Calling A2A agents as they really are, and finding their cards. Nothing here needs a database.

mod address;
mod answer;
mod call;
mod cards;
mod discover;
mod endpoint;
mod error;
mod frames;
mod guard;
mod login;
mod mask;
mod send;
mod session;
mod trace;
mod wire;

use oacp_egress::Egress;

pub use answer::Answer;
pub use call::Target;
pub use cards::{CardError, Fetch, Fetched};
pub use discover::{AI_CATALOG_TYPE, CARD_PATH, CARD_TYPE, Failure, Found, Listing};
pub use discover::{EMBEDDED_MARK, Embedded, card_urls_under, is_card_under, is_embedded};
pub use endpoint::{Endpoint, OwnPorts};
pub use error::CallError;
pub use frames::{Framing, frames};
pub use guard::{Clearance, Guard};
pub use login::{Auth, Bound, Grant, Headers, Login, TokenCommand};
pub use mask::{Mask, Pieces};
pub use session::Session;
pub use trace::{Exchange, Trace};

/// Clones share their connections and the tokens that they were issued.
#[derive(Clone)]
pub struct Client {
    egress: Egress,
    tokens: login::Tokens,
}

impl Client {
    pub fn new(egress: Egress) -> Self {
        Self { egress, tokens: login::Tokens::default() }
    }
}
