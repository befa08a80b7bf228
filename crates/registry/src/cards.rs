//! Copies of cards, so that showing or calling an agent needs no query.
//!
//! The texts are in a nameless temporary file. Reading one back costs about a microsecond, and the system decides how
//! much of the file stays in memory. If the file fails, cards are simply read from the database.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use moka::sync::Cache;
use oacp_protocol::card::Card;
use parking_lot::RwLock;

use crate::index::Digest;

const LEAST_FILE_BYTES: u64 = 8 << 20;
const MOST_FILE_BYTES: u64 = 1 << 30;
const PARSED_BYTES: u64 = 8 << 20;

pub(crate) struct Cards {
    file: Option<File>,
    span: RwLock<Span>,
    /// Keyed by a digest's serial, which names one text for good.
    parsed: Cache<u64, (usize, Arc<Card>), foldhash::fast::RandomState>,
}

/// The places that the file holds. They only ever count up, so an old place is never taken for a new one.
struct Span {
    start: u64,
    end: u64,
}

impl Default for Cards {
    fn default() -> Self {
        let file = tempfile::tempfile().inspect_err(|error| tracing::warn!(%error, "no temporary file to cache cards"));
        let parsed =
            Cache::builder().max_capacity(PARSED_BYTES).weigher(|_, (bytes, _): &(usize, _)| *bytes as u32 + 500);
        // A digest's place is 0 until it has one.
        let span = RwLock::new(Span { start: 1, end: 1 });
        Self { file: file.ok(), span, parsed: parsed.build_with_hasher(Default::default()) }
    }
}

impl Cards {
    /// `live_bytes` is the size of all current cards. The file starts over once it is mostly replaced ones.
    pub fn keep(&self, digest: &Digest, text: &str, live_bytes: usize) {
        let (Some(file), mut span) = (&self.file, self.span.write()) else { return };
        if span.end - span.start > (2 * live_bytes as u64).clamp(LEAST_FILE_BYTES, MOST_FILE_BYTES) {
            span.start = span.end;
            drop(file.set_len(0));
        }
        if file.write_all_at(text.as_bytes(), span.end - span.start).is_ok() {
            digest.card_place.store(span.end, Relaxed);
            span.end += text.len() as u64;
        }
    }

    pub fn text(&self, digest: &Digest) -> Option<String> {
        let (span, mut bytes) = (self.span.read(), vec![0; digest.card_bytes]);
        let offset = digest.card_place.load(Relaxed).checked_sub(span.start)?;
        self.file.as_ref()?.read_exact_at(&mut bytes, offset).ok()?;
        String::from_utf8(bytes).ok()
    }

    pub fn parsed(&self, digest: &Digest, text: &str) -> Arc<Card> {
        self.parsed.get_with(digest.serial, || (text.len(), Arc::new(Card::read(text.as_bytes())))).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Entry;

    #[test]
    fn after_starting_over_a_card_is_missed_and_never_mistaken() {
        let (cards, card) = (Cards::default(), |number: usize| format!("{{\"name\":\"{number:10}{:50000}\"}}", ""));
        let digests: Vec<Digest> = (0..200).map(|number| Digest::new(&Entry::default(), &card(number))).collect();
        assert_eq!(cards.text(&digests[0]), None);
        digests.iter().enumerate().for_each(|(number, digest)| cards.keep(digest, &card(number), 0));
        let kept: Vec<_> =
            digests.iter().enumerate().filter_map(|(at, digest)| Some((at, cards.text(digest)?))).collect();
        assert!(kept.len() < 200 && kept.last().unwrap().0 == 199);
        assert!(kept.into_iter().all(|(number, text)| text == card(number)));
    }
}
