//! A file in an answer, whether it came whole, in chunks, in a `data:` URL or as a link.

use std::borrow::Cow;

use data_url::DataUrl;

use crate::Part;
use crate::model::from_base64;

/// How PNG, JPEG, GIF, PDF and ZIP files start, in base64.
const SIGNATURES: [&str; 5] = ["iVBORw0K", "/9j/", "R0lGOD", "JVBERi0", "UEsDB"];

#[derive(Clone, Debug)]
pub struct File<'a> {
    pub name: Option<&'a str>,
    pub media_type: Option<Cow<'a, str>>,
    source: Source<'a>,
}

#[derive(Clone, Debug)]
enum Source<'a> {
    Base64(Vec<&'a str>),
    Bytes(Vec<u8>),
    Link(&'a str),
}

impl<'a> File<'a> {
    fn new(part: &'a Part, source: Source<'a>) -> Self {
        Self { name: part.filename.as_deref(), media_type: part.media_type.as_deref().map(Cow::from), source }
    }

    pub(super) fn inline(part: &'a Part, encoded: &'a str) -> Self {
        Self::new(part, Source::Base64(vec![encoded]))
    }

    pub(super) fn at(part: &'a Part, url: &'a str) -> Self {
        let Ok(data) = DataUrl::process(url) else { return Self::new(part, Source::Link(url)) };
        let Ok((bytes, _)) = data.decode_to_vec() else { return Self::new(part, Source::Link(url)) };
        let mut file = Self::new(part, Source::Bytes(bytes));
        let kind = data.mime_type();
        file.media_type.get_or_insert_with(|| format!("{}/{}", kind.type_, kind.subtype).into());
        file
    }

    /// Whether the next part of the same artifact is a chunk of this file, and no file of its own.
    /// A part with no name is one only in an artifact that is known to have chunks.
    pub(super) fn is_continued_by(&self, next: &Part, has_chunks: bool) -> bool {
        let (Source::Base64(_), crate::Content::Raw(encoded)) = (&self.source, &next.content) else { return false };
        let is_other_type = next.media_type.as_deref().is_some_and(|kind| Some(kind) != self.media_type.as_deref());
        if is_other_type || SIGNATURES.iter().any(|start| encoded.starts_with(start)) {
            return false;
        }
        match next.filename.as_deref() {
            Some(name) => self.name == Some(name),
            None => has_chunks,
        }
    }

    pub(super) fn push(&mut self, encoded: &'a str) {
        if let Source::Base64(chunks) = &mut self.source {
            chunks.push(encoded);
        }
    }

    /// Where it is, unless it came with its bytes.
    pub fn url(&self) -> Option<&'a str> {
        if let Source::Link(url) = self.source { Some(url) } else { None }
    }

    pub(crate) fn is_in_chunks(&self) -> bool {
        matches!(&self.source, Source::Base64(chunks) if chunks.len() > 1)
    }

    pub(crate) fn was_data_url(&self) -> bool {
        matches!(self.source, Source::Bytes(_))
    }

    pub fn size(&self) -> usize {
        match &self.source {
            Source::Base64(chunks) => blocks(chunks).map(decoded_size).sum(),
            Source::Bytes(bytes) => bytes.len(),
            Source::Link(_) => 0,
        }
    }

    /// Nothing for a link, or for text that is not base64.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match &self.source {
            Source::Base64(chunks) => blocks(chunks).try_fold(Vec::new(), |mut bytes, block| {
                bytes.append(&mut from_base64(block)?);
                Some(bytes)
            }),
            Source::Bytes(bytes) => Some(bytes.clone()),
            Source::Link(_) => None,
        }
    }

    /// Its first twelve bytes, which are enough to tell its format.
    pub fn head(&self) -> Vec<u8> {
        match &self.source {
            Source::Base64(chunks) => from_base64(&[crate::text::clip(chunks[0], 16)]).unwrap_or_default(),
            Source::Bytes(bytes) => bytes.iter().take(12).copied().collect(),
            Source::Link(_) => Vec::new(),
        }
    }
}

/// Some agents encode each chunk, and some cut the encoded file. Padding ends a text that decodes by itself.
fn blocks<'a>(chunks: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    chunks.chunk_by(|chunk, next| !chunk.trim_end().ends_with('=') || next.starts_with('='))
}

fn decoded_size(block: &[&str]) -> usize {
    block.iter().map(|chunk| chunk.trim_end_matches('=').len()).sum::<usize>() * 3 / 4
}
