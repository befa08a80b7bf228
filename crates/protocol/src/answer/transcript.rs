//! A whole task in reading order, and what had to be forgiven to get there.

use super::seams::{self, Presumption};
use super::{Passage, message_passages, runs, stock};
use crate::{Findings, Quirk, Role, State, Tracked};

/// How many of a turn's messages are looked for in its artifacts, since each search reads them all.
const MOST_SEARCHES: usize = 16;

impl Tracked {
    /// Each request, then the artifacts that it brought, and then what the agent said besides.
    pub fn transcript(&self) -> Vec<Passage<'_>> {
        let history = &self.task.history;
        let mut artifacts = self.artifact_passages(usize::MAX);
        artifacts.sort_by_key(|(turn_start, _)| *turn_start);
        let mut artifacts = artifacts.into_iter().peekable();
        let mut passages = Vec::new();
        let mut start = 0;
        loop {
            let length = history[start..].iter().take_while(|message| message.role == Role::Agent).count();
            let end = start + length;
            let made = std::iter::from_fn(|| artifacts.next_if(|(turn_start, _)| *turn_start <= end));
            let made: Vec<Passage> = made.map(|(_, passage)| passage).collect();
            let mut said = match end == history.len() {
                true => self.said_in_this_turn(),
                false => message_passages(&history[start..end]).collect(),
            };
            drop_copies(&mut said, &made);
            let has_pieces = self.forgiven.contains(&Quirk::MessagePerPiece);
            said.iter_mut().for_each(|message| message.was_appended = has_pieces);
            passages.extend(made.into_iter().chain(said));
            let Some(request) = history.get(end) else { return passages };
            passages.push(Passage::of_message(request));
            start = end + 1;
        }
    }

    /// The status message stands by itself, and a stock line is left out where the answer leaves it out.
    fn said_in_this_turn(&self) -> Vec<Passage<'_>> {
        let before = self.before_the_note();
        let note = self.this_turn()[before.len()..].iter().map(Passage::of_message);
        let note = note.filter(|note| !(note.is_empty() && !note.has_steps() || self.has_hiding_stock_line()));
        message_passages(before).chain(note).chain(self.speech_so_far()).collect()
    }

    /// The tokens that a running task has sent in its `working` states, where they are all that it has to show.
    pub fn speech_so_far(&self) -> Option<Passage<'_>> {
        let notes = self.is_speaking().then_some(&self.speech)?.iter().map(Passage::of_message);
        let mut passages = runs::of_messages(notes, Presumption::Either).into_iter().flatten();
        passages.rfind(Passage::has_words).filter(|last| last.pieces > 1)
    }

    fn has_hiding_stock_line(&self) -> bool {
        let note = self.note().filter(|_| self.task.status.state == State::Completed);
        let Some(note) = note.filter(|note| stock::kind(note).is_some()) else { return false };
        self.answer().words.last().is_some_and(|last| last.only_text() != note.only_text())
    }

    /// How the agent's way of answering departs from the specification.
    pub fn note_findings(&self, findings: &mut Findings) {
        self.forgiven.iter().for_each(|quirk| findings.note(*quirk, ""));
        if self.task.status.state.is_running() {
            return;
        }
        if self.has_hiding_stock_line() {
            findings.note(Quirk::AnswerInHistory, "");
        }
        for passage in self.answer().passages() {
            match passage.artifact_id {
                _ if passage.pieces == 1 => {}
                Some(_) => findings.note(Quirk::ArtifactPerPiece, ""),
                None => findings.note(Quirk::MessagePerPiece, ""),
            }
            for file in passage.files() {
                if file.is_in_chunks() {
                    findings.note(Quirk::FileInChunks, "");
                }
                if file.was_data_url() {
                    findings.note(Quirk::DataUrl, "");
                }
            }
        }
    }
}

/// Many agents say their answer and also make an artifact of it, or say it in pieces and then whole.
fn drop_copies(said: &mut Vec<Passage>, made: &[Passage]) {
    if said.is_empty() {
        return;
    }
    let wholes: Vec<String> = made.iter().map(|passage| passage.text(usize::MAX)).collect();
    let mut shown: std::collections::HashSet<String> = wholes.iter().cloned().collect();
    let mut searches = 0..MOST_SEARCHES;
    said.retain(|passage| {
        if !passage.parts.iter().all(|part| part.as_text().is_some() && !part.is_step()) {
            return true;
        }
        let text = passage.text(usize::MAX);
        // After a cut stream, a read brings the tokens that we missed as messages.
        let is_tokens = passage.pieces > 1 || seams::is_short(&text);
        // The whole may follow them, as ADK says it once more.
        let is_from = |whole: &String| whole.contains(text.strip_suffix(whole.as_str()).unwrap_or(&text));
        let is_excerpt = is_tokens && searches.next().is_some() && wholes.iter().any(is_from);
        !is_excerpt && shown.insert(text)
    });
}
