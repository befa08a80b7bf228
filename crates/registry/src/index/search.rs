use std::borrow::Cow;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use memchr::memmem::Finder;
use oacp_protocol::Timestamp;
use oacp_protocol::text::fold;
use roaring::RoaringBitmap;

use super::terms::{Flag, Label, Term, label_term, needle_terms};
use super::{Agent, Cursor, Index};

/// With this few candidates, checking them beats another intersection.
const FEW: u64 = 8;
const MAX_INTERSECTIONS: usize = 6;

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
    pub changed_since: Option<Timestamp>,
    pub after: Option<Cursor>,
}

struct Matcher<'a> {
    filter: &'a Filter,
    text: Option<Finder<'a>>,
    labels: Vec<Finder<'a>>,
}

impl Matcher<'_> {
    fn matches(&self, agent: &Agent) -> bool {
        let (filter, entry) = (self.filter, &agent.entry);
        let changed_at = entry.changed_at.map(|time| Timestamp(time.seconds() * 1000));
        (entry.listed || !filter.listed_only)
            && filter.down.is_none_or(|down| down == entry.is_down())
            && filter.managed.is_none_or(|managed| managed == entry.managed)
            && filter.changed_since.is_none_or(|since| changed_at >= Some(since))
            && self.labels.iter().all(|label| label.find(&agent.digest.searchable.labels).is_some())
            && self.text.as_ref().is_none_or(|text| text.find(&agent.digest.searchable.text).is_some())
    }

    fn terms(&self) -> Vec<Term> {
        let filter = self.filter;
        let flags = [
            filter.down.map(|down| if down { Flag::Down } else { Flag::Ok }),
            filter.managed.map(|managed| if managed { Flag::Managed } else { Flag::Unmanaged }),
            filter.listed_only.then_some(Flag::Listed),
            filter.changed_since.map(|_| Flag::Changed),
        ];
        let labels = self.labels.iter().map(|label| label_term(label.needle()));
        let grams = self.text.iter().flat_map(|text| needle_terms(text.needle()));
        flags.into_iter().flatten().map(|flag| flag as Term).chain(labels).chain(grams).collect()
    }
}

impl Index {
    /// Up to `limit` matches, in list order.
    pub fn search(&self, filter: &Filter, limit: usize) -> Vec<&Arc<Agent>> {
        let text = filter.text.as_deref().map(fold);
        let labels = [
            filter.skill.as_deref().map(|skill| Label::Skill.key(skill)),
            filter.tag.as_deref().map(|tag| Label::Tag.key(tag)),
            filter.name.as_deref().map(|name| Label::Name.key(&fold(name))),
        ];
        let labels = labels.iter().flatten().map(Finder::new).collect();
        let matcher = Matcher { filter, text: text.as_deref().map(Finder::new), labels };

        let end =
            filter.after.map_or(self.slots.len(), |after| self.slots.partition_point(|(cursor, _)| *cursor < after));
        let candidates = self.candidates(matcher.terms());
        let slots: Box<dyn Iterator<Item = u32>> = match &candidates {
            Some(candidates) => Box::new(candidates.range(..end as u32).rev()),
            None => Box::new((0..end as u32).rev()),
        };
        let seated = slots.filter_map(|slot| self.slots[slot as usize].1.as_ref());
        let mut found: Vec<&Arc<Agent>> = seated.filter(|agent| matcher.matches(agent)).take(limit).collect();

        let loose =
            self.loose.range((Unbounded, filter.after.map_or(Unbounded, Excluded))).rev().map(|(_, agent)| agent);
        let seated_count = found.len();
        found.extend(loose.filter(|agent| matcher.matches(agent)).take(limit));
        if found.len() > seated_count {
            found.sort_by_cached_key(|agent| std::cmp::Reverse(agent.cursor()));
            found.truncate(limit);
        }
        found
    }

    /// The slots that may match, or nothing if the terms rule out hardly any.
    fn candidates(&self, terms: Vec<Term>) -> Option<Cow<'_, RoaringBitmap>> {
        let nearly_all = self.slots.len() as u64 / 10 * 9;
        let sized = terms
            .into_iter()
            .filter_map(|term| self.postings.get(term as usize))
            .map(|posting| (posting.len(), posting));
        let mut postings: Vec<(u64, &RoaringBitmap)> = sized.filter(|(size, _)| *size <= nearly_all).collect();
        postings.sort_unstable_by_key(|(size, _)| *size);
        let ((_, rarest), others) = postings.split_first()?;
        let mut candidates = Cow::Borrowed(*rarest);
        for (_, posting) in others.iter().take(MAX_INTERSECTIONS) {
            if candidates.len() <= FEW {
                break;
            }
            candidates = Cow::Owned(&*candidates & *posting);
        }
        Some(candidates)
    }
}
