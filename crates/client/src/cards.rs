//! Fetching a card or a catalog.

use std::time::Duration;

use bytes::Bytes;
use oacp_egress::header::{ACCEPT, ETAG, HeaderValue, IF_NONE_MATCH};
use oacp_egress::{Error, Method, Policy, Redirects, Request, StatusCode};
use oacp_protocol::card::{Document, Problems, Validation};
use url::Url;

use crate::{Client, Login, Mask};

const DEADLINE: Duration = Duration::from_secs(10);

/// How documents are fetched.
#[derive(Clone, Debug)]
pub struct Fetch {
    pub policy: Policy,
    pub login: Option<Login>,
    pub redirects: Redirects,
    pub max_bytes: usize,
    pub validation: Validation,
}

impl Fetch {
    pub fn new(policy: Policy) -> Self {
        Self { policy, login: None, redirects: Redirects::Follow, max_bytes: 1 << 20, validation: Validation::Relaxed }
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
    #[error("the server answered HTTP {0}")]
    Status(u16),
    #[error("{0}")]
    Login(String),
    #[error(transparent)]
    Invalid(#[from] Problems),
}

impl CardError {
    pub fn wants_login(&self) -> bool {
        matches!(self, Self::Status(401 | 403))
    }
}

impl Client {
    pub async fn card(&self, url: &Url, fetch: &Fetch) -> Result<Fetched<Document>, CardError> {
        self.card_if_changed(url, fetch, None).await?.ok_or(CardError::Status(304))
    }

    /// Gives nothing if the card still has this ETag.
    pub async fn card_if_changed(
        &self,
        url: &Url,
        fetch: &Fetch,
        etag: Option<&str>,
    ) -> Result<Option<Fetched<Document>>, CardError> {
        match self.document(url, fetch, etag).await {
            Ok(Fetched { body, etag, public }) => {
                Ok(Some(Fetched { body: Document::parse(&body, fetch.validation)?, etag, public }))
            }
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
        let mut request = Request::new(Method::GET, url.clone()).header(ACCEPT, "application/json");
        request.redirects = fetch.redirects;
        request
            .headers
            .extend(etag.and_then(|etag| HeaderValue::try_from(etag).ok()).map(|etag| (IF_NONE_MATCH, etag)));
        let exchange = |request: Request, mask: Mask| async move {
            let response = self.egress.send(&request, &fetch.policy).await.map_err(|error| mask.transport(error))?;
            if !response.status().is_success() || response.status() == StatusCode::NO_CONTENT {
                return Err(CardError::Status(response.status().as_u16()));
            }
            let etag =
                response.headers().get(ETAG).and_then(|etag| etag.to_str().ok()).filter(|etag| etag.len() <= 200);
            let (etag, public) = (etag.map(str::to_owned), response.public);
            Ok(Fetched { body: response.bytes(fetch.max_bytes).await?, etag, public })
        };
        self.fetch_with(fetch.login.as_ref(), &request, DEADLINE, exchange).await
    }
}
