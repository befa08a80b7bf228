use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use memchr::memmem::Finder;
use oacp_protocol::Timestamp;
use oacp_protocol::text::fold;
use roaring::RoaringBitmap;

use super::sketches::{Mark, marks};
use super::terms::{Flag, Label, Term, needle_terms};
use super::{Agent, Cursor, Index};
use crate::Entry;

/// More hints than this cost more than the checks that they save.
const MOST_POSTINGS: usize = 5;
const MOST_MARKS: usize = 8;

/// Conditions that must all hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A literal substring of one field, in any case.
    pub text: Option<String>,
    pub skill: Option<String>,
    pub tag: Option<String>,
    /// The whole name, in any case.
    pub name: Option<String>,
    pub down: Option<bool>,
    pub managed: Option<bool>,
    pub listed_only: bool,
    /// Leaves out the agents that are listed only because the server is in local mode.
    pub for_stranger: bool,
    pub changed_since: Option<Timestamp>,
    pub after: Option<Cursor>,
}

struct Matcher<'a> {
    filter: &'a Filter,
    text: Option<Finder<'a>>,
    labels: Vec<Label>,
}

impl Matcher<'_> {
    /// The first `limit` that match. Each condition is checked over a few agents at once, so that their cache
    /// misses overlap.
    fn first<'a>(&self, mut agents: impl Iterator<Item = &'a Arc<Agent>>, limit: usize) -> Vec<&'a Arc<Agent>> {
        let (mut found, mut batch, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
        while found.len() < limit {
            batch.extend(agents.by_ref().take((limit - found.len()).clamp(8, 32)));
            if batch.is_empty() {
                break;
            }
            batch.retain(|agent| self.is_in_state(&agent.entry));
            for label in &self.labels {
                batch.retain(|agent| agent.digest.labels.contains(label));
            }
            if let Some(text) = &self.text {
                batch.retain(|agent| agent.digest.holds(text, &mut buffer));
            }
            found.append(&mut batch);
        }
        found.truncate(limit);
        found
    }

    fn is_in_state(&self, entry: &Entry) -> bool {
        let (filter, changed_at) = (self.filter, || entry.changed_at.map(|time| Timestamp(time.seconds() * 1000)));
        (entry.listed || !filter.listed_only)
            && !(entry.local_only && filter.for_stranger)
            && filter.down.is_none_or(|down| down == entry.is_down())
            && filter.managed.is_none_or(|managed| managed == entry.managed)
            && filter.changed_since.is_none_or(|since| changed_at() >= Some(since))
    }

    fn terms(&self) -> Vec<Term> {
        let filter = self.filter;
        let flags = [
            filter.down.map(|down| if down { Flag::Down } else { Flag::Ok }),
            filter.managed.map(|managed| if managed { Flag::Managed } else { Flag::Unmanaged }),
            filter.listed_only.then_some(Flag::Listed),
            filter.changed_since.map(|_| Flag::Changed),
        ];
        let labels = self.labels.iter().map(|label| label.term());
        let grams = self.text.iter().flat_map(|text| needle_terms(text.needle()));
        flags.into_iter().flatten().map(|flag| flag as Term).chain(labels).chain(grams).collect()
    }
}

impl Index {
    /// Up to `limit` matches, in list order.
    pub fn search(&self, filter: &Filter, limit: usize) -> Vec<&Arc<Agent>> {
        let text = filter.text.as_deref().map(fold);
        let labels = [
            filter.skill.as_deref().map(Label::skill),
            filter.tag.as_deref().map(Label::tag),
            filter.name.as_deref().map(Label::name),
        ];
        let labels = labels.into_iter().flatten().collect();
        let matcher = Matcher { filter, text: text.as_deref().map(Finder::new), labels };

        let end =
            filter.after.map_or(self.slots.len(), |after| self.slots.partition_point(|(cursor, _)| *cursor < after));
        let (postings, mut marks) =
            (self.rarest(matcher.terms()), Vec::from_iter(marks(text.as_deref().unwrap_or("").as_bytes())));
        marks.sort_unstable();
        marks.dedup();
        marks.truncate(MOST_MARKS);
        let slots = self.candidates(&postings, &marks, end);
        let seated = slots.filter_map(|slot| self.slots[slot as usize].1.as_ref());
        let mut found = matcher.first(seated, limit);

        let loose =
            self.loose.range((Unbounded, filter.after.map_or(Unbounded, Excluded))).rev().map(|(_, agent)| agent);
        let seated_count = found.len();
        found.extend(matcher.first(loose, limit));
        if found.len() > seated_count {
            found.sort_by_cached_key(|agent| std::cmp::Reverse(agent.cursor()));
            found.truncate(limit);
        }
        found
    }

    /// The shortest postings of these terms with their lengths, less those that rule out hardly any slot.
    fn rarest(&self, terms: Vec<Term>) -> Vec<(u64, &RoaringBitmap)> {
        let nearly_all = self.slots.len() as u64 / 10 * 9;
        let postings = terms.into_iter().filter_map(|term| self.postings.get(term as usize));
        let mut postings: Vec<_> =
            postings.map(|slots| (slots.len(), slots)).filter(|(n, _)| *n <= nearly_all).collect();
        postings.sort_unstable_by_key(|(length, _)| *length);
        postings.truncate(MOST_POSTINGS);
        postings
    }

    /// The slots below `end` that may match, highest first. It is lazy, since a common word fills its page at once.
    fn candidates<'a>(
        &'a self,
        postings: &'a [(u64, &RoaringBitmap)],
        marks: &'a [Mark],
        end: usize,
    ) -> Box<dyn Iterator<Item = u32> + 'a> {
        let in_all = |postings: &'a [(u64, &RoaringBitmap)]| {
            move |slot: &u32| postings.iter().all(|(_, slots)| slots.contains(*slot))
        };
        // A mark rules out about three slots in four, and reading the sketches costs as much as a short posting.
        let left_by_marks = (self.slots.len() >> (2 * marks.len()).min(8)) as u64;
        match postings.split_first() {
            Some(((length, rarest), others)) if *length <= left_by_marks => {
                let slots = rarest.range(..end as u32).rev();
                Box::new(slots.filter(|slot| self.sketches.has_all(*slot as usize, marks)).filter(in_all(others)))
            }
            _ => Box::new(self.sketches.with_all(marks, end).filter(in_all(postings))),
        }
    }
}
