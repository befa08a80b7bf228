//! What is stored of an agent, beside its card.

use std::hash::BuildHasher;
use std::time::Duration;

use oacp_client::{Clearance, Fetched};
use oacp_protocol::Timestamp;
use oacp_protocol::card::Document;
use oacp_store::secrets::TokenHash;
use serde::{Deserialize, Serialize};

use crate::{CardUrl, Settings};

const DOWN_AFTER: u32 = 3;
const PROBES_KEPT: usize = 30;
const LONGEST_BACKOFF: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    pub url: String,
    pub host: String,
    pub card_hash: String,
    pub first_seen_at: Timestamp,
    pub checked_at: Timestamp,
    pub last_ok_at: Timestamp,
    pub failures: u32,
    pub changed_at: Option<Timestamp>,
    pub prev_hash: Option<String>,
    pub last_error: Option<String>,
    pub etag: Option<String>,
    pub token: Option<TokenHash>,
    pub clearance: Clearance,
    /// Broadcasts, look-up by name and the tools see managed entries only.
    pub managed: bool,
    /// Whether it shows under `/v1`.
    pub listed: bool,
    /// The operator added or adopted it, so a manage token can only unlist it.
    pub adopted: bool,
    /// The operator unlisted it, so registering it again does not list it.
    pub withheld: bool,
    /// Its card is read with its source's credentials, and is never listed.
    pub credentialed: bool,
    pub source_id: Option<String>,
    /// The newest probes, oldest first. The index leaves them on disk.
    pub probes: Vec<Probe>,
}

/// When, how many milliseconds it took, and whether it succeeded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Probe(pub Timestamp, pub u32, pub bool);

impl Entry {
    pub(crate) fn new(url: &CardUrl, fetched: &Fetched<Document>, clearance: Clearance) -> Self {
        let now = Timestamp::now();
        Self {
            id: url.id(),
            url: url.as_str().to_owned(),
            host: url.host().to_owned(),
            card_hash: fetched.body.hash.clone(),
            first_seen_at: now,
            checked_at: now,
            last_ok_at: now,
            etag: fetched.etag.clone(),
            clearance: Clearance { public: clearance.public || fetched.public, ..clearance },
            ..Self::default()
        }
    }

    pub fn is_down(&self) -> bool {
        self.failures >= DOWN_AFTER
    }

    pub fn status(&self) -> &'static str {
        if self.is_down() { "down" } else { "ok" }
    }

    /// When the next probe is due. The spread is a function of the entry, so every replica agrees.
    pub fn due_at(&self, settings: &Settings) -> Timestamp {
        let wait = if self.failures == 0 {
            let spread = foldhash::quality::FixedState::default().hash_one((&self.id, self.checked_at)) % 401;
            settings.probe_interval.mul_f64(0.8 + spread as f64 / 1000.0)
        } else {
            let doubled =
                settings.down_probe_interval.saturating_mul(1 << self.failures.saturating_sub(DOWN_AFTER).min(20));
            doubled.min(LONGEST_BACKOFF.max(settings.down_probe_interval))
        };
        self.checked_at + wait
    }

    /// Records a probe that began at `started`, and failed if there is an `error`.
    pub(crate) fn probed(&mut self, started: Timestamp, now: Timestamp, error: Option<String>) {
        self.probes.drain(..self.probes.len().saturating_sub(PROBES_KEPT - 1));
        self.probes.push(Probe(now, now.since(started).as_millis() as u32, error.is_none()));
        self.checked_at = now;
        match error {
            None => (self.last_ok_at, self.failures) = (now, 0),
            Some(_) => self.failures = self.failures.saturating_add(1),
        }
        self.last_error = error;
    }
}
