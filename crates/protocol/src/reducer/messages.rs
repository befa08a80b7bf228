//! Which of an agent's messages are news, and which are pieces of one that came before.

use std::collections::HashMap;

use super::{Change, Tracked, fingerprint, hash};
use crate::model::after_last_request;
use crate::{Message, Quirk, Role, State, Status};

/// How many other messages, such as thoughts, may come between two pieces of one.
const REACH: usize = 64;

impl Tracked {
    /// What the agent has said since the caller's latest message.
    pub fn this_turn(&self) -> &[Message] {
        &self.task.history[self.turn_start..]
    }

    /// Some agents mint message ids on every read, so words are news only if they come more often than we have them.
    pub(super) fn reduce_history(&self, history: Vec<Message>, status: &Status, changes: &mut Vec<Change>) {
        let current = status.message.as_ref().map(fingerprint);
        // The official SDKs keep past `working` states in the history. Those that we missed go where the others are.
        let first_heard = self.speech.first().map(fingerprint).filter(|_| status.state == State::Working);
        let mut are_statuses = false;
        let their_turn_start = after_last_request(&history);
        let mut known = tally(&self.task.history);
        for (position, message) in history.into_iter().enumerate() {
            // A new turn may well be answered with the words of an old one.
            if position == their_turn_start {
                known = tally(self.this_turn());
            }
            if message.role != Role::Agent {
                continue;
            }
            let print = fingerprint(&message);
            are_statuses |= first_heard == Some(print);
            if let Some(left @ 1..) = known.get_mut(&hash(&message.parts)) {
                *left -= 1;
                continue;
            }
            if !self.seen.contains(&print) && current != Some(print) {
                changes.push(match are_statuses {
                    true => Change::Status { state: State::Working, message: Some(message), timestamp: None },
                    false => Change::Message(message),
                });
            }
        }
    }

    /// A message with the id of an earlier one goes on with it.
    pub(super) fn reduce_message(&self, mut message: Message) -> Option<Change> {
        let request = self.task.history[..self.turn_start].last();
        if message.role == Role::User && request.is_some_and(|request| request.message_id == message.message_id) {
            return None;
        }
        message.role = Role::Agent;
        Some(if self.namesake(&message).is_some() { Change::Piece(message) } else { Change::Message(message) })
    }

    /// Whether a subscription brings a `working` state again. Where all have one id, a token may just be repeated.
    pub(super) fn is_replayed(&self, status: &Status) -> bool {
        let ids_differ = self
            .speech
            .first()
            .zip(self.speech.last())
            .is_some_and(|(first, last)| first.message_id != last.message_id);
        let is_heard = |message: &Message| !message.message_id.is_empty() && self.seen.contains(&fingerprint(message));
        let is_recent =
            |message: &Message| self.speech.iter().rev().any(|heard| heard.message_id == message.message_id);
        status.state == State::Working
            && ids_differ
            && status.message.as_ref().is_some_and(|message| is_heard(message) && is_recent(message))
    }

    /// The pieces stay parts of their own, since only the last shows whether it repeats the others.
    pub(super) fn apply_piece(&mut self, piece: &Message) {
        let Some(index) = self.namesake(piece) else { return self.record(piece) };
        let mut message = self.task.history.remove(index);
        message.parts.extend(piece.parts.iter().filter(|part| part.as_text() != Some("")).cloned());
        self.task.history.push(message);
        self.forgive(Quirk::MessagePerPiece);
    }

    fn namesake(&self, message: &Message) -> Option<usize> {
        let id = Some(&message.message_id).filter(|id| !id.is_empty())?;
        let back = self.this_turn().iter().rev().take(REACH).position(|earlier| earlier.message_id == *id)?;
        Some(self.task.history.len() - 1 - back)
    }
}

/// How often the agent has said each thing.
fn tally(history: &[Message]) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for message in history.iter().filter(|message| message.role == Role::Agent) {
        *counts.entry(hash(&message.parts)).or_default() += 1;
    }
    counts
}
