use std::error::Error as StdError;
use std::io;

/// Why a request failed. No variant names a resolved address, so each can be shown to a stranger.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadUrl(String),
    #[error("{0} is a private or reserved address, which the outbound guard refuses")]
    Blocked(String),
    #[error("{0} is a public host, and this request may only reach one over https")]
    PlainHttp(String),
    #[error("the name {0} does not resolve")]
    Dns(String),
    #[error("nothing listens at {0}")]
    Refused(String),
    #[error("could not connect to {0}")]
    Connect(String),
    #[error("TLS failed: {0}")]
    Tls(String),
    #[error("{0}")]
    Redirect(String),
    #[error("HTTP 303: the server took the request, but keeps its answer elsewhere")]
    SeeOther,
    #[error("no answer in time")]
    Timeout,
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the answer is larger than {0} bytes")]
    TooLarge(usize),
}

impl Error {
    /// Whether the server surely did not act on the request.
    pub fn is_before_delivery(&self) -> bool {
        !matches!(self, Self::SeeOther | Self::Timeout | Self::Broken(_) | Self::TooLarge(_))
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let place = error.url().map(|url| url.authority().to_owned()).unwrap_or_default();
        let chain: Vec<&(dyn StdError + 'static)> =
            std::iter::successors(error.source(), |error| cause(*error)).collect();
        if let Some(ours) = chain.iter().find_map(|cause| cause.downcast_ref::<Self>()) {
            return ours.clone();
        }
        let innermost = chain.last().map_or_else(|| "no reason given".to_owned(), ToString::to_string);
        let refused = |cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
        match (error.is_connect(), error.is_timeout()) {
            (true, _) if chain.iter().any(|cause| cause.is::<rustls::Error>()) => Self::Tls(innermost),
            (true, _) if chain.iter().filter_map(|cause| cause.downcast_ref()).any(refused) => Self::Refused(place),
            (true, true) => Self::Connect(format!("{place} in time")),
            (true, false) => Self::Connect(format!("{place}: {innermost}")),
            (false, true) => Self::Timeout,
            (false, false) if error.is_builder() => Self::BadUrl(innermost),
            (false, false) => Self::Broken(innermost),
        }
    }
}

/// `io::Error::source` skips the error that it wraps.
fn cause<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner),
        None => error.source(),
    }
}
