pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The row has moved on since it was read.
    #[error("the task was changed by another writer")]
    Conflict,
    #[error("another task is working in this context")]
    Busy,
    #[error("too many writes are waiting")]
    Overloaded,
    #[error("the database failed: {0}")]
    Unavailable(String),
    #[error("a stored record cannot be read: {0}")]
    Corrupt(String),
    /// The database cannot be used as asked; the text says what to do.
    #[error("{0}")]
    Refused(String),
    #[error(
        "a stored secret was encrypted with another key: restore that key (OACP_SECRET_KEY), or enter the secret again"
    )]
    WrongKey,
}

impl Error {
    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Overloaded | Self::Unavailable(_))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Unavailable(match error {
            sqlx::Error::Database(error) => error.message().to_owned(),
            sqlx::Error::PoolTimedOut => "no connection could be made in time".into(),
            error => error.to_string(),
        })
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt(error.to_string())
    }
}
