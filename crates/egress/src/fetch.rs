//! One guarded request, with each redirect checked from scratch.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode};
use url::Url;

use crate::{Egress, Error, Policy, Reach, classify};

const MAX_HOPS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Redirects {
    #[default]
    Follow,
    Refuse,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// Headers that go to `url`'s origin alone, and never over http to a public host.
    pub credentials: HeaderMap,
    pub body: Bytes,
    pub redirects: Redirects,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        let (headers, credentials) = (HeaderMap::new(), HeaderMap::new());
        Self { method, url, headers, credentials, body: Bytes::new(), redirects: Redirects::Follow }
    }

    pub fn header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }
}

/// An answer whose body is still unread. The caller sets the deadline.
#[derive(Debug)]
pub struct Response {
    inner: reqwest::Response,
    /// Whether any hop was served from a public address.
    pub public: bool,
    pub redirected: bool,
}

impl Egress {
    pub async fn send(&self, request: &Request, policy: &Policy) -> Result<Response, Error> {
        let (mut url, mut policy, mut public) = (request.url.clone(), policy.clone(), false);
        let mut credentials = Some(&request.credentials).filter(|headers| !headers.is_empty());
        for hop in 0..=MAX_HOPS {
            let hop_policy = Policy { public_http: policy.public_http && credentials.is_none(), ..policy.clone() };
            let checked = hop_policy.check_url(&url);
            checked.map_err(
                |error| if hop == 0 { error } else { Error::Redirect(format!("redirect refused: {error}")) },
            )?;
            let client = self.client(&hop_policy, url.scheme() == "http")?;
            let mut outgoing = reqwest::Request::new(request.method.clone(), url.clone());
            *outgoing.headers_mut() = request.headers.clone();
            outgoing.headers_mut().extend(credentials.cloned().unwrap_or_default());
            *outgoing.body_mut() = (request.method != Method::GET).then(|| request.body.clone().into());
            let inner = client.execute(outgoing).await?;
            public |= inner.remote_addr().is_none_or(|address| classify(address.ip()) == Reach::Public);
            let Some(next) = redirect_target(request, &url, &inner)? else {
                return Ok(Response { inner, public, redirected: hop > 0 });
            };
            credentials = credentials.filter(|_| next.origin() == url.origin());
            policy = if public { policy.public_only() } else { policy };
            url = next;
        }
        Err(Error::Redirect(format!("more than {MAX_HOPS} redirects")))
    }

    /// Sends, and reads a body of up to `cap` bytes whatever the status, all within `deadline`.
    pub async fn exchange(
        &self,
        request: &Request,
        policy: &Policy,
        cap: usize,
        deadline: Duration,
    ) -> Result<(StatusCode, Bytes), Error> {
        let exchange = async {
            let response = self.send(request, policy).await?;
            Ok((response.status(), response.bytes(cap).await?))
        };
        tokio::time::timeout(deadline, exchange).await.unwrap_or(Err(Error::Timeout))
    }
}

fn redirect_target(request: &Request, from: &Url, response: &reqwest::Response) -> Result<Option<Url>, Error> {
    let status = response.status().as_u16();
    if !matches!(status, 301 | 302 | 303 | 307 | 308) {
        return Ok(None);
    }
    if status == 303 && request.method != Method::GET {
        return Err(Error::SeeOther);
    }
    let refused = |why: &str| Err(Error::Redirect(format!("HTTP {status} redirect {why}")));
    let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    match location.and_then(|location| from.join(location).ok()) {
        None => refused("has no usable Location"),
        Some(_) if request.redirects == Redirects::Refuse => refused("is not followed for this request"),
        Some(next) if request.method != Method::GET && status < 307 => {
            refused(&format!("would turn the POST into a GET; use {next} as the endpoint"))
        }
        Some(next) => Ok(Some(next)),
    }
}

impl Response {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn url(&self) -> &Url {
        self.inner.url()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    /// The media type in lower case, without parameters.
    pub fn media_type(&self) -> String {
        let value = self.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// Reads the whole body, stopping once it passes `cap` bytes after decompression.
    pub async fn bytes(mut self, cap: usize) -> Result<Bytes, Error> {
        if self.inner.content_length().is_some_and(|length| length > cap as u64) {
            return Err(Error::TooLarge(cap));
        }
        let mut body = BytesMut::new();
        while let Some(chunk) = self.inner.chunk().await? {
            if body.len() + chunk.len() > cap {
                return Err(Error::TooLarge(cap));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body.freeze())
    }

    /// The body as it arrives. The caller bounds what it keeps.
    pub fn chunks(self) -> impl Stream<Item = Result<Bytes, Error>> + Send + 'static {
        self.inner.bytes_stream().map_err(Error::from)
    }
}
