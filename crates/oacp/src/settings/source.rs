//! The text of the configuration file, and errors that point into it. They never quote a value: it may be a secret.

use std::ops::Range;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::file::File;

/// Something wrong with the value at a dotted key.
pub(super) struct Problem {
    key: String,
    why: String,
}

pub(super) fn problem(key: impl Into<String>, why: impl ToString) -> Problem {
    Problem { key: key.into(), why: why.to_string() }
}

/// A name that is not among `known`.
pub(super) fn unknown<'a>(key: String, what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Problem {
    let hint = nearest(name, known).map(|name| format!("; did you mean {name}?")).unwrap_or_default();
    problem(key, format!("there is no {what} named {name:?}{hint}"))
}

pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = oacp_protocol::text::clip(name, 100).to_lowercase();
    known.min_by_key(|known| strsim::damerau_levenshtein(&name, known))
}

pub(super) struct ConfigText<'a> {
    path: &'a Path,
    pub text: String,
}

impl<'a> ConfigText<'a> {
    pub fn new(path: &'a Path, text: &str) -> Self {
        Self { path, text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") }
    }

    pub fn parse(&self) -> Result<File, String> {
        toml::from_str(&self.text).map_err(|error| {
            let at = error.span().map(|span| span.start);
            let covers = |(_, span): &(String, Range<usize>)| at.is_some_and(|at| span.contains(&at));
            let key = self.keys().into_iter().filter(covers).min_by_key(|(_, span)| span.len());
            let line = at.and_then(|at| self.text.lines().nth(self.line_of(at) - 1)).unwrap_or_default();
            let why = reworded(error.message()) + oacp_gateway::unseen_cause(line);
            self.located(at, key.as_ref().map(|(key, _)| key.as_str()), &why)
        })
    }

    /// Points at the problem's key, or where that is absent, at the table that lacks it.
    pub fn explain(&self, Problem { key, why }: Problem) -> String {
        let holds = |(outer, _): &(String, _)| {
            key.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let nearest = self.keys().into_iter().filter(holds).max_by_key(|(outer, _)| outer.len());
        self.located(nearest.map(|(_, span)| span.start), Some(&key), &why)
    }

    fn line_of(&self, at: usize) -> usize {
        self.text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1
    }

    fn located(&self, at: Option<usize>, key: Option<&str>, why: &str) -> String {
        let line = at.map(|at| format!(", line {}", self.line_of(at)));
        let key = key.map(|key| format!("{key}: "));
        format!("{}{}: {}{why}", self.path.display(), line.unwrap_or_default(), key.unwrap_or_default())
    }

    /// Every dotted key, with the stretch of text that it and its value take.
    fn keys(&self) -> Vec<(String, Range<usize>)> {
        let mut keys = Vec::new();
        if let Ok(table) = DeTable::parse(&self.text) {
            collect_table("", table.get_ref(), &mut keys);
        }
        keys
    }
}

fn collect_table(prefix: &str, table: &DeTable, keys: &mut Vec<(String, Range<usize>)>) {
    for (name, value) in table {
        let span = name.span().start.min(value.span().start)..name.span().end.max(value.span().end);
        collect(format!("{prefix}{}", name.get_ref()), span, value, keys);
    }
}

fn collect(key: String, span: Range<usize>, value: &Spanned<DeValue>, keys: &mut Vec<(String, Range<usize>)>) {
    match value.get_ref() {
        DeValue::Table(table) => collect_table(&format!("{key}."), table, keys),
        DeValue::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| collect(format!("{key}[{index}]"), item.span(), item, keys));
        }
        _ => {}
    }
    keys.push((key, span));
}

/// Serde's message in the file's own terms.
fn reworded(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field") {
        let name = quoted.next().unwrap_or_default();
        return nearest(name, quoted)
            .map_or("unknown key".into(), |known| format!("unknown key; did you mean {known}?"));
    }
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid ")) {
        Some((_, expected)) if expected.starts_with("struct") => "expected a table".into(),
        Some((_, expected)) if expected.starts_with("a nonzero") => "expected a whole number above zero".into(),
        Some((_, "u16")) => "expected a whole number up to 65535".into(),
        Some((_, "u32" | "usize")) => "expected a whole number".into(),
        Some((_, expected)) => format!("expected {}", expected.replace("sequence", "list").replace("a map", "a table")),
        None => message.split_once(": \"").map_or(message, |(cause, _)| cause).replace('\n', "; "),
    }
}
