//! Masking a text that arrives in pieces, as from a model, which writes a secret a few letters at a time.

use super::Mask;

/// So few letters give nothing away. Holding them back would stall many a piece that ends in them by chance.
const HARMLESS: usize = 3;

/// The end of the text so far, if that may be the start of a secret.
#[derive(Debug, Default)]
pub struct Pieces {
    shown: String,
    held: String,
}

impl Pieces {
    /// What can be shown once this piece has come.
    pub fn pass(&mut self, mask: &Mask, piece: &str) -> String {
        let joined = [&self.shown, &self.held, piece].concat();
        let masked = mask.text(&joined);
        // Less than all that was shown, if a secret started in it.
        let same = self.shown.chars().zip(masked.chars()).take_while(|(shown, masked)| shown == masked);
        let old: usize = same.map(|(shown, _)| shown.len_utf8()).sum();
        let open = masked.len() - mask.secrets().map(|secret| overlap(&masked, secret)).max().unwrap_or(0);
        let end = if masked.len() - open <= HARMLESS { masked.len() } else { open.max(old) };
        self.shown = masked[open..end].to_owned();
        self.held = masked[end..].to_owned();
        masked[old..end].to_owned()
    }

    /// What was held back, now that nothing follows it.
    pub fn finish(self) -> String {
        self.held
    }

    pub(super) fn is_open(&self) -> bool {
        !self.shown.is_empty() || !self.held.is_empty()
    }

    /// Whether this piece completes a secret that earlier ones began.
    pub(super) fn is_completed_by(&self, mask: &Mask, piece: &str) -> bool {
        let start = [self.shown.as_str(), &self.held].concat();
        self.is_open() && !mask.text(&[&start, piece].concat()).starts_with(&start)
    }
}

/// The length of the longest start of the secret, short of all of it, that the text ends with.
fn overlap(text: &str, secret: &str) -> usize {
    secret.char_indices().rev().map(|(length, _)| length).find(|length| text.ends_with(&secret[..*length])).unwrap_or(0)
}
