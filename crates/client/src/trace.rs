//! What really went over the wire, bounded in size and with secrets masked.

use std::collections::BTreeMap;
use std::time::Instant;

use bytes::Bytes;
use oacp_egress::header::{HeaderMap, SET_COOKIE};
use oacp_egress::{Request, Response};
use oacp_protocol::text::clip;
use oacp_protocol::{Findings, Timestamp};
use serde::{Deserialize, Serialize};

use crate::mask::{MASK, Mask};

const BODY_BYTES: usize = 16 << 10;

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
    mask: Mask,
}

impl Trace {
    pub(crate) fn begin(&mut self, request: &Request, mask: Mask) {
        self.mask = mask;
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

    /// The secrets of the latest call.
    pub(crate) fn mask(&self) -> &Mask {
        &self.mask
    }

    /// Records an answer, or one event of it.
    pub(crate) fn received(&mut self, body: &Bytes) {
        let is_full = self.exchanges.last().is_some_and(|exchange| exchange.response_body.len() >= BODY_BYTES);
        self.record(&if is_full { body.clone() } else { self.mask.answer(body, &self.mask) });
    }

    /// Records the body of a refusal, and gives it back without our secrets.
    pub(crate) fn refused(&mut self, body: &Bytes) -> Bytes {
        let masked = self.mask.refusal(body);
        self.record(&masked);
        masked
    }

    /// Drops the events so far, which spell a secret between them.
    pub(crate) fn withhold_events(&mut self) {
        self.update(|exchange| {
            exchange.response_body = MASK.to_owned();
            exchange.response_truncated = true;
        });
    }

    fn record(&mut self, body: &[u8]) {
        self.update(|exchange| {
            if !exchange.response_body.is_empty() && exchange.response_body.len() < BODY_BYTES {
                exchange.response_body.push('\n');
            }
            exchange.response_truncated |= append(&mut exchange.response_body, body);
        });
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
            let value = String::from_utf8_lossy(value.as_bytes());
            let value = self.mask.text(&value);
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
