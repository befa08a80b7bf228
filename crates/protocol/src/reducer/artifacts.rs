//! What chunks and snapshots do to a task's artifacts.

use super::{Change, Tracked};
use crate::{Artifact, Content, Part};

/// Above this size, a replaced artifact that only grew is stored as its new end.
const DIFF_ABOVE: usize = 4096;

/// What is known of an artifact besides its content.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    /// Where in the history the turn starts that last changed it.
    pub turn_start: usize,
    pub was_appended: bool,
    pub is_closed: bool,
}

impl Tracked {
    pub(crate) fn is_question(&self, artifact: &Artifact) -> bool {
        self.questions.contains(&artifact.artifact_id)
    }

    pub(crate) fn mark(&self, artifact: &Artifact) -> Mark {
        self.marks.get(&artifact.artifact_id).copied().unwrap_or_default()
    }

    /// How many artifacts are no questions.
    pub fn artifact_count(&self) -> usize {
        self.task.artifacts.len() - self.questions.len()
    }

    /// Whether the latest artifact is coming in chunks, and its last has not come.
    pub fn has_open_artifact(&self) -> bool {
        self.task
            .artifacts
            .last()
            .map(|(_, last)| self.mark(last))
            .is_some_and(|mark| mark.was_appended && !mark.is_closed)
    }

    pub(super) fn reduce_chunk(&self, mut artifact: Artifact, append: bool, last_chunk: bool) -> Option<Change> {
        let known = &self.task.artifacts;
        if artifact.artifact_id.is_empty() {
            let last = known.last().filter(|_| append).map(|(id, _)| id.clone());
            artifact.artifact_id = last.unwrap_or_else(|| format!("#{}", known.len()));
        }
        let old = known.get(&artifact.artifact_id);
        // A closing chunk with no parts only marks the end, with or without `append`.
        let append = old.is_some() && (append || artifact.parts.is_empty());
        if !append && old.is_some_and(|old| old.parts.iter().map(Part::size).sum::<usize>() > DIFF_ABOVE) {
            return self.replace(artifact, last_chunk);
        }
        (append || !artifact.parts.is_empty()).then_some(Change::Artifact { artifact, append, last_chunk })
    }

    /// The change that makes an artifact equal to `new`: none, its new end, or all of it.
    pub(super) fn replace(&self, mut new: Artifact, last_chunk: bool) -> Option<Change> {
        let old = self.task.artifacts.get(&new.artifact_id);
        let end = old.and_then(|old| Some((old, continuation(joined(&old.parts), joined(&new.parts))?)));
        let Some((old, end)) = end else { return Some(Change::Artifact { artifact: new, append: false, last_chunk }) };
        let relabelled = new.name.is_some() && new.name != old.name;
        new.parts = end;
        (relabelled || !new.parts.is_empty()).then_some(Change::Artifact { artifact: new, append: true, last_chunk })
    }

    pub(super) fn apply_artifact(&mut self, artifact: &Artifact, append: bool, last_chunk: bool) {
        let id = &artifact.artifact_id;
        self.questions.remove(id);
        let mark = Mark { turn_start: self.turn_start, was_appended: append, is_closed: last_chunk };
        match self.task.artifacts.get_mut(id).zip(self.marks.get_mut(id)) {
            Some((old, old_mark)) if append => {
                extend(old, artifact);
                *old_mark = mark;
            }
            _ => {
                self.task.artifacts.insert(id.clone(), artifact.clone());
                self.marks.insert(id.clone(), mark);
            }
        }
    }
}

fn extend(artifact: &mut Artifact, chunk: &Artifact) {
    chunk.parts.iter().for_each(|part| push_joined(&mut artifact.parts, part));
    for (old, new) in [(&mut artifact.name, &chunk.name), (&mut artifact.description, &chunk.description)] {
        if new.is_some() {
            old.clone_from(new);
        }
    }
    if chunk.metadata.is_some() {
        artifact.metadata.clone_from(&chunk.metadata);
    }
}

/// Adds a part, running text on into the text before it.
fn push_joined(parts: &mut Vec<Part>, part: &Part) {
    if let Some(last) = parts.last_mut()
        && let Some(more) = last.continued_by(part)
        && let Content::Text(text) = &mut last.content
    {
        text.push_str(more);
    } else {
        parts.push(part.clone());
    }
}

pub(super) fn joined<'a>(parts: impl IntoIterator<Item = &'a Part>) -> Vec<Part> {
    let mut result = Vec::new();
    parts.into_iter().for_each(|part| push_joined(&mut result, part));
    result
}

/// What must be appended to `old` to get `new`, if `new` starts with it.
fn continuation(old: Vec<Part>, mut new: Vec<Part>) -> Option<Vec<Part>> {
    if new.starts_with(&old) {
        return Some(new.split_off(old.len()));
    }
    let (last, before) = old.split_last()?;
    let mut end = new.starts_with(before).then(|| new.split_off(before.len()))?;
    let first = end.first_mut().filter(|first| first.is_labelled_like(last))?;
    first.content = Content::Text(first.as_text()?.strip_prefix(last.as_text()?)?.to_owned());
    Some(end)
}
