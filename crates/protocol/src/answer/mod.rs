//! What a task amounts to, for a person who wants the answer. The API, the CLI, the tools and the transcript ask here.
//!
//! However an answer was cut into events, and whether it was streamed or read, it comes out the same.

mod file;
mod passage;
pub(crate) mod runs;
pub(crate) mod seams;
mod steps;
pub(crate) mod stock;
mod transcript;

pub use file::File;
pub use passage::{Item, Passage, Shape, parts_text};
pub use steps::Confirmation;

use seams::Presumption;

use crate::text::clip;
use crate::{Artifact, Message, Part, Quirk, Role, State, Tracked};

const FEWEST_VISITS: usize = 1000;
/// Reading this much metadata counts as one more visit.
const VISIT_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct Answer<'a> {
    pub artifacts: Vec<Passage<'a>>,
    /// What follows them: a question, the reason for a failure, or the answer of an agent that made no artifact.
    pub words: Vec<Passage<'a>>,
}

impl<'a> Answer<'a> {
    pub fn passages(&self) -> impl Iterator<Item = &Passage<'a>> {
        self.artifacts.iter().chain(&self.words)
    }

    pub fn files(&self) -> impl Iterator<Item = File<'a>> {
        self.passages().flat_map(Passage::files)
    }

    /// Its text and data, to at most `limit` characters, with a paragraph for each passage.
    pub fn text(&self, limit: usize) -> String {
        let mut text = String::new();
        for paragraph in self.passages().map(|passage| passage.text(limit)).filter(|text| !text.is_empty()) {
            text.push_str(if text.is_empty() { "" } else { "\n\n" });
            text.push_str(&paragraph);
            if clip(&text, limit).len() < text.len() {
                break;
            }
        }
        text.truncate(clip(&text, limit).len());
        text
    }
}

impl Tracked {
    pub fn answer(&self) -> Answer<'_> {
        self.answer_within(usize::MAX)
    }

    /// The answer's text, to at most `limit` characters. A running task is asked at each commit, so there the limit
    /// also bounds how many files, thoughts and tool steps are searched for text.
    pub fn answer_text(&self, limit: usize) -> String {
        let visits = if self.task.status.state.is_running() { limit.max(FEWEST_VISITS) } else { usize::MAX };
        self.answer_within(visits).text(limit)
    }

    fn answer_within(&self, visits: usize) -> Answer<'_> {
        let state = self.task.status.state;
        let artifacts: Vec<Passage> = self.artifact_passages(visits).into_iter().map(|(_, passage)| passage).collect();
        let words = match artifacts.iter().any(Passage::has_words) {
            true if state.is_waiting() || state.is_failure() => self.note().into_iter().collect(),
            true => Vec::new(),
            false if state.is_running() => self.note().into_iter().collect(),
            false => self.spoken_answer(),
        };
        if state == State::Completed && artifacts.is_empty() && words.is_empty() {
            return Answer { artifacts: self.drafts(), words };
        }
        Answer { artifacts, words }
    }

    /// What was taken for a question, but asks none. An agent that ends with no other word was showing its answer.
    fn drafts(&self) -> Vec<Passage<'_>> {
        let whole = self.task.artifacts.values().map(|artifact| Passage::of_artifact(artifact, &artifact.parts, false));
        let mut drafts = runs::of_artifacts(whole);
        drafts.retain(|draft| draft.only_text().is_some_and(|text| !text.trim_end().ends_with(['?', '？'])));
        drafts.split_off(drafts.len().saturating_sub(1))
    }

    /// The artifacts that are no questions, each with the start of its turn in the history.
    fn artifact_passages(&self, mut visits: usize) -> Vec<(usize, Passage<'_>)> {
        let mut found = Vec::new();
        for artifact in self.task.artifacts.values() {
            let mark = self.mark(artifact);
            let parts = afford(artifact, &mut visits);
            if !self.is_question(artifact) {
                found.push((mark.turn_start, Passage::of_artifact(artifact, parts, mark.was_appended)));
            }
            if visits == 0 {
                break;
            }
        }
        let turns = found.chunk_by(|one, next| one.0 == next.0).flat_map(|turn| {
            let passages = runs::of_artifacts(turn.iter().map(|(_, passage)| passage.clone()));
            passages.into_iter().map(|passage| (turn[0].0, passage))
        });
        turns.collect()
    }

    /// The status message.
    pub fn note(&self) -> Option<Passage<'_>> {
        self.task.status.message.as_ref().map(Passage::of_message).filter(|note| !note.is_empty())
    }

    /// The answer where no artifact gives one: the status message, or else the last that was said in this turn.
    fn spoken_answer(&self) -> Vec<Passage<'_>> {
        let note = self.note();
        let stock = note.as_ref().filter(|_| self.task.status.state == State::Completed).and_then(stock::kind);
        if stock.is_none() && note.as_ref().is_some_and(Passage::has_words) {
            return note.into_iter().collect();
        }
        let mut words = last_words(self.before_the_note());
        if stock.is_some() {
            words.retain(|passage| !passage.only_text().is_some_and(|text| seams::trails_off(&text)));
        }
        let was_streamed =
            [Quirk::AnswerInProgress, Quirk::MessagePerPiece].iter().any(|way| self.forgiven.contains(way));
        let gives_way = stock == Some(stock::Kind::Phrase) || (stock.is_some() && was_streamed);
        let hides_an_answer = gives_way && words.iter().any(Passage::has_words);
        words.extend(note.filter(|_| !hides_an_answer));
        words
    }

    /// What the agent has said in this turn, but for the status message.
    pub(crate) fn before_the_note(&self) -> &[Message] {
        let note = self.task.status.message.as_ref();
        match self.this_turn() {
            [before @ .., last] if note.is_some_and(|note| note.parts == last.parts) => before,
            all => all,
        }
    }
}

pub(crate) fn message_passages(messages: &[Message]) -> impl Iterator<Item = Passage<'_>> {
    runs::of_messages(messages.iter().map(Passage::of_message), Presumption::Wholes).into_iter().flatten()
}

/// The last passage with words in it, and the files that follow it.
pub(crate) fn last_words(messages: &[Message]) -> Vec<Passage<'_>> {
    let said = message_passages(messages).filter(|passage| passage.role == Role::Agent && !passage.is_empty());
    let mut said: Vec<Passage> = said.collect();
    said.split_off(said.iter().rposition(Passage::has_words).unwrap_or(0))
}

/// The first parts, for as long as the visits last. The artifact itself takes one.
fn afford<'a>(artifact: &'a Artifact, visits: &mut usize) -> &'a [Part] {
    *visits = visits.saturating_sub(1);
    for (index, part) in artifact.parts.iter().enumerate() {
        *visits = visits.saturating_sub(1 + crate::weight::json(&part.metadata) / VISIT_BYTES);
        if *visits == 0 {
            return &artifact.parts[..index];
        }
    }
    &artifact.parts
}
