pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no such {0}")]
    NotFound(&'static str),
    /// Not possible in the task's state; the text says why.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("the server is busy or stopping; try again shortly")]
    Busy,
    #[error("another replica has taken the task over")]
    LeaseLost,
    #[error(transparent)]
    Store(#[from] oacp_store::Error),
}
