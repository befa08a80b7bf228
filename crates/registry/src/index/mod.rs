//! The search index.
//!
//! Agents take slots in list order, so a posting list read backwards is already a sorted result. A new agent stays
//! *loose*, and is scanned, until its second is over and no later arrival can belong before it.

mod agent;
mod search;
mod sketches;
mod terms;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound::{Excluded, Unbounded};
use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashMap;
use oacp_protocol::Timestamp;
use roaring::RoaringBitmap;

pub use agent::Agent;
pub(crate) use agent::Digest;
pub use search::Filter;
use sketches::{Mark, Sketches};
use terms::{Hints, TERMS, Term};

use crate::Entry;

/// How many agents that missed their turn may stay loose before all slots are dealt anew.
const MAX_STRAGGLERS: usize = 512;

/// A place in the list, which runs from the greatest cursor to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    second: i64,
    id: Reverse<u64>,
}

impl Cursor {
    fn of(entry: &Entry) -> Self {
        Self { second: entry.first_seen_at.seconds(), id: Reverse(id_number(&entry.id).unwrap_or_default()) }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{:016x}", self.second, self.id.0)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read =
            |(second, id): (&str, &str)| Some(Self { second: second.parse().ok()?, id: Reverse(hex_number(id)?) });
        text.split_once('_').and_then(read).ok_or("not a nextCursor from this registry")
    }
}

fn id_number(id: &str) -> Option<u64> {
    hex_number(id.strip_prefix("a_")?)
}

fn hex_number(digits: &str) -> Option<u64> {
    let is_exact = digits.len() == 16 && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    u64::from_str_radix(digits, 16).ok().filter(|_| is_exact)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub total: usize,
    pub down: usize,
    pub card_bytes: usize,
    pub unmanaged_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Index {
    by_id: HashMap<u64, Arc<Agent>>,
    /// In ascending order. A removed agent leaves its slot empty.
    slots: Vec<(Cursor, Option<Arc<Agent>>)>,
    loose: BTreeMap<Cursor, Arc<Agent>>,
    postings: Vec<RoaringBitmap>,
    sketches: Sketches,
    pub counts: Counts,
}

/// Loose agents that are ready for slots, with the slots that each term gains.
pub(crate) struct Seating {
    agents: Vec<(Arc<Agent>, Vec<Mark>)>,
    postings: Vec<(Term, Vec<u32>)>,
}

impl Seating {
    /// The costly half of seating, which needs no lock.
    pub fn plan(first_slot: usize, agents: Vec<Arc<Agent>>) -> Self {
        let mut by_term: HashMap<Term, Vec<u32>> = HashMap::default();
        let plan = |(slot, agent): (u32, Arc<Agent>)| {
            let Hints { terms, marks } = agent.digest.hints();
            terms.into_iter().chain(agent.flags()).for_each(|term| by_term.entry(term).or_default().push(slot));
            (agent, marks)
        };
        Self { agents: (first_slot as u32..).zip(agents).map(plan).collect(), postings: by_term.into_iter().collect() }
    }
}

impl Index {
    pub fn get(&self, id: &str) -> Option<&Arc<Agent>> {
        self.by_id.get(&id_number(id)?)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Agent>> {
        self.by_id.values()
    }

    /// Sets or removes the agent with this id.
    pub fn set(&mut self, id: &str, new: Option<Arc<Agent>>) {
        let Some(number) = id_number(id) else { return };
        let old = match &new {
            Some(agent) => self.by_id.insert(number, agent.clone()),
            None => self.by_id.remove(&number),
        };
        self.count(old.as_deref(), usize::wrapping_sub);
        self.count(new.as_deref(), usize::wrapping_add);
        if let Some(old) = old.filter(|old| new.as_ref().is_none_or(|new| new.cursor() != old.cursor())) {
            self.place(old.cursor(), None);
        }
        if let Some(new) = new {
            self.place(new.cursor(), Some(new));
        }
    }

    fn count(&mut self, agent: Option<&Agent>, step: fn(usize, usize) -> usize) {
        let (Some(agent), counts) = (agent, &mut self.counts) else { return };
        counts.total = step(counts.total, 1);
        counts.down = step(counts.down, agent.entry.is_down().into());
        counts.card_bytes = step(counts.card_bytes, agent.digest.card_bytes);
        counts.unmanaged_bytes =
            step(counts.unmanaged_bytes, if agent.entry.managed { 0 } else { agent.digest.card_bytes });
    }

    fn place(&mut self, cursor: Cursor, new: Option<Arc<Agent>>) {
        let Ok(slot) = self.slots.binary_search_by_key(&cursor, |(cursor, _)| *cursor) else {
            match new {
                Some(agent) => self.loose.insert(cursor, agent),
                None => self.loose.remove(&cursor),
            };
            return;
        };
        let old = std::mem::replace(&mut self.slots[slot].1, new.clone());
        let same_card = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| Arc::ptr_eq(&old.digest, &new.digest));
        for (agent, is_set) in [(old, false), (new, true)] {
            let Some(agent) = agent else { continue };
            let Hints { terms, marks } = if same_card { Hints::default() } else { agent.digest.hints() };
            self.sketches.set(slot, &marks, is_set);
            let change = if is_set { RoaringBitmap::insert } else { RoaringBitmap::remove };
            for term in terms.into_iter().chain(agent.flags()) {
                change(&mut self.postings[term as usize], slot as u32);
            }
        }
    }

    /// The next free slot, and up to `limit` loose agents first seen before `settled` that can follow it.
    pub fn ready_to_seat(&self, settled: Timestamp, limit: usize) -> (usize, Vec<Arc<Agent>>) {
        let after = self.slots.last().map_or(Unbounded, |(cursor, _)| Excluded(*cursor));
        let ready = self.loose.range((after, Unbounded)).take_while(|(cursor, _)| cursor.second < settled.seconds());
        (self.slots.len(), ready.take(limit).map(|(_, agent)| agent.clone()).collect())
    }

    /// The index must not have changed since the plan's agents were taken from it.
    pub fn seat(&mut self, seating: Seating) {
        self.postings.resize_with(TERMS, RoaringBitmap::new);
        let fills_a_container = (self.slots.len() + seating.agents.len()) >> 16 > self.slots.len() >> 16;
        for (agent, marks) in seating.agents {
            self.sketches.set(self.slots.len(), &marks, true);
            self.loose.remove(&agent.cursor());
            self.slots.push((agent.cursor(), Some(agent)));
        }
        for (term, slots) in seating.postings {
            self.postings[term as usize].append(slots).expect("new slots follow all earlier ones");
        }
        // Roaring grows its arrays by doubling. These are now final, and a copy has no room to spare.
        if fills_a_container {
            self.postings.iter_mut().for_each(|slots| *slots = slots.clone());
        }
    }

    /// Frees every slot if too many are empty, or too many agents missed their turn.
    pub fn unseat_if_ragged(&mut self) {
        let Some((last, _)) = self.slots.last() else { return };
        let empty = self.slots.len() + self.loose.len() - self.by_id.len();
        if self.loose.range(..*last).nth(MAX_STRAGGLERS).is_some() || empty > self.by_id.len() + MAX_STRAGGLERS {
            self.loose.extend(self.slots.drain(..).filter_map(|(cursor, agent)| Some((cursor, agent?))));
            (self.postings, self.sketches) = Default::default();
        }
    }
}
