//! Fetching a card or a catalog.

use std::time::Duration;

use bytes::Bytes;
use oacp_egress::header::{ACCEPT, ETAG, HeaderValue, IF_NONE_MATCH};
use oacp_egress::{Error, Method, Policy, Redirects, Request, StatusCode};
use oacp_protocol::card::{Document, Problems, Validation};
use tokio::time::Instant;
use url::Url;

use crate::{Client, Found, Login, Mask, is_embedded};

pub(crate) const USUAL_WAIT: Duration = Duration::from_secs(10);

/// How documents are fetched.
#[derive(Clone, Debug)]
pub struct Fetch {
    pub policy: Policy,
    pub login: Option<Login>,
    pub redirects: Redirects,
    pub max_bytes: usize,
    pub validation: Validation,
    /// Until then a request may wait, though its usual time is up. All requests of one job share the moment.
    pub patient_until: Option<Instant>,
    /// Whether whoever reads our errors could open a private host with `--allow-host`.
    pub may_allow_hosts: bool,
}

impl Fetch {
    /// Long enough for an agent that has to start first.
    pub const COLD_START: Duration = Duration::from_secs(60);

    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            login: None,
            redirects: Redirects::Follow,
            max_bytes: 1 << 20,
            validation: Validation::Relaxed,
            patient_until: None,
            may_allow_hosts: false,
        }
    }

    /// Waits for agents that have to start first, for a minute from now.
    pub fn patient(self) -> Self {
        Self { patient_until: Some(Instant::now() + Self::COLD_START), ..self }
    }

    /// For an address that a public document named.
    pub fn public_only(self) -> Self {
        Self { policy: self.policy.public_only(), may_allow_hosts: false, ..self }
    }

    fn wait(&self) -> Duration {
        self.patient_until.map_or(USUAL_WAIT, |until| USUAL_WAIT.max(until - Instant::now()))
    }

    /// Names `--allow-host` where it could lift the refusal.
    pub fn explain(&self, url: &Url, error: Error) -> CardError {
        let is_closed = match error {
            Error::Blocked(_) => !self.policy.private,
            Error::BadUrl(_) => url.scheme() == "http" && !self.policy.allows_http(),
            _ => false,
        };
        if self.may_allow_hosts && is_closed && Policy::relaxed().check_url(url).is_ok() {
            CardError::Closed { cause: error, host: url.host_str().unwrap_or_default().to_owned() }
        } else {
            CardError::Transport(error)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fetched<T> {
    pub body: T,
    pub etag: Option<String>,
    /// Whether it came from a public address.
    pub public: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CardError {
    #[error(transparent)]
    Transport(#[from] Error),
    #[error("{cause}; to reach a private host, start the server with --allow-host {host}")]
    Closed { cause: Error, host: String },
    #[error("no answer in time (timed out after {:.0} s)", .0.as_secs_f32())]
    TimedOut(Duration),
    #[error("the server answered HTTP {0}")]
    Status(u16),
    #[error("{0}")]
    Login(String),
    #[error(transparent)]
    Invalid(#[from] Problems),
    /// A catalog or a list that does not hold what it should.
    #[error("{0}")]
    Unusable(String),
}

impl CardError {
    pub fn wants_login(&self) -> bool {
        matches!(self, Self::Status(401 | 403))
    }

    pub(crate) fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut(_))
    }

    pub(crate) fn transport(&self) -> Option<&Error> {
        match self {
            Self::Transport(cause) | Self::Closed { cause, .. } => Some(cause),
            _ => None,
        }
    }
}

impl Client {
    pub async fn card(&self, url: &Url, fetch: &Fetch) -> Result<Fetched<Document>, CardError> {
        self.card_if_changed(url, fetch, None).await?.ok_or(CardError::Status(304))
    }

    /// The card of an agent that was found, with no request if its catalog held it.
    pub async fn card_of(&self, found: &Found, fetch: &Fetch) -> Result<Fetched<Document>, CardError> {
        match &found.embedded {
            Some(card) => Ok(Fetched { body: card.document(fetch)?, etag: None, public: found.public }),
            None => self.card(&found.card_url, fetch).await,
        }
    }

    /// Gives nothing if the card still has this ETag.
    pub async fn card_if_changed(
        &self,
        url: &Url,
        fetch: &Fetch,
        etag: Option<&str>,
    ) -> Result<Option<Fetched<Document>>, CardError> {
        let parse = |Fetched { body, etag, public }: Fetched<Bytes>| {
            Ok(Fetched { body: Document::parse(&body, fetch.validation)?, etag, public })
        };
        let outcome = if is_embedded(url.as_str()) {
            self.embedded_card(url, fetch, etag).await
        } else {
            self.document(url, fetch, etag).await.and_then(parse)
        };
        match outcome {
            Ok(fetched) => Ok(Some(fetched)),
            Err(CardError::Status(304)) if etag.is_some() => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn document(
        &self,
        url: &Url,
        fetch: &Fetch,
        etag: Option<&str>,
    ) -> Result<Fetched<Bytes>, CardError> {
        let mut request = Request::new(Method::GET, url.clone());
        request
            .headers
            .extend(etag.and_then(|etag| HeaderValue::try_from(etag).ok()).map(|etag| (IF_NONE_MATCH, etag)));
        self.retrieve(request, fetch).await
    }

    /// Sends a request that changes nothing, and reads its answer.
    pub(crate) async fn retrieve(&self, request: Request, fetch: &Fetch) -> Result<Fetched<Bytes>, CardError> {
        let mut request = request.header(ACCEPT, "application/json");
        request.redirects = fetch.redirects;
        let exchange = |request: Request, mask: Mask| async move {
            let response = self.egress.send(&request, &fetch.policy).await;
            let response = response.map_err(|error| fetch.explain(&request.url, mask.transport(error)))?;
            if !response.status().is_success() || response.status() == StatusCode::NO_CONTENT {
                return Err(CardError::Status(response.status().as_u16()));
            }
            let etag =
                response.headers().get(ETAG).and_then(|etag| etag.to_str().ok()).filter(|etag| etag.len() <= 200);
            let (etag, public) = (etag.map(str::to_owned), response.public);
            Ok(Fetched { body: response.bytes(fetch.max_bytes).await?, etag, public })
        };
        self.fetch_with(fetch.login.as_ref(), &request, fetch.wait(), exchange).await
    }
}
