use std::time::Duration;

use oacp_client::CardError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadUrl(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Card(#[from] CardError),
    /// A source's address holds no card and no catalog, or could not be reached at all.
    #[error("{why}")]
    NothingThere { why: String, unreachable: bool },
    #[error("no such {0}")]
    NotFound(&'static str),
    #[error("the manage token is missing or wrong")]
    WrongToken,
    #[error("{why}")]
    Limited { why: String, retry_after: Option<Duration> },
    #[error("another URL already has this id")]
    IdCollision,
    /// Not possible as things stand; the text says why.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] oacp_store::Error),
}
