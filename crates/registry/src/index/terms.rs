//! What an agent can be found by. Terms are hashed into a fixed range, so no card can grow the index's key space;
//! a posting is only a hint, and every candidate is checked.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use oacp_protocol::card::Card;
use oacp_protocol::text::fold;

use super::sketches::{Mark, marks};

pub(super) const TERMS: usize = 1 << 17;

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

/// An exact value to be found by, as a keyed hash: no one can make two collide, and chance will not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(u64);

impl Label {
    fn new(kind: &str, value: &str) -> Self {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(KEY.hash_one((kind, value)))
    }

    pub fn skill(id: &str) -> Self {
        Self::new("skill", id)
    }

    pub fn tag(tag: &str) -> Self {
        Self::new("tag", tag)
    }

    pub fn name(name: &str) -> Self {
        Self::new("name", &fold(name))
    }

    pub fn all_of(card: &Card) -> Box<[Self]> {
        let skills = card.skills.iter().map(|skill| Self::skill(&skill.id));
        skills.chain(card.tags().into_iter().map(Self::tag)).chain([Self::name(&card.name)]).collect()
    }

    pub fn term(self) -> Term {
        spread(self.0)
    }
}

fn spread(hash: u64) -> Term {
    ((hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 47) as Term).max(FLAGS)
}

fn gram_term(gram: &[u8]) -> Term {
    spread(gram.iter().fold(1, |code, byte| code << 8 | u64::from(*byte)))
}

/// The terms that every text holding `needle` has.
pub(super) fn needle_terms(needle: &[u8]) -> impl Iterator<Item = Term> {
    let pairs = needle.windows(needle.len().clamp(1, 2)).filter(|pair| needle.len() < 3 || pair.contains(&b' '));
    triples(needle).chain(pairs).map(gram_term)
}

/// Those within a word. The others would add half again to the postings, and sketches tell where words meet.
fn triples(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.windows(3).filter(|triple| triple[0] != b' ' && triple[1] != b' ' && triple[2] != b' ')
}

/// All that leads a search to one card.
#[derive(Default)]
pub(super) struct Hints {
    /// Each once.
    pub terms: Vec<Term>,
    pub marks: Vec<Mark>,
}

impl Hints {
    pub fn of<'a>(fields: impl Iterator<Item = &'a [u8]>, labels: &[Label]) -> Self {
        let (mut seen, mut terms, mut all_marks) = ([0u64; TERMS / 64], Vec::with_capacity(1024), Vec::new());
        let mut add = |term: Term| {
            let (word, bit) = (&mut seen[term as usize / 64], 1 << (term % 64));
            if *word & bit == 0 {
                *word |= bit;
                terms.push(term);
            }
        };
        for field in fields {
            field.windows(1).chain(field.windows(2)).chain(triples(field)).for_each(|gram| add(gram_term(gram)));
            all_marks.extend(marks(field));
        }
        labels.iter().for_each(|label| add(label.term()));
        Self { terms, marks: all_marks }
    }
}
