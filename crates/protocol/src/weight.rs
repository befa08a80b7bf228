//! What it costs to hold things, for the limits on memory. Every string counts, not only content.

use crate::{Artifact, Json, Message, Part, SendRequest};

/// What a part or a list's item weighs when it is empty, so that a flood of them has an end too.
const ITEM_BYTES: usize = 32;

fn text(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}

pub(crate) fn json(json: &Option<Json>) -> usize {
    json.as_ref().map_or(0, |json| json.get().len())
}

fn list(items: &[String]) -> usize {
    items.iter().map(|item| ITEM_BYTES + item.len()).sum()
}

fn parts(parts: &[Part]) -> usize {
    parts.iter().map(Part::weight).sum()
}

impl Part {
    pub fn weight(&self) -> usize {
        ITEM_BYTES + self.size() + text(&self.filename) + text(&self.media_type)
    }
}

impl Message {
    pub fn weight(&self) -> usize {
        let ids = self.message_id.len() + text(&self.task_id) + text(&self.context_id) + list(&self.reference_task_ids);
        ids + parts(&self.parts) + json(&self.metadata) + list(&self.extensions)
    }
}

impl SendRequest {
    pub fn weight(&self) -> usize {
        self.message.weight() + json(&self.metadata)
    }
}

impl Artifact {
    pub fn weight(&self) -> usize {
        let labels = text(&self.name) + text(&self.description) + json(&self.metadata);
        self.artifact_id.len() + labels + parts(&self.parts) + list(&self.extensions)
    }

    /// How much of a chunk's weight appending it does not add: labels take the place of ours, and text runs on.
    pub fn overlap(&self, chunk: &Self) -> usize {
        let mut overlap = chunk.artifact_id.len() + list(&chunk.extensions);
        overlap += chunk.name.as_ref().map_or(0, |_| text(&self.name));
        overlap += chunk.description.as_ref().map_or(0, |_| text(&self.description));
        overlap += chunk.metadata.as_ref().map_or(0, |_| json(&self.metadata));
        let mut last = self.parts.last();
        for part in &chunk.parts {
            if let Some(more) = last.and_then(|last| last.continued_by(part)) {
                overlap += part.weight() - more.len();
            }
            last = Some(part);
        }
        overlap
    }
}
