//! One thing that was said or made, however many events brought it.

use std::borrow::Cow;
use std::collections::HashMap;

use super::file::File;
use super::seams::{self, Presumption};
use crate::text::clip;
use crate::{Artifact, Content, Json, Message, Part, Role};

#[derive(Clone, Debug)]
pub struct Passage<'a> {
    pub role: Role,
    /// The id of its first artifact, unless it is a message.
    pub artifact_id: Option<&'a str>,
    pub name: Option<&'a str>,
    /// The id of its first message, unless it is an artifact.
    pub(crate) message_id: &'a str,
    pub(crate) parts: Vec<&'a Part>,
    /// How many messages or artifacts it was made of.
    pub(crate) pieces: usize,
    /// Whether any of it came as an appended chunk.
    pub(crate) was_appended: bool,
}

/// What a reader sees of one part, or of several that belong together.
#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub is_step: bool,
    pub shape: Shape<'a>,
}

#[derive(Clone, Debug)]
pub enum Shape<'a> {
    Text(Vec<&'a str>),
    Data(&'a Json),
    File(File<'a>),
}

impl<'a> Passage<'a> {
    pub fn of_message(message: &'a Message) -> Self {
        let mut parts: Vec<&Part> = message.parts.iter().collect();
        if message.role == Role::Agent {
            drop_repeats(&mut parts);
        }
        Self {
            role: message.role,
            artifact_id: None,
            name: None,
            message_id: &message.message_id,
            parts,
            pieces: 1,
            was_appended: false,
        }
    }

    pub(crate) fn of_artifact(artifact: &'a Artifact, parts: &'a [Part], was_appended: bool) -> Self {
        Self {
            role: Role::Agent,
            artifact_id: Some(&artifact.artifact_id),
            name: artifact.name.as_deref(),
            message_id: "",
            parts: parts.iter().collect(),
            pieces: 1,
            was_appended,
        }
    }

    /// One passage of them all, under the labels of the first.
    pub(crate) fn joined(pieces: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut whole = pieces.into_iter().reduce(|mut whole, piece| {
            whole.parts.extend(piece.parts);
            whole.pieces += piece.pieces;
            whole
        })?;
        if whole.pieces > 1 {
            drop_repeats(&mut whole.parts);
        }
        Some(whole)
    }

    /// The parts that belong to an answer.
    fn content(&self) -> impl Iterator<Item = &'a Part> {
        self.parts.iter().copied().filter(|part| part.as_text() != Some("") && !part.is_step())
    }

    pub fn is_empty(&self) -> bool {
        self.content().next().is_none()
    }

    /// Whether it holds text or data.
    pub(crate) fn has_words(&self) -> bool {
        self.content().any(|part| !part.is_file())
    }

    /// Its text, if that is one part. A message of several was put together already.
    pub(crate) fn lone_text(&self) -> Option<&'a str> {
        let mut content = self.content();
        content.next()?.as_text().filter(|_| content.next().is_none())
    }

    pub(crate) fn has_steps(&self) -> bool {
        self.parts.iter().any(|part| part.is_step())
    }

    /// Its text, if that is all it holds, and so may be a piece of a longer one.
    pub(crate) fn only_text(&self) -> Option<Cow<'a, str>> {
        let texts: Vec<&str> = self.content().map(Part::as_text).collect::<Option<_>>()?;
        match texts[..] {
            [] => None,
            [text] => Some(text.into()),
            _ => Some(texts.concat().into()),
        }
    }

    /// Its text and data, to at most `limit` characters.
    pub fn text(&self, limit: usize) -> String {
        parts_text(self.parts.iter().copied(), limit)
    }

    /// Its text runs on, and the chunks of a file are one file.
    pub fn items(&self) -> Vec<Item<'a>> {
        let is_bare = |part: &&Part| part.filename.is_none() && part.media_type.is_none();
        let only_the_first_is_labelled =
            matches!(&self.parts[..], [first, rest @ ..] if !is_bare(first) && rest.iter().all(is_bare));
        let has_chunks = self.was_appended || only_the_first_is_labelled;
        let runs_on = self.role == Role::Agent && (self.pieces > 1 || self.was_appended || self.texts_are_pieces());
        let mut items: Vec<Item> = Vec::new();
        // Chunks of several files may come in turn, so each name leads to its latest file.
        let mut places: HashMap<&str, usize> = HashMap::new();
        for part in self.parts.iter().copied() {
            let is_step = part.is_step();
            let name = part.filename.as_deref().filter(|_| part.is_file());
            let place = name.and_then(|name| places.get(name).copied()).or(items.len().checked_sub(1));
            let earlier = place.map(|place| &mut items[place]).filter(|item| item.is_step == is_step);
            let shape = match (&part.content, earlier.map(|item| &mut item.shape)) {
                (Content::Text(more), Some(Shape::Text(pieces))) if runs_on => {
                    pieces.push(more);
                    continue;
                }
                (Content::Raw(more), Some(Shape::File(file)))
                    if self.artifact_id.is_some() && file.is_continued_by(part, has_chunks) =>
                {
                    file.push(more);
                    continue;
                }
                (Content::Text(text), _) => Shape::Text(vec![text]),
                (Content::Data(data), _) => Shape::Data(data),
                (Content::Raw(encoded), _) => Shape::File(File::inline(part, encoded)),
                (Content::Url(url), _) => Shape::File(File::at(part, url)),
            };
            places.extend(name.map(|name| (name, items.len())));
            items.push(Item { is_step, shape });
        }
        items
    }

    fn texts_are_pieces(&self) -> bool {
        seams::run_on(&Vec::from_iter(self.content().filter_map(Part::as_text)), Presumption::Namesakes)
    }

    pub fn files(&self) -> impl Iterator<Item = File<'a>> + use<'a> {
        self.items().into_iter().filter_map(|item| match item.shape {
            Shape::File(file) if !item.is_step => Some(file),
            _ => None,
        })
    }
}

/// Where the last text holds all those before it, they go.
fn drop_repeats(parts: &mut Vec<&Part>) {
    let words = |part: &Part| part.as_text().is_some_and(|text| !text.is_empty()) && !part.is_step();
    let texts: Vec<&str> = parts.iter().filter(|part| words(part)).filter_map(|part| part.as_text()).collect();
    if seams::last_is_whole(&texts) {
        let mut left = texts.len();
        parts.retain(|part| {
            left -= usize::from(words(part));
            !words(part) || left == 0
        });
    }
}

/// The text and data of some parts, to at most `limit` characters. Text runs on; data stands on its own line.
pub fn parts_text<'a>(parts: impl IntoIterator<Item = &'a Part>, limit: usize) -> String {
    let mut text = String::new();
    let mut after_data = false;
    let mut room = limit;
    for part in parts.into_iter().filter(|part| !part.is_step()) {
        let (piece, is_data) = match &part.content {
            Content::Text(piece) => (piece.as_str(), false),
            Content::Data(data) => (data.get(), true),
            Content::Raw(_) | Content::Url(_) => continue,
        };
        if (is_data || after_data) && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let piece = clip(piece, limit);
        text.push_str(piece);
        after_data = is_data;
        room = room.saturating_sub(piece.chars().count());
        if room == 0 {
            break;
        }
    }
    text.truncate(clip(&text, limit).len());
    text
}
