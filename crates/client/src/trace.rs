//! What really went over the wire, bounded in size and with secrets masked.

use std::collections::BTreeMap;
use std::time::Instant;

use bytes::Bytes;
use oacp_egress::header::{HeaderMap, SET_COOKIE};
use oacp_egress::{Request, Response};
use oacp_protocol::text::clip;
use oacp_protocol::{Findings, Timestamp};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

const BODY_BYTES: usize = 16 << 10;
const MASK: &str = "********";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub at: String,
    pub method: String,
    pub url: String,
    pub request_headers: BTreeMap<String, String>,
    pub request_body: String,
    pub request_truncated: bool,
    pub status: Option<u16>,
    pub response_headers: BTreeMap<String, String>,
    pub response_body: String,
    pub response_truncated: bool,
    pub duration_ms: u64,
    pub error: Option<String>,
}

/// The record of one or more calls.
#[derive(Debug, Default)]
pub struct Trace {
    pub exchanges: Vec<Exchange>,
    pub findings: Findings,
    started: Option<Instant>,
    secret: Option<SecretString>,
}

impl Trace {
    pub(crate) fn begin(&mut self, request: &Request, secret: Option<SecretString>) {
        // Masking a short secret would garble every answer that happens to hold the same letters.
        self.secret = secret.filter(|secret| secret.expose_secret().len() >= 8);
        self.started = Some(Instant::now());
        let mut request_headers = self.shown(&request.headers);
        request_headers.extend(request.credentials.keys().map(|name| (name.to_string(), MASK.to_owned())));
        let mut exchange = Exchange {
            at: Timestamp::now().to_string(),
            method: request.method.to_string(),
            url: request.url.to_string(),
            request_headers,
            ..Exchange::default()
        };
        exchange.request_truncated = append(&mut exchange.request_body, &request.body);
        self.exchanges.push(exchange);
    }

    pub(crate) fn answered(&mut self, response: &Response) {
        let headers = self.shown(response.headers());
        self.update(|exchange| {
            (exchange.status, exchange.response_headers) = (Some(response.status().as_u16()), headers)
        });
    }

    /// Records a body or one event of it, and gives it back without our secret, should the agent have quoted that.
    pub(crate) fn received(&mut self, mut body: Bytes) -> Bytes {
        if let (Some(secret), Ok(text)) = (&self.secret, std::str::from_utf8(&body))
            && text.contains(secret.expose_secret())
        {
            body = text.replace(secret.expose_secret(), MASK).into();
        }
        self.update(|exchange| {
            if !exchange.response_body.is_empty() && !exchange.response_truncated {
                exchange.response_body.push('\n');
            }
            exchange.response_truncated |= append(&mut exchange.response_body, &body);
        });
        body
    }

    /// A text that may quote our secret, as it is or escaped for a URL, without it.
    pub(crate) fn masked(&self, text: &str) -> String {
        let Some(secret) = self.secret.as_ref().map(ExposeSecret::expose_secret) else { return text.to_owned() };
        let text = text.replace(secret, MASK);
        let decoded = percent_decode_str(&text).decode_utf8_lossy();
        if decoded.contains(secret) { decoded.replace(secret, MASK) } else { text }
    }

    /// Notes why the latest call ended without its answer.
    pub fn failed(&mut self, error: &impl ToString) {
        self.update(|exchange| exchange.error = Some(error.to_string()));
    }

    fn update(&mut self, change: impl FnOnce(&mut Exchange)) {
        if let (Some(exchange), Some(started)) = (self.exchanges.last_mut(), self.started) {
            exchange.duration_ms = started.elapsed().as_millis() as u64;
            change(exchange);
        }
    }

    fn shown(&self, headers: &HeaderMap) -> BTreeMap<String, String> {
        let show = |(name, value): (&oacp_egress::header::HeaderName, &oacp_egress::header::HeaderValue)| {
            let value = self.masked(&String::from_utf8_lossy(value.as_bytes()));
            let value = if name == SET_COOKIE { MASK } else { clip(&value, 300) };
            (clip(name.as_str(), 100).to_owned(), value.to_owned())
        };
        headers.iter().take(30).map(show).collect()
    }
}

/// Appends what fits, and tells whether anything was left out.
fn append(text: &mut String, bytes: &[u8]) -> bool {
    let room = BODY_BYTES.saturating_sub(text.len());
    text.push_str(&String::from_utf8_lossy(&bytes[..room.min(bytes.len())]));
    bytes.len() > room
}
