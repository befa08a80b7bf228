//! Status messages that only say again that the task has ended.

use super::Passage;

const LONGEST: usize = 80;
const ENDINGS: [&str; 9] =
    ["complete", "completed", "done", "executed", "finished", "processed", "succeeded", "success", "successful"];
const FILLERS: [&str; 16] = [
    "agent",
    "all",
    "been",
    "execution",
    "has",
    "is",
    "job",
    "processing",
    "request",
    "run",
    "successfully",
    "task",
    "the",
    "was",
    "work",
    "your",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Such as "Done", which an agent may well mean as its answer.
    Word,
    /// Such as "Task completed successfully".
    Phrase,
}

pub(crate) fn kind(note: &Passage) -> Option<Kind> {
    let text = note.only_text().filter(|text| text.len() <= LONGEST)?.to_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let says_nothing_else = words.iter().all(|word| ENDINGS.contains(word) || FILLERS.contains(word));
    let is_stock = says_nothing_else && words.iter().any(|word| ENDINGS.contains(word));
    is_stock.then_some(if words.len() == 1 { Kind::Word } else { Kind::Phrase })
}
