//! An entry as the index holds it: with its summary ready to send, and without its card.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem::Finder;
use oacp_protocol::Timestamp;
use oacp_protocol::card::Card;
use oacp_protocol::json::object;
use oacp_protocol::text::fold;

use super::Cursor;
use super::terms::{Flag, Hints, Label, Term};
use crate::{Entry, Settings};

/// No UTF-8 text holds this byte, so a match never crosses it.
const BREAK: u8 = 0xff;

#[derive(Debug)]
pub struct Agent {
    pub entry: Entry,
    pub due_at: Timestamp,
    pub(crate) digest: Arc<Digest>,
    /// `checkedAt` and `lastOkAt` as they are shown.
    shown_times: [[u8; 20]; 2],
}

/// What comes from the card, and so outlives a probe.
#[derive(Debug)]
pub(crate) struct Digest {
    /// Names this very text of the card, in this process.
    pub serial: u64,
    pub card_bytes: usize,
    /// Where the cache has the card.
    pub card_place: AtomicU64,
    name: Box<str>,
    /// A summary from its opening brace to `tags`.
    summary_json: Box<str>,
    /// The description within the summary, if it can be searched there. It is often most of the text.
    description: Range<u32>,
    /// The other searchable fields, folded and joined.
    fields: Box<[u8]>,
    pub(super) labels: Box<[Label]>,
}

impl Digest {
    pub fn new(entry: &Entry, text: &str) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let card = Card::read(text.as_bytes());
        let skills: Vec<&str> = card.skills.iter().map(|skill| skill.id.as_str()).filter(|id| !id.is_empty()).collect();
        let head = object().field("id", &entry.id).field("url", &entry.url).field("name", &card.name);
        let head = head.field("description", &card.description).into_string();
        let summary = object().members(&head).field("skills", &skills).field("tags", &card.tags());
        let summary = summary.into_string();
        let (end, description) = (head.len() - "\"}".len(), fold(&card.description));
        let is_shared = head[..end].ends_with(&card.description) && description.eq_ignore_ascii_case(&card.description);
        let others = card.skills.iter().flat_map(|skill| [&skill.name, &skill.description]).chain([&card.name]);
        let fields = others.map(|field| fold(field)).chain((!is_shared).then_some(description));
        Self {
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            card_bytes: text.len(),
            card_place: AtomicU64::new(0),
            name: oacp_protocol::text::clip(&card.name, 200).into(),
            summary_json: summary[..summary.len() - 1].into(),
            description: if is_shared { (end - card.description.len()) as u32..end as u32 } else { 0..0 },
            fields: fields.map(String::into_bytes).collect::<Vec<_>>().join(&BREAK).into(),
            labels: Label::all_of(&card),
        }
    }

    fn description<'a>(&self, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        let Range { start, end } = self.description;
        buffer.clear();
        buffer.extend(self.summary_json.as_bytes()[start as usize..end as usize].iter().map(u8::to_ascii_lowercase));
        buffer
    }

    /// Whether a field holds this folded text.
    pub(super) fn holds(&self, text: &Finder, buffer: &mut Vec<u8>) -> bool {
        text.find(&self.fields).is_some() || text.find(self.description(buffer)).is_some()
    }

    pub(super) fn hints(&self) -> Hints {
        let mut buffer = Vec::new();
        Hints::of(self.fields.split(|byte| *byte == BREAK).chain([self.description(&mut buffer)]), &self.labels)
    }
}

impl Agent {
    pub(crate) fn new(mut entry: Entry, digest: Arc<Digest>, settings: &Settings) -> Self {
        entry.probes = Vec::new();
        entry.listed &= settings.local_mode || !entry.local_only;
        let shown = |time: Timestamp| time.to_string().as_bytes().try_into().unwrap_or(*b"1970-01-01T00:00:00Z");
        let shown_times = [entry.checked_at, entry.last_ok_at].map(shown);
        Self { due_at: entry.due_at(settings), entry, digest, shown_times }
    }

    pub fn name(&self) -> &str {
        &self.digest.name
    }

    /// Appends ADP's Summary.
    pub fn write_summary(&self, out: &mut String) {
        out.push_str(&self.digest.summary_json);
        self.write_state(out);
    }

    /// Appends the members that end a summary and a record.
    pub(crate) fn write_state(&self, out: &mut String) {
        let [checked, last_ok] = self.shown_times.each_ref().map(|time| str::from_utf8(time).unwrap_or_default());
        out.extend([",\"cardHash\":\"", &self.entry.card_hash, "\",\"status\":\"", self.entry.status()]);
        out.extend(["\",\"checkedAt\":\"", checked, "\",\"lastOkAt\":\"", last_ok]);
        write!(out, "\",\"failures\":{}}}", self.entry.failures).expect("a string takes any text");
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
