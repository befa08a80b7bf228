//! The last chunk of each artifact. A runner seldom knows which of its chunks is the last, so the end of its turn says it.
//!
//! These events are derived from the log, and take no room in it.

use std::collections::HashSet;

use oacp_protocol::{Artifact, ArtifactUpdate, Change, Content, Dialect, Json, Part, Tracked};

use crate::{Step, Task};

/// The most JSON that is repeated in one event. Some clients refuse an event of more than 1 MiB.
const WHOLE_BYTES: usize = 1_000_000;

/// Who hears of a task's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Stream(Dialect),
    Webhook,
}

/// Google's ADK keeps only the event that has `lastChunk`, so it needs the whole artifact there. CrewAI, which speaks
/// 0.3, ignores `append` and would show it twice. A webhook that refuses a large body would hold up its queue.
const GETS_WHOLE: Audience = Audience::Stream(Dialect::V1);

#[derive(Clone, Copy)]
struct Chunk<'a> {
    /// Where its entry is in the log.
    position: usize,
    artifact: &'a Artifact,
    append: bool,
    is_last: bool,
}

impl Task {
    /// The last chunks of the artifacts that were left open by the turn that ends at `position`.
    pub(crate) fn closings(&self, position: usize, audience: Audience) -> Vec<ArtifactUpdate> {
        let turn_start = self.messages.iter().copied().rfind(|start| *start < position).unwrap_or(0);
        let mut seen = HashSet::new();
        let open = self
            .chunks_back_from(position)
            .take_while(|chunk| chunk.position > turn_start)
            .filter(|chunk| seen.insert(&chunk.artifact.artifact_id) && !chunk.is_last);
        let close = |chunk: Chunk| {
            self.whole(&chunk.artifact.artifact_id, chunk.position, audience)
                .or_else(|| end_mark(chunk.artifact, audience))
        };
        let mut closings: Vec<ArtifactUpdate> = open.filter_map(close).collect();
        closings.reverse();
        closings
    }

    /// A last chunk that replaces the artifact with all that it held at `position`, if this audience is to get one.
    pub(crate) fn whole(&self, artifact_id: &str, position: usize, audience: Audience) -> Option<ArtifactUpdate> {
        if audience != GETS_WHOLE {
            return None;
        }
        let mut chunks = Vec::new();
        for chunk in self.chunks_back_from(position).filter(|chunk| chunk.artifact.artifact_id == artifact_id) {
            // A runner that calls every chunk the last would make the stream quadratic.
            if chunk.is_last && chunk.position < position {
                return None;
            }
            chunks.push(chunk);
            if !chunk.append {
                break;
            }
        }
        let mut replayed = Tracked::default();
        for Chunk { artifact, append, .. } in chunks.into_iter().rev() {
            replayed.apply(&Change::Artifact { artifact: artifact.clone(), append, last_chunk: false });
        }
        let artifact = replayed.task.artifacts.into_values().next()?;
        let fits = artifact.weight() <= WHOLE_BYTES && Json::of(&artifact).get().len() <= WHOLE_BYTES;
        fits.then(|| ArtifactUpdate { artifact, last_chunk: true, ..ArtifactUpdate::default() })
    }

    fn chunks_back_from(&self, position: usize) -> impl Iterator<Item = Chunk<'_>> {
        self.log[..=position].iter().enumerate().rev().flat_map(|(position, entry)| {
            let changes = if let Step::Changed(_, changes) = &entry.1 { &changes[..] } else { &[] };
            changes.iter().rev().filter_map(move |change| match change {
                Change::Artifact { artifact, append, last_chunk } => {
                    Some(Chunk { position, artifact, append: *append, is_last: *last_chunk })
                }
                _ => None,
            })
        })
    }
}

/// A last chunk that adds nothing. In 1.0 an artifact must have a part, so only text can end this way.
fn end_mark(latest: &Artifact, audience: Audience) -> Option<ArtifactUpdate> {
    let parts = if audience == Audience::Stream(Dialect::V03) {
        Vec::new()
    } else {
        let text = latest.parts.last().filter(|part| part.as_text().is_some())?;
        vec![Part { content: Content::Text(String::new()), ..text.clone() }]
    };
    let artifact = Artifact::new(&latest.artifact_id, parts);
    Some(ArtifactUpdate { artifact, append: true, last_chunk: true, ..ArtifactUpdate::default() })
}
