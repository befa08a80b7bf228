//! Masking a secret that is split over the chunks of a streamed artifact.

use std::collections::BTreeMap;

use oacp_protocol::{Artifact, ArtifactUpdate, Content, Event, Part, State};

use super::{Mask, Pieces};

/// The artifacts of one answer whose text so far may end in the start of a secret, by id.
#[derive(Default)]
pub(crate) struct Chunks {
    open: BTreeMap<String, Open>,
    has_joined: bool,
}

struct Open {
    pieces: Pieces,
    /// A chunk with no text, to carry what was held back if nothing follows.
    carrier: ArtifactUpdate,
}

impl Chunks {
    /// The event, after whatever it shows not to have been a secret.
    pub fn pass(&mut self, mask: &Mask, event: Event) -> Vec<Event> {
        let (mut events, event) = match event {
            Event::ArtifactUpdate(mut update) if !mask.0.is_empty() => {
                (Vec::from_iter(self.chunk(mask, &mut update)), Event::ArtifactUpdate(update))
            }
            Event::StatusUpdate(_) if event.state() == Some(State::Working) => (Vec::new(), event),
            event => (self.finish(), event),
        };
        events.push(event);
        events
    }

    /// What was held back, now that nothing follows it.
    pub fn finish(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.open).into_values().filter_map(Open::release).collect()
    }

    /// Whether a split secret was found since this was last asked.
    pub fn take_joined(&mut self) -> bool {
        std::mem::take(&mut self.has_joined)
    }

    /// Masks the chunk. If it does not run on from the one before, this gives what was held back of that.
    fn chunk(&mut self, mask: &Mask, update: &mut ArtifactUpdate) -> Option<Event> {
        let parts = &mut update.artifact.parts;
        let runs_on = update.append && parts.first().is_none_or(|part| part.as_text().is_some());
        let (mut pieces, released) = match self.open.remove(&update.artifact.artifact_id) {
            Some(open) if runs_on && parts.is_empty() && !update.last_chunk => {
                self.open.insert(update.artifact.artifact_id.clone(), open);
                return None;
            }
            Some(open) if runs_on && !parts.is_empty() => (open.pieces, None),
            open => (Pieces::default(), open.and_then(Open::release)),
        };
        let mut remaining = parts.iter_mut().peekable();
        while let Some(part) = remaining.next() {
            let Content::Text(text) = &mut part.content else { continue };
            self.has_joined |= pieces.is_completed_by(mask, text);
            *text = pieces.pass(mask, text);
            if remaining.peek().map_or(update.last_chunk, |next| next.as_text().is_none()) {
                text.push_str(&std::mem::take(&mut pieces).finish());
            }
        }
        if let Some(last) = parts.last().filter(|_| pieces.is_open()) {
            let id = update.artifact.artifact_id.clone();
            let part = Part { content: Content::Text(String::new()), ..last.clone() };
            let carrier = ArtifactUpdate {
                task_id: update.task_id.clone(),
                context_id: update.context_id.clone(),
                artifact: Artifact::new(&id, vec![part]),
                append: true,
                ..ArtifactUpdate::default()
            };
            self.open.insert(id, Open { pieces, carrier });
        }
        released
    }
}

impl Open {
    fn release(mut self) -> Option<Event> {
        let held = Some(self.pieces.finish()).filter(|held| !held.is_empty())?;
        self.carrier.artifact.parts.first_mut()?.content = Content::Text(held);
        Some(Event::ArtifactUpdate(self.carrier))
    }
}
