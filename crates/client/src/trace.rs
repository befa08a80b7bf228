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
        // Most traces hold just one, and an open stream keeps its own.
        self.exchanges.reserve_exact(1);
        self.exchanges.push(exchange);
    }

    pub(crate) fn answered(&mut self, response: &Response) {
        let headers = self.shown(response.headers());
        self.update(|exchange| {
            (exchange.status, exchange.response_headers) = (Some(response.status().as_u16()), headers)
        });
    }

    /// Records a body or one event of it, and gives it back without our secret, should the agent have quoted that.
    pub(crate) fn received(&mut self, body: Bytes) -> Bytes {
        let secret = self.secret.as_ref().map(ExposeSecret::expose_secret);
        let masked = secret.and_then(|secret| without(std::str::from_utf8(&body).ok()?, secret)).map(Bytes::from);
        let may_be_chance = secret.is_some_and(is_word);
        self.update(|exchange| {
            if !exchange.response_body.is_empty() && !exchange.response_truncated {
                exchange.response_body.push('\n');
            }
            exchange.response_truncated |= append(&mut exchange.response_body, masked.as_ref().unwrap_or(&body));
        });
        masked.filter(|_| !may_be_chance).unwrap_or(body)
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

/// Whether an answer may hold this secret as an ordinary word or number, which masking would garble.
fn is_word(secret: &str) -> bool {
    secret.len() < 16 && (secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric))
}

/// The text with the secret masked, however JSON spells it, or nothing if it is not there.
fn without(text: &str, secret: &str) -> Option<String> {
    // No encoder escapes letters or digits, so those that the secret starts with can be searched for.
    let lead = secret.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
    let mut masked = String::new();
    let (mut copied, mut from) = (0, 0);
    while let Some(start) = text[from..].find(lead).map(|at| from + at) {
        let here = &text[start..];
        if let Some(rest) = here.strip_prefix(secret).or_else(|| secret.chars().try_fold(here, after_spelling)) {
            masked.extend([&text[copied..start], MASK]);
            copied = text.len() - rest.len();
            from = copied;
        } else if let Some(first) = here.chars().next() {
            from = start + first.len_utf8();
        } else {
            break;
        }
    }
    (copied > 0).then(|| masked + &text[copied..])
}

/// What follows `c`, if the text starts with it or with a JSON escape of it.
fn after_spelling(text: &str, c: char) -> Option<&str> {
    let Some(escape) = text.strip_prefix('\\') else { return text.strip_prefix(c) };
    match escape.strip_prefix('u').and_then(|digits| digits.split_at_checked(4)) {
        Some((digits, rest)) => (u32::from_str_radix(digits, 16) == Ok(c.into())).then_some(rest),
        None => escape.strip_prefix(c).filter(|_| matches!(c, '/' | '"' | '\\')),
    }
}

/// Appends what fits, and tells whether anything was left out.
fn append(text: &mut String, bytes: &[u8]) -> bool {
    let room = BODY_BYTES.saturating_sub(text.len());
    text.push_str(&String::from_utf8_lossy(&bytes[..room.min(bytes.len())]));
    bytes.len() > room
}
