//! The index against a naive scan of the same agents.

use std::time::Duration;

use oacp_protocol::card::Validation;
use oacp_protocol::text::fold;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use proptest::{option, prop_oneof};
use serde_json::json;

use super::*;
use crate::Settings;

/// Few letters, so that matches are common: of one to four bytes, and with the awkward case mappings.
const LETTERS: &[&str] = &["a", "A", "b", "s", "ß", "Σ", "ς", "İ", "i", "я", "Я", "語", "😀", "%", " ", "\0", "\n"];

#[derive(Clone, Debug)]
struct Model {
    /// The name, the description, and then each skill's name and description.
    fields: Vec<String>,
    /// Each skill's id and tag.
    labels: Vec<(String, String)>,
    second: i64,
    state: State,
}

/// Down, managed and listed.
type State = (bool, bool, bool);

#[derive(Clone, Debug)]
enum Step {
    Put(u64, Model),
    /// A change that leaves the card alone, as a probe's.
    Touch(u64, State),
    Remove(u64),
    SeatBefore(i64),
    Search(Filter, usize),
}

fn text(lengths: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    vec(select(LETTERS), lengths).prop_map(|letters| letters.concat())
}

fn label() -> impl Strategy<Value = String> {
    select(&["a", "A", "ab", "b", "語"][..]).prop_map(String::from)
}

fn step() -> impl Strategy<Value = Step> {
    let model = (vec(text(0..9), 6), vec((label(), label()), 2), 0..8i64, any::<State>())
        .prop_map(|(fields, labels, second, state)| Model { fields, labels, second, state });
    let (flag, rare) = (|| option::weighted(0.2, any::<bool>()), || option::weighted(0.2, label()));
    let filter = (option::weighted(0.8, text(1..5)), rare(), rare(), flag(), flag(), any::<bool>()).prop_map(
        |(text, skill, tag, down, managed, listed_only)| Filter {
            text,
            skill,
            tag,
            down,
            managed,
            listed_only,
            ..Filter::default()
        },
    );
    prop_oneof![
        4 => (0..40u64, model).prop_map(|(number, model)| Step::Put(number, model)),
        1 => (0..40u64, any::<State>()).prop_map(|(number, state)| Step::Touch(number, state)),
        1 => (0..40u64).prop_map(Step::Remove),
        1 => (0..9i64).prop_map(Step::SeatBefore),
        5 => (filter, 1..8usize).prop_map(|(filter, limit)| Step::Search(filter, limit)),
    ]
}

fn id(number: u64) -> String {
    format!("a_{number:016x}")
}

impl Model {
    fn agent(&self, number: u64, digest: Option<Arc<Digest>>) -> Option<Arc<Agent>> {
        let ((down, managed, listed), first_seen_at) =
            (self.state, Timestamp(self.second * 1000 + number as i64 % 1000));
        let entry =
            Entry { id: id(number), first_seen_at, failures: u32::from(down) * 3, managed, listed, ..Entry::default() };
        let skills = self.labels.iter().zip(self.fields[2..].chunks(2));
        let skills = skills
            .map(|((id, tag), texts)| json!({"id": id, "tags": [tag], "name": texts[0], "description": texts[1]}));
        let card = json!({"name": self.fields[0], "description": self.fields[1], "skills": Vec::from_iter(skills)});
        let digest = digest.unwrap_or_else(|| Arc::new(Digest::new(&entry, &card.to_string())));
        let settings = Settings {
            cards: Default::default(),
            calls: Default::default(),
            own_ports: Default::default(),
            validation: Validation::Relaxed,
            max_card_bytes: 0,
            local_mode: true,
            stranger_limits: Default::default(),
            local_limits: Default::default(),
            probe_interval: Duration::ZERO,
            down_probe_interval: Duration::ZERO,
            probe_concurrency: 1,
            slow_probes: 0,
        };
        Some(Arc::new(Agent::new(entry, digest, &settings)))
    }

    fn matches(&self, filter: &Filter) -> bool {
        let (down, managed, listed) = self.state;
        filter.text.iter().all(|text| self.fields.iter().any(|field| fold(field).contains(&fold(text))))
            && filter.skill.iter().all(|skill| self.labels.iter().any(|label| label.0 == *skill))
            && filter.tag.iter().all(|tag| self.labels.iter().any(|label| label.1 == *tag))
            && filter.down != Some(!down)
            && filter.managed != Some(!managed)
            && (listed || !filter.listed_only)
    }
}

