//! One bit for each slot and *mark*, a hash of five bytes of text.
//!
//! A rare word is often made of common triples, so that their postings leave thousands of candidates. Postings for
//! longer pieces would take more memory than the text; these take 256 bytes an agent, and rule out nearly all of them.

pub(super) type Mark = u16;

const MARKS: usize = 2048;
const WORDS_IN_BLOCK: usize = 32;
const BLOCK: usize = WORDS_IN_BLOCK * 64;

/// The marks that every text holding these bytes has.
pub(super) fn marks(text: &[u8]) -> impl Iterator<Item = Mark> {
    // The pieces that only touch a space say little, and would set twice as many bits.
    let telling = text.array_windows().filter(|[a, b, _, d, e]| ![*a, *b, *d, *e].contains(&b' '));
    telling.map(|&[a, b, c, d, e]| {
        let hash = u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> (64 - MARKS.ilog2())) as Mark
    })
}

#[derive(Default)]
pub(super) struct Sketches {
    /// In each block of slots, a row of bits for each mark.
    blocks: Vec<Box<[[u64; WORDS_IN_BLOCK]]>>,
}

impl Sketches {
    pub fn set(&mut self, slot: usize, marks: &[Mark], is_set: bool) {
        if self.blocks.len() <= slot / BLOCK {
            self.blocks.resize_with(slot / BLOCK + 1, || vec![[0; WORDS_IN_BLOCK]; MARKS].into());
        }
        for mark in marks {
            let word = &mut self.blocks[slot / BLOCK][usize::from(*mark)][slot % BLOCK / 64];
            *word = *word & !(1 << (slot % 64)) | u64::from(is_set) << (slot % 64);
        }
    }

    pub fn has_all(&self, slot: usize, marks: &[Mark]) -> bool {
        let rows = &self.blocks[slot / BLOCK];
        marks.iter().all(|mark| rows[usize::from(*mark)][slot % BLOCK / 64] >> (slot % 64) & 1 == 1)
    }

    /// The slots below `end` that have all the marks, highest first.
    pub fn with_all<'a>(&'a self, marks: &'a [Mark], end: usize) -> impl Iterator<Item = u32> + 'a {
        let blocks = self.blocks[..end.div_ceil(BLOCK)].iter().enumerate().rev();
        let words = blocks.flat_map(move |(block, rows)| {
            let mut words = [u64::MAX; WORDS_IN_BLOCK];
            for mark in marks {
                words.iter_mut().zip(&rows[usize::from(*mark)]).for_each(|(word, row)| *word &= row);
            }
            words.into_iter().enumerate().rev().map(move |(at, word)| (block * BLOCK + at * 64, word))
        });
        let slots = words.flat_map(|(first, mut word)| {
            std::iter::from_fn(move || {
                let bit = word.checked_ilog2()?;
                word ^= 1 << bit;
                Some(first as u32 + bit)
            })
        });
        slots.filter(move |slot| (*slot as usize) < end)
    }
}
