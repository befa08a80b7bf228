//! Masking a body. In JSON only the inside of string values changes, and never one that the protocol goes by.

use std::borrow::Cow;

use bytes::Bytes;
use oacp_protocol::Json;
use oacp_protocol::json::Value;

use super::{Mask, spelling};

/// The members that hold ids, the protocol's own words, and files, in lower case and without underscores.
const KEPT: &[&str] = &[
    "id",
    "taskid",
    "contextid",
    "sessionid",
    "messageid",
    "artifactid",
    "referencetaskids",
    "jsonrpc",
    "kind",
    "type",
    "role",
    "state",
    "timestamp",
    "mediatype",
    "mimetype",
    "raw",
    "bytes",
    "filewithbytes",
];

/// Whose words a part of a body is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Region {
    Protocol,
    /// Data and metadata, in which a member's name means nothing to us.
    Payload,
    Error,
}

impl Mask {
    /// Masks an A2A answer, or one event of it. Outside an error in it, only the secrets of `content` are masked.
    pub(crate) fn answer(&self, body: &Bytes, content: &Self) -> Bytes {
        self.body(body, content, Region::Protocol)
    }

    /// Masks the body of a refusal.
    pub(crate) fn refusal(&self, body: &Bytes) -> Bytes {
        self.body(body, self, Region::Error)
    }

    fn body(&self, body: &Bytes, content: &Self, outermost: Region) -> Bytes {
        if self.0.is_empty() {
            return body.clone();
        }
        let text = String::from_utf8_lossy(body);
        if !self.secrets().any(|secret| text.contains(spelling::lead(secret))) {
            return body.clone();
        }
        match Value::parse(body) {
            Ok(_) => self.json(&text, content, outermost).into(),
            Err(_) => match self.text(&text) {
                Cow::Owned(masked) => masked.into(),
                Cow::Borrowed(_) => body.clone(),
            },
        }
    }

    /// One pass over valid JSON, so that no depth of nesting costs stack or time.
    fn json(&self, mut rest: &str, content: &Self, outermost: Region) -> String {
        let mut masked = String::with_capacity(rest.len());
        let mut open: Vec<Region> = Vec::new();
        let mut member = String::new();
        while let Some(at) = rest.find(['"', '{', '}']) {
            masked.push_str(&rest[..at]);
            let token;
            (token, rest) = rest[at..].split_at(token_length(&rest[at..]));
            let region = match (open.last().copied().unwrap_or(outermost), member.as_str()) {
                (Region::Protocol, "error") => Region::Error,
                (Region::Protocol, "data" | "metadata") => Region::Payload,
                (region, _) => region,
            };
            let mut replacement = None;
            match token {
                "{" => open.push(region),
                "}" => member = closed_member(open.pop()).to_owned(),
                _ if rest.trim_start().starts_with(':') => member = token.replace(['"', '_'], "").to_ascii_lowercase(),
                _ if region == Region::Protocol && KEPT.contains(&member.as_str()) => {}
                _ if region == Region::Error => replacement = self.string(token),
                _ => replacement = content.string(token),
            }
            masked.push_str(replacement.as_ref().map_or(token, Json::get));
        }
        masked + rest
    }

    /// A JSON string without the secrets, if it held any.
    fn string(&self, token: &str) -> Option<Json> {
        let text = Value::parse(token.as_bytes()).ok()?.string()?;
        if let Cow::Owned(masked) = self.text(&text) { Some(Json::of(&masked)) } else { None }
    }
}

/// After an object, the next item of the same list is in the same region.
fn closed_member(region: Option<Region>) -> &'static str {
    match region {
        Some(Region::Error) => "error",
        Some(Region::Payload) => "data",
        _ => "",
    }
}

/// The length of the brace or the string that the text starts with.
fn token_length(text: &str) -> usize {
    let Some(inside) = text.strip_prefix('"') else { return 1 };
    let mut is_escaped = false;
    let end = inside.bytes().position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    });
    end.map_or(text.len(), |end| end + 2)
}
