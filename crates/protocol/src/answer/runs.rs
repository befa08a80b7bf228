//! Putting together the messages and the artifacts that are pieces of one text.

use indexmap::IndexMap;

use super::Passage;
use super::seams::{self, Presumption};

/// Messages as passages, in stretches. A tool step, a file or data ends a stretch, and is one by itself.
pub(crate) fn of_messages<'a>(
    messages: impl Iterator<Item = Passage<'a>>,
    presumption: Presumption,
) -> Vec<Vec<Passage<'a>>> {
    let mut stretches = Vec::new();
    let mut open: Vec<Passage> = Vec::new();
    let mut steps = Vec::new();
    for message in messages {
        if message.is_empty() {
            steps.extend(message.has_steps().then_some(message));
            continue;
        }
        let texts = open.last().and_then(Passage::lone_text).zip(message.lone_text());
        let goes_on = texts.is_some_and(|(left, right)| steps.is_empty() || seams::bridges_a_step(left, right));
        if !goes_on {
            stretches.push(join(std::mem::take(&mut open), presumption));
        }
        if !steps.is_empty() {
            stretches.push(std::mem::take(&mut steps));
        }
        open.push(message);
    }
    stretches.extend([join(open, presumption), steps]);
    stretches
}

/// Artifacts as passages. Those that hold only text, and share a name, may be pieces.
pub(crate) fn of_artifacts<'a>(artifacts: impl Iterator<Item = Passage<'a>>) -> Vec<Passage<'a>> {
    let artifacts: Vec<Passage> = artifacts.filter(|artifact| !artifact.is_empty() || artifact.has_steps()).collect();
    if artifacts.len() < 2 {
        return artifacts;
    }
    let mut by_name: IndexMap<Option<&str>, Vec<(usize, Passage)>> = IndexMap::new();
    let mut placed = Vec::new();
    for (position, artifact) in artifacts.into_iter().enumerate() {
        match artifact.only_text() {
            Some(_) => by_name.entry(artifact.name).or_default().push((position, artifact)),
            None => placed.push((position, artifact)),
        }
    }
    for (name, group) in by_name {
        let presumption = if name.is_some() { Presumption::Namesakes } else { Presumption::Strangers };
        let texts: Vec<_> = group.iter().filter_map(|(_, artifact)| artifact.only_text()).collect();
        let texts: Vec<&str> = texts.iter().map(|text| &**text).collect();
        if seams::run_on(&texts, presumption) {
            let position = group[0].0;
            let whole = Passage::joined(group.into_iter().map(|(_, artifact)| artifact));
            placed.extend(whole.map(|whole| (position, whole)));
        } else {
            placed.extend(group);
        }
    }
    placed.sort_by_key(|(position, _)| *position);
    let mut passages: Vec<Passage> = placed.into_iter().map(|(_, passage)| passage).collect();
    // An agent that has streamed its tokens may send the whole again, under another name.
    passages
        .dedup_by(|next, last| last.pieces > 1 && next.only_text().is_some_and(|text| last.text(usize::MAX) == text));
    passages
}

fn join(mut messages: Vec<Passage>, presumption: Presumption) -> Vec<Passage> {
    let texts: Vec<&str> = messages.iter().filter_map(Passage::lone_text).collect();
    let share_an_id =
        messages.windows(2).all(|pair| !pair[0].message_id.is_empty() && pair[0].message_id == pair[1].message_id);
    let presumption =
        if share_an_id && presumption == Presumption::Wholes { Presumption::Namesakes } else { presumption };
    let lines = if seams::last_is_whole(&texts) { 0 } else { seams::leading_lines(&texts) };
    if seams::run_on(&texts[lines..], presumption) {
        let pieces = messages.split_off(lines);
        messages.extend(Passage::joined(pieces));
    }
    messages
}
