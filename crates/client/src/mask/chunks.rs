//! Masking a secret that is split over the chunks of a streamed artifact.

use std::collections::BTreeMap;

use oacp_protocol::{Artifact, ArtifactUpdate, Content, Event, Part, State};

use super::loose::{Spoken, mask_whole};
use super::{Mask, Pieces};

/// The artifacts of one answer whose text so far may end in the start of a secret, by id.
#[derive(Default)]
pub(crate) struct Chunks {
    open: BTreeMap<String, Open>,
    spoken: Option<Spoken>,
    has_joined: bool,
}

struct Open {
    pieces: Pieces,
    name: Option<String>,
    /// A chunk with no text, to carry what was held back if nothing follows.
    carrier: ArtifactUpdate,
}

impl Chunks {
    /// The event, after whatever it shows not to have been a secret.
    pub fn pass(&mut self, mask: &Mask, mut event: Event) -> Vec<Event> {
        if mask.0.is_empty() {
            return vec![event];
        }
        let ended = self.spoken.take_if(|spoken| !spoken.outlasts(&mut event));
        let mut events = Vec::from_iter(ended.and_then(Spoken::release));
        match &mut event {
            Event::ArtifactUpdate(update) => events.extend(self.chunk(mask, update)),
            Event::StatusUpdate(update) if update.status.state == State::Working => {}
            _ => events.extend(self.finish_artifacts()),
        }
        self.has_joined |= Spoken::pass(&mut self.spoken, mask, &mut event);
        events.push(self.whole(mask, event));
        events
    }

    /// Masks an event by itself.
    pub fn whole(&mut self, mask: &Mask, mut event: Event) -> Event {
        self.has_joined |= !mask.0.is_empty() && mask_whole(mask, &mut event);
        event
    }

    /// What was held back, now that nothing follows it.
    pub fn finish(&mut self) -> Vec<Event> {
        self.spoken.take().and_then(Spoken::release).into_iter().chain(self.finish_artifacts()).collect()
    }

    fn finish_artifacts(&mut self) -> impl Iterator<Item = Event> + use<> {
        std::mem::take(&mut self.open).into_values().filter_map(Open::release)
    }

    /// Whether a split secret was found since this was last asked.
    pub fn take_joined(&mut self) -> bool {
        std::mem::take(&mut self.has_joined)
    }

    /// Masks the chunk. If it does not run on from the one before, this gives what was held back of that.
    fn chunk(&mut self, mask: &Mask, update: &mut ArtifactUpdate) -> Option<Event> {
        let Artifact { artifact_id, name, parts, .. } = &mut update.artifact;
        // Some agents give each token an id of its own, and one name to all.
        let is_namesake = |(id, open): &(&String, &Open)| *id != artifact_id && name.is_some() && open.name == *name;
        let namesake = self
            .open
            .iter()
            .find(is_namesake)
            .map(|(id, _)| id.clone())
            .filter(|_| !update.append && !parts.is_empty());
        let runs_on =
            (update.append || namesake.is_some()) && parts.first().is_none_or(|part| part.as_text().is_some());
        let (mut pieces, released) = match self.open.remove(namesake.as_ref().unwrap_or(artifact_id)) {
            Some(open) if runs_on && parts.is_empty() && !update.last_chunk => {
                self.open.insert(artifact_id.clone(), open);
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
            let id = artifact_id.clone();
            let part = Part { content: Content::Text(String::new()), ..last.clone() };
            let carrier = ArtifactUpdate {
                task_id: update.task_id.clone(),
                context_id: update.context_id.clone(),
                artifact: Artifact::new(&id, vec![part]),
                append: true,
                ..ArtifactUpdate::default()
            };
            self.open.insert(id, Open { pieces, name: name.clone(), carrier });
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
