//! What a request carries to be let in: a credential, and further headers beside it.

mod auth;
mod command;
mod headers;
mod oauth;
mod process;
mod tokens;

use std::time::Duration;

use oacp_egress::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use oacp_egress::{Policy, Request};
use tokio::time::{Instant, timeout};
use url::{Origin, Url};

pub use auth::Auth;
pub use command::TokenCommand;
pub use headers::Headers;
pub use oauth::Grant;
pub(crate) use tokens::Tokens;

use crate::{CallError, CardError, Client, Mask};
use auth::Supply;

/// A secret, and the one origin that may get it.
#[derive(Clone, Debug)]
pub struct Bound<T> {
    pub origin: Origin,
    pub secret: T,
}

impl<T> Bound<T> {
    fn secret_for(&self, url: &Url) -> Option<&T> {
        (self.origin == url.origin()).then_some(&self.secret)
    }
}

/// Each part has its own origin, since an endpoint may have moved between the times that they were entered.
#[derive(Clone, Debug)]
pub struct Login {
    pub auth: Option<Bound<Auth>>,
    pub headers: Option<Bound<Headers>>,
    /// The guard for the token endpoint, which the operator chose and the card did not.
    pub grant_policy: Policy,
}

impl Login {
    /// Whether any of its secrets goes to this origin.
    pub(crate) fn serves(&self, origin: &Origin) -> bool {
        let origins = [self.auth.as_ref().map(|auth| &auth.origin), self.headers.as_ref().map(|set| &set.origin)];
        origins.contains(&Some(origin))
    }

    /// A credential with no headers beside it.
    pub fn new(origin: Origin, auth: Auth, grant_policy: Policy) -> Self {
        Self { auth: Some(Bound { origin, secret: auth }), headers: None, grant_policy }
    }
}

/// The secret headers of one request.
#[derive(Clone, Default)]
pub(crate) struct Credential {
    pub headers: HeaderMap,
    /// What the server must not be seen to quote.
    pub mask: Mask,
    /// When its token came, if it is one that we can ask for again.
    issued_at: Option<Instant>,
}

impl Credential {
    fn bearer(token: &str) -> Result<Self, String> {
        Self::default().with(AUTHORIZATION, &format!("Bearer {}", token.trim()))
    }

    fn with(mut self, name: HeaderName, text: &str) -> Result<Self, String> {
        let value = HeaderValue::try_from(text.trim());
        let mut value =
            value.map_err(|_| format!("the value of {name} holds characters that a header cannot carry"))?;
        value.set_sensitive(true);
        self.mask = self.mask.with_named(name.as_str(), text);
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Whether a refusal is worth one more try, with a new token.
    pub fn is_renewable(&self) -> bool {
        self.issued_at.is_some()
    }
}

impl Client {
    /// The parts of the login that are for the origin of `url`. A `rejected` token is not used again.
    pub(crate) async fn credential(
        &self,
        login: Option<&Login>,
        url: &Url,
        rejected: Option<&Credential>,
    ) -> Result<Option<Credential>, CallError> {
        let Some(login) = login else { return Ok(None) };
        let auth = login.auth.as_ref().and_then(|auth| auth.secret_for(url));
        let mut credential = match auth.map(Auth::supply).transpose().map_err(CallError::NotMade)? {
            None => Credential::default(),
            Some(Supply::Fixed(credential)) => credential,
            Some(Supply::Issued(issuer)) => {
                self.token(issuer, &login.grant_policy, rejected).await.map_err(CallError::NotMade)?
            }
        };
        if let Some(headers) = login.headers.as_ref().and_then(|headers| headers.secret_for(url)) {
            credential = headers.add_to(credential).map_err(CallError::NotMade)?;
        }
        Ok(Some(credential).filter(|credential| !credential.headers.is_empty()))
    }

    /// Runs the exchange for a document with the login, and once more with a new token if the first is rejected.
    ///
    /// The deadline is for each exchange. Getting a token has a limit of its own.
    pub(crate) async fn fetch_with<T, F: Future<Output = Result<T, CardError>>>(
        &self,
        login: Option<&Login>,
        request: &Request,
        deadline: Duration,
        exchange: impl Fn(Request, Mask) -> F,
    ) -> Result<T, CardError> {
        let mut rejected = None;
        loop {
            let credential = self.credential(login, &request.url, rejected.as_ref()).await;
            let credential = credential.map_err(|error| CardError::Login(error.to_string()))?.unwrap_or_default();
            let request = Request { credentials: credential.headers.clone(), ..request.clone() };
            let outcome = timeout(deadline, exchange(request, credential.mask.clone())).await;
            match outcome.map_err(|_| CardError::TimedOut(deadline))? {
                Err(CardError::Status(401)) if credential.is_renewable() && rejected.is_none() => {
                    rejected = Some(credential);
                }
                outcome => return outcome,
            }
        }
    }
}