fn seat(index: &mut Index, before: i64) {
    index.unseat_if_ragged();
    let (first_slot, agents) = index.ready_to_seat(Timestamp(before * 1000), usize::MAX);
    index.seat(Seating::plan(first_slot, agents));
}

fn all_pages(index: &Index, mut filter: Filter, limit: usize) -> Vec<String> {
    let mut ids = Vec::new();
    while let page @ [.., last] = &index.search(&filter, limit)[..] {
        ids.extend(page.iter().map(|agent| agent.entry.id.clone()));
        filter.after = Some(last.cursor());
    }
    ids
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_search_agrees_with_a_scan(steps in vec(step(), 1..300)) {
        let (mut index, mut models) = (Index::default(), BTreeMap::<u64, Model>::new());
        for step in steps {
            match step {
                Step::Put(number, mut model) => {
                    // Mostly a new card for the same entry, and sometimes a new entry under the same id.
                    model.second = models.get(&number).filter(|_| model.second > 1).map_or(model.second, |old| old.second);
                    index.set(&id(number), model.agent(number, None));
                    models.insert(number, model);
                }
                Step::Touch(number, state) => {
                    let Some(model) = models.get_mut(&number) else { continue };
                    model.state = state;
                    index.set(&id(number), model.agent(number, index.get(&id(number)).map(|old| old.digest.clone())));
                }
                Step::Remove(number) => {
                    index.set(&id(number), None);
                    models.remove(&number);
                }
                Step::SeatBefore(second) => seat(&mut index, second),
                Step::Search(filter, limit) => {
                    let mut found: Vec<_> = models.iter().filter(|(_, model)| model.matches(&filter)).collect();
                    found.sort_by_key(|(number, model)| (Reverse(model.second), **number));
                    let expected: Vec<String> = found.into_iter().map(|(number, _)| id(*number)).collect();
                    prop_assert_eq!(all_pages(&index, filter, limit), expected);
                }
            }
            let down = models.values().filter(|model| model.state.0).count();
            prop_assert_eq!((index.counts.total, index.counts.down), (models.len(), down));
        }
    }
}

#[test]
fn dealing_the_slots_anew_loses_no_one() {
    let model = |second| Model { fields: vec!["語".into(); 2], labels: Vec::new(), second, state: State::default() };
    let (mut index, last) = (Index::default(), MAX_STRAGGLERS as u64 + 1);
    index.set(&id(0), model(5).agent(0, None));
    seat(&mut index, 9);
    (1..=last).for_each(|number| index.set(&id(number), model(1).agent(number, None)));
    seat(&mut index, 9);
    assert!(index.loose.is_empty());
    let filter = Filter { text: Some("語".into()), ..Filter::default() };
    assert_eq!(all_pages(&index, filter, 100), Vec::from_iter((0..=last).map(id)));
}

#[test]
fn any_stretch_of_a_field_is_found_across_blocks_and_after_a_change() {
    let words = ["Ana", "banana", "NAB", "straße", "\"quoted\"", "語語", "nan", "bandana", "a"];
    let sentence =
        |number: u64| (0..5).map(|at| words[(number / 9u64.pow(at) % 9) as usize]).collect::<Vec<_>>().join(" ");
    let model = |number| Model {
        fields: vec![sentence(number), sentence(number * 7)],
        labels: Vec::new(),
        second: 0,
        state: State::default(),
    };
    let (mut index, mut models) = (Index::default(), Vec::from_iter((0..2500).map(model)));
    (0..).zip(&models).for_each(|(number, model)| index.set(&id(number), model.agent(number, None)));
    seat(&mut index, 9);
    for number in (0..2500).step_by(10) {
        models[number as usize] = model(number + 40_000);
        index.set(&id(number), models[number as usize].agent(number, None));
    }
    for number in (0..2500).step_by(65) {
        let text = models[number].fields[number % 2].chars().skip(number % 7).take(3 + number % 17).collect();
        let filter = Filter { text: Some(text), ..Filter::default() };
        let expected = (0..).zip(&models).filter(|(_, model)| model.matches(&filter)).map(|(number, _)| id(number));
        assert_eq!(all_pages(&index, filter.clone(), 300), Vec::from_iter(expected), "{filter:?}");
    }
}
