//! What the end of a turn shows about the events before it: that they were the answer, or a question.

use std::time::Duration;

use indexmap::IndexMap;

use super::{Change, Tracked, fingerprint};
use crate::answer::seams::Presumption;
use crate::answer::{last_words, runs, stock};
use crate::model::after_last_request;
use crate::question::langgraph_question;
use crate::{Artifact, Message, Passage, Quirk, Role, State, Status, Task};

/// LangGraph's name for an artifact that holds a question.
const INTERRUPT: &str = "Interrupt";
/// The specification allows one message, so more is unlikely to follow.
const PAUSE_AFTER_ONE: Duration = Duration::from_secs(5);
/// A model may be running a tool.
const PAUSE_AFTER_PIECES: Duration = Duration::from_secs(20);

impl Tracked {
    /// The changes that make a reply of what was said, when a stream has ended and named no task.
    pub fn reply(&self) -> Option<Vec<Change>> {
        let turn = self.this_turn();
        let last = turn.last()?;
        let words = last_words(turn);
        let pieces: usize = words.iter().map(|passage| passage.parts.len()).sum();
        let replied = |message| Change::Status { state: State::Replied, message: Some(message), timestamp: None };
        let is_whole = words.iter().flat_map(|passage| &passage.parts).copied().eq(&last.parts);
        if pieces == 0 || (is_whole && !self.forgiven.contains(&Quirk::MessagePerPiece)) {
            return Some(vec![replied(last.clone())]);
        }
        let reply = Message {
            parts: super::artifacts::joined(words.iter().flat_map(|passage| passage.parts.clone())),
            ..last.clone()
        };
        let is_piece = |message: &Message| words.first().is_some_and(|first| holds(message, first));
        let earlier = turn.iter().take_while(|message| !is_piece(message)).cloned().collect();
        Some(vec![Change::Retold(earlier), Change::Forgiven(Quirk::MessagePerPiece), replied(reply)])
    }

    /// How long a stream that names no task must be silent for what it has said to count as the whole reply.
    pub fn reply_pause(&self) -> Option<Duration> {
        let turn = self.this_turn();
        let has_replied = self.task.id.is_empty() && turn.iter().rev().any(Message::has_content);
        let comes_in_pieces = turn.len() > 1 || self.forgiven.contains(&Quirk::MessagePerPiece);
        let is_working = self.task.status.state == State::Working;
        (has_replied && !is_working).then_some(if comes_in_pieces { PAUSE_AFTER_PIECES } else { PAUSE_AFTER_ONE })
    }

    /// Whether the messages or the `working` states so far read as the pieces of an answer.
    pub fn is_speaking(&self) -> bool {
        let latest = &self.speech[self.speech.len().saturating_sub(16)..];
        // Past a few words, a note is no token, and is not worth copying to find that out.
        let is_small =
            |note: &Message| note.parts.iter().all(|part| part.as_text().is_none_or(|text| text.len() < 256));
        let is_pieces = || latest.iter().all(is_small) && spoken(latest).is_some_and(|speech| speech.is_pieces);
        self.artifact_count() == 0 && (is_pieces() || self.forgiven.contains(&Quirk::MessagePerPiece))
    }

    /// An artifact that stands for a question becomes the status message.
    pub(super) fn find_question(&self, status: &mut Status, artifacts: &IndexMap<String, Artifact>) -> Vec<Change> {
        if status.state != State::InputRequired {
            return Vec::new();
        }
        let text = |artifact: &Artifact| whole(artifact).text(usize::MAX);
        let is_fresh = |artifact: &&Artifact| match self.marks.get(&artifact.artifact_id) {
            Some(mark) if self.task.artifacts.get(&artifact.artifact_id).map(text) == Some(text(artifact)) => {
                mark.turn_start == self.turn_start
            }
            _ => true,
        };
        let fresh: Vec<&Artifact> = artifacts.values().filter(is_fresh).collect();
        let passages = runs::of_artifacts(fresh.iter().map(|artifact| whole(artifact)));
        let Some(question) = passages.last().filter(|last| last.has_words() && last.files().next().is_none()) else {
            return Vec::new();
        };
        let note = status.message.as_ref().map(Passage::of_message).filter(|note| !note.is_empty() || note.has_steps());
        if note.is_some() && question.name != Some(INTERRUPT) {
            return Vec::new();
        }
        let is_piece = |artifact: &&&Artifact| {
            let is_namesake = question.pieces > 1 && artifact.name.as_deref() == question.name;
            Some(artifact.artifact_id.as_str()) == question.artifact_id || is_namesake
        };
        let ids: Vec<String> = fresh.iter().filter(is_piece).map(|artifact| artifact.artifact_id.clone()).collect();
        let words = langgraph_question(&question.parts).filter(|_| question.name == Some(INTERRUPT) && note.is_none());
        let parts = match words {
            Some(words) => vec![words],
            None => super::artifacts::joined(note.iter().chain([question]).flat_map(|passage| passage.parts.clone())),
        };
        let message_id = question.artifact_id.unwrap_or_default().to_owned();
        status.message =
            Some(Message { parts, ..status.message.take().unwrap_or(Message { message_id, ..Message::default() }) });
        if ids.iter().all(|id| self.questions.contains(id) && self.marks[id].turn_start == self.turn_start) {
            return Vec::new();
        }
        vec![Change::Question(ids), Change::Forgiven(Quirk::QuestionInArtifact)]
    }

