//! What is stored of an agent, beside its card.

use std::hash::BuildHasher;
use std::ops::Not;
use std::time::Duration;

use oacp_client::{Clearance, Fetched, is_embedded};
use oacp_protocol::Timestamp;
use oacp_protocol::card::Document;
use oacp_store::secrets::TokenHash;
use serde::{Deserialize, Deserializer, Serialize};

use crate::flags::Reasons;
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
    /// Nobody asked for it to be listed, so it is only while the server is in local mode.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub local_only: bool,
    #[serde(default)]
    pub(crate) reasons: Reasons,
    /// Its card is read with credentials, and is never listed.
    pub credentialed: bool,
    /// Oldest first.
    #[serde(default, alias = "sourceId", deserialize_with = "one_or_many")]
    pub source_ids: Vec<String>,
    /// These two are format 1's, in an entry whose reasons have not been inferred from them yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) adopted: Option<bool>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) withheld: bool,
    /// The newest probes, oldest first. The index leaves them on disk.
    pub probes: Vec<Probe>,
}

/// Format 1 gave an agent at most one source.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Ids {
        Many(Vec<String>),
        One(Option<String>),
    }
    Ok(match Ids::deserialize(deserializer)? {
        Ids::Many(ids) => ids,
        Ids::One(id) => id.into_iter().collect(),
    })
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

    /// Whether `/v1` shows it to everyone, and not only to the operator.
    pub fn is_public(&self) -> bool {
        self.listed && !self.local_only
    }

    pub(crate) fn has_source(&self, id: &str) -> bool {
        self.source_ids.iter().any(|own| own == id)
    }

    pub(crate) fn lacks_reasons(&self) -> bool {
        self.adopted.is_some()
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
            // Each reading of a catalog is a probe of all the cards in it, so theirs is due only if that is missed.
            let intervals = if is_embedded(&self.url) { 2.0 } else { 0.8 };
            settings.probe_interval.mul_f64(intervals + spread as f64 / 1000.0)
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
