//! Masking a secret that is split over messages, over `working` states, or over the pieces in a snapshot.

use oacp_protocol::{Content, Event, Message, Part, Role, State, Task};

use super::{Mask, Pieces};

/// The text of a stream's messages, or of its `working` states, if it may end in the start of a secret.
pub(super) struct Spoken {
    pieces: Pieces,
    /// The last such event, to carry what was held back if nothing follows.
    carrier: Event,
}

impl Spoken {
    /// Masks the event if it is a piece of text, and gives whether it completes a secret.
    pub fn pass(open: &mut Option<Self>, mask: &Mask, event: &mut Event) -> bool {
        let Some(text) = only_text(event) else { return false };
        let mut pieces = open.take().map(|open| open.pieces).unwrap_or_default();
        let completes = pieces.is_completed_by(mask, text);
        *text = pieces.pass(mask, text);
        *open = pieces.is_open().then(|| Self { pieces, carrier: event.clone() });
        completes
    }

    /// Whether the text may still go on, with this event or after it.
    pub fn outlasts(&self, event: &mut Event) -> bool {
        let is_same_kind = std::mem::discriminant(&self.carrier) == std::mem::discriminant(event);
        let says_nothing = matches!(event, Event::StatusUpdate(update) if update.status.state == State::Working && update.status.message.is_none());
        says_nothing || (is_same_kind && only_text(event).is_some())
    }

    pub fn release(mut self) -> Option<Event> {
        *only_text(&mut self.carrier)? = Some(self.pieces.finish()).filter(|held| !held.is_empty())?;
        Some(self.carrier)
    }
}

fn only_text(event: &mut Event) -> Option<&mut String> {
    let message = match event {
        Event::Message(message) => message,
        Event::StatusUpdate(update) if update.status.state == State::Working => update.status.message.as_mut()?,
        _ => return None,
    };
    match &mut message.parts[..] {
        [Part { content: Content::Text(text), .. }] => Some(text),
        _ => None,
    }
}

/// Masks what only shows once the pieces of a whole task or reply are put together, and gives whether there was any.
pub(super) fn mask_whole(mask: &Mask, event: &mut Event) -> bool {
    match event {
        Event::Task(Task { artifacts, history, status, .. }) => {
            let said = history.iter_mut().filter(|message| message.role == Role::Agent).chain(&mut status.message);
            let in_messages = mask_parts(mask, said.flat_map(|message| &mut message.parts));
            mask_parts(mask, artifacts.values_mut().flat_map(|artifact| &mut artifact.parts)) || in_messages
        }
        Event::Message(Message { parts, .. }) => mask_parts(mask, parts.iter_mut()),
        Event::StatusUpdate(_) | Event::ArtifactUpdate(_) => false,
    }
}

fn mask_parts<'a>(mask: &Mask, parts: impl Iterator<Item = &'a mut Part>) -> bool {
    let texts = parts.filter_map(|part| if let Content::Text(text) = &mut part.content { Some(text) } else { None });
    let mut texts: Vec<&mut String> = texts.collect();
    if texts.len() < 2 {
        return false;
    }
    let joined: String = texts.iter().map(|text| text.as_str()).collect();
    if mask.text(&joined) == joined {
        return false;
    }
    let mut pieces = Pieces::default();
    texts.iter_mut().for_each(|text| **text = pieces.pass(mask, text));
    texts.last_mut().into_iter().zip([pieces.finish()]).for_each(|(last, held)| last.push_str(&held));
    true
}