    /// Whether the turn ends with nothing but its `working` states and its history to take an answer from.
    pub(super) fn lacks_answer(&self, status: &Status, artifacts: &IndexMap<String, Artifact>) -> bool {
        let note = status.message.as_ref().map(Passage::of_message).filter(Passage::has_words);
        let is_silent = match status.state {
            State::Completed => note.is_none_or(|note| stock::kind(&note).is_some()),
            state => state.is_waiting() && note.is_none(),
        };
        let is_answer = |artifact| !self.is_question(artifact) && whole(artifact).has_words();
        is_silent && !artifacts.values().any(is_answer)
    }

    /// Takes this turn's messages out of a snapshot, if they are a better record than ours, which may have gaps.
    pub(super) fn retell(&self, snapshot: &mut Task) -> Option<Vec<Change>> {
        let start = after_last_request(&snapshot.history);
        let theirs = &snapshot.history[start..];
        if !self.is_in_step(snapshot.history[..start].last(), snapshot.status.state) || last_words(theirs).is_empty() {
            return None;
        }
        if self.has_more_than(theirs) {
            snapshot.history.truncate(start);
            return None;
        }
        let mut theirs = snapshot.history.split_off(start);
        theirs.pop_if(|last| snapshot.status.message.as_ref().is_some_and(|note| note.parts == last.parts));
        let heard = self.speech.last().map(fingerprint);
        let were_statuses = theirs.iter().any(|message| heard == Some(fingerprint(message)));
        let speech = if were_statuses { speech_for(&theirs, &snapshot.status) } else { None };
        let finding = speech.as_ref().map(|_| Change::Forgiven(Quirk::AnswerInProgress));
        let told = speech.map_or(theirs, |speech| vec![speech.message]);
        let text = |messages| last_words(messages).iter().map(|passage| passage.text(usize::MAX)).collect::<Vec<_>>();
        let is_known = self.task.status.state.is_waiting() && text(&told) == text(self.before_the_note());
        Some(if is_known { Vec::new() } else { [Change::Retold(told)].into_iter().chain(finding).collect() })
    }

    /// The `working` states as one message, where they are all the answer that there is.
    pub(super) fn keep_speech(&self, status: &Status) -> Vec<Change> {
        let speech = speech_for(&self.speech, status);
        let speech = speech.filter(|speech| speech.is_pieces || last_words(self.this_turn()).is_empty());
        let changes = speech.map(|speech| [Change::Message(speech.message), Change::Forgiven(Quirk::AnswerInProgress)]);
        changes.into_iter().flatten().collect()
    }

    /// Whether a history that ends its last turn after this request is telling of our latest one.
    fn is_in_step(&self, theirs: Option<&Message>, state: State) -> bool {
        let earlier = &self.task.history[..self.turn_start];
        match (earlier.last(), theirs) {
            (Some(ours), Some(theirs)) if ours.message_id == theirs.message_id => true,
            (Some(ours), Some(theirs)) if ours.parts == theirs.parts && state.is_finished() => true,
            _ => earlier.iter().filter(|message| message.role == Role::User).count() <= 1,
        }
    }

    /// Whether their history is only the end of what we have heard.
    fn has_more_than(&self, theirs: &[Message]) -> bool {
        let all =
            |messages: &[Message]| crate::parts_text(messages.iter().flat_map(|message| &message.parts), usize::MAX);
        let theirs = all(theirs);
        let ours = [all(&self.speech), all(self.this_turn())];
        ours.iter()
            .any(|ours| ours.len() > theirs.len() && ours.ends_with(&theirs) && !ours.contains(&theirs.repeat(2)))
    }
}

struct Speech {
    message: Message,
    is_pieces: bool,
}

/// Lines of progress are no answer beside a status message, not even a stock one.
fn speech_for(notes: &[Message], status: &Status) -> Option<Speech> {
    let has_note = status.message.as_ref().is_some_and(Message::has_content);
    spoken(notes).filter(|speech| speech.is_pieces || !has_note)
}

/// The last stretch of notes with words in it: its pieces as one text, or its lines one below the other.
fn spoken(notes: &[Message]) -> Option<Speech> {
    let stretches = runs::of_messages(notes.iter().map(Passage::of_message), Presumption::Either);
    let last_with = |content: fn(&Passage) -> bool| stretches.iter().rfind(|stretch| stretch.iter().any(content));
    let stretch = last_with(|note| note.has_words()).or_else(|| last_with(|note| !note.is_empty()))?;
    let last = stretch.last()?;
    let is_pieces = last.pieces > 1;
    let mut lines: Vec<String> = stretch.iter().map(|line| line.text(usize::MAX)).collect();
    lines.dedup();
    let parts = match is_pieces || stretch.len() == 1 {
        true => super::artifacts::joined(last.parts.iter().copied()),
        false => vec![crate::Part::text(lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n"))],
    };
    Some(Speech { message: Message { parts, ..notes.last()?.clone() }, is_pieces })
}

fn whole(artifact: &Artifact) -> Passage<'_> {
    Passage::of_artifact(artifact, &artifact.parts, false)
}

fn holds(message: &Message, passage: &Passage) -> bool {
    passage.parts.first().is_some_and(|first| message.parts.as_ptr_range().contains(&std::ptr::from_ref(*first)))
}
