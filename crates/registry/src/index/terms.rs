//! What an agent can be found by. Terms are hashed into a fixed range, so no card can grow the index's key space;
//! a posting is only a hint, and every candidate is checked.

use std::hash::BuildHasher;

use oacp_protocol::card::Card;
use oacp_protocol::text::fold;

pub(super) const TERMS: usize = 1 << 17;

/// No UTF-8 text holds this byte, so a match never crosses it.
const BREAK: u8 = 0xff;

pub(super) type Term = u32;

/// Terms for an entry's state, as opposed to its card. Each has a number of its own.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    Ok,
    Down,
    Listed,
    Managed,
    Unmanaged,
    Changed,
}

const FLAGS: Term = 8;

/// An exact value to be found by.
#[derive(Clone, Copy)]
pub(super) enum Label {
    Skill = b's' as isize,
    Tag = b't' as isize,
    Name = b'n' as isize,
}

impl Label {
    pub fn key(self, value: &str) -> Vec<u8> {
        [&[BREAK, self as u8], value.as_bytes(), &[BREAK]].concat()
    }
}

fn spread(hash: u64) -> Term {
    ((hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 47) as Term).max(FLAGS)
}

pub(super) fn label_term(key: &[u8]) -> Term {
    spread(foldhash::fast::FixedState::default().hash_one(key))
}

fn gram_term(gram: &[u8]) -> Term {
    spread(gram.iter().fold(1, |code, byte| code << 8 | u64::from(*byte)))
}

/// The terms that every text holding `needle` has.
pub(super) fn needle_terms(needle: &[u8]) -> impl Iterator<Item = Term> {
    needle.windows(needle.len().clamp(1, 3)).map(gram_term)
}

/// A card's searchable text and exact labels, each as one run of bytes.
#[derive(Debug)]
pub(super) struct Searchable {
    pub text: Box<[u8]>,
    pub labels: Box<[u8]>,
}

impl Searchable {
    pub fn of(card: &Card) -> Self {
        let skills = card.skills.iter().flat_map(|skill| [&skill.name, &skill.description]);
        let fields: Vec<Vec<u8>> =
            [&card.name, &card.description].into_iter().chain(skills).map(|field| fold(field).into()).collect();
        let mut labels = Label::Name.key(&fold(&card.name));
        labels.extend(card.skills.iter().flat_map(|skill| Label::Skill.key(&skill.id)));
        labels.extend(card.tags().into_iter().flat_map(|tag| Label::Tag.key(tag)));
        Self { text: fields.join(&BREAK).into(), labels: labels.into() }
    }

    /// Every term, once.
    pub fn terms(&self) -> Vec<Term> {
        let mut seen = [0u64; TERMS / 64];
        let mut terms = Vec::with_capacity(self.text.len().min(TERMS));
        let mut add = |term: Term| {
            let (word, bit) = (&mut seen[term as usize / 64], 1 << (term % 64));
            if *word & bit == 0 {
                *word |= bit;
                terms.push(term);
            }
        };
        for field in self.text.split(|byte| *byte == BREAK) {
            (1..=3).flat_map(|length| field.windows(length)).for_each(|gram| add(gram_term(gram)));
        }
        for label in self.labels.split(|byte| *byte == BREAK).filter(|label| !label.is_empty()) {
            add(label_term(&[&[BREAK], label, &[BREAK]].concat()));
        }
        terms
    }
}
