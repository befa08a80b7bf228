//! An entry as the index holds it: with its summary ready to send, and without its card.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oacp_protocol::Timestamp;
use oacp_protocol::card::Card;
use oacp_protocol::json::object;

use super::Cursor;
use super::terms::{Flag, Searchable, Term};
use crate::{Entry, Settings};

#[derive(Debug)]
pub struct Agent {
    pub entry: Entry,
    pub due_at: Timestamp,
    pub(crate) digest: Arc<Digest>,
    /// The members that a summary and a record share, from `status` to the closing brace.
    pub(crate) state_json: Box<str>,
}

/// What comes from the card, and so outlives a probe.
#[derive(Debug)]
pub(crate) struct Digest {
    /// Names this very text of the card, in this process.
    pub serial: u64,
    pub card_bytes: usize,
    name: Box<str>,
    /// A summary from its opening brace to `tags`.
    summary_json: Box<str>,
    pub(super) searchable: Searchable,
}

impl Digest {
    pub fn new(entry: &Entry, text: &str) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let card = Card::read(text.as_bytes());
        let skills: Vec<&str> = card.skills.iter().map(|skill| skill.id.as_str()).filter(|id| !id.is_empty()).collect();
        let summary = object().field("id", &entry.id).field("url", &entry.url).field("name", &card.name);
        let summary =
            summary.field("description", &card.description).field("skills", &skills).field("tags", &card.tags());
        let summary = summary.into_string();
        Self {
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            card_bytes: text.len(),
            name: oacp_protocol::text::clip(&card.name, 200).into(),
            summary_json: summary[..summary.len() - 1].into(),
            searchable: Searchable::of(&card),
        }
    }
}

impl Agent {
    pub(crate) fn new(mut entry: Entry, digest: Arc<Digest>, settings: &Settings) -> Self {
        entry.probes = Vec::new();
        let state = object().field("status", entry.status()).field("cardHash", &entry.card_hash);
        let state = state.field("checkedAt", &entry.checked_at.shown()).field("lastOkAt", &entry.last_ok_at.shown());
        let state_json = state.field("failures", &entry.failures).into_string()[1..].into();
        Self { due_at: entry.due_at(settings), entry, digest, state_json }
    }

    pub fn name(&self) -> &str {
        &self.digest.name
    }

    /// Appends ADP's Summary.
    pub fn write_summary(&self, out: &mut String) {
        out.extend([&*self.digest.summary_json, ",", &self.state_json]);
    }

    pub fn summary(&self) -> String {
        let mut out = String::new();
        self.write_summary(&mut out);
        out
    }

    pub fn cursor(&self) -> Cursor {
        Cursor::of(&self.entry)
    }

    /// Whether the other entry holds the very same card text.
    pub(crate) fn has_card_of(&self, other: &Entry) -> bool {
        let ours = &self.entry;
        (&ours.card_hash, ours.first_seen_at, ours.changed_at)
            == (&other.card_hash, other.first_seen_at, other.changed_at)
    }

    pub(super) fn flags(&self) -> impl Iterator<Item = Term> + use<> {
        let entry = &self.entry;
        let status = if entry.is_down() { Flag::Down } else { Flag::Ok };
        let owner = if entry.managed { Flag::Managed } else { Flag::Unmanaged };
        let flags =
            [Some(status), Some(owner), entry.listed.then_some(Flag::Listed), entry.changed_at.map(|_| Flag::Changed)];
        flags.into_iter().flatten().map(|flag| flag as Term)
    }
}
