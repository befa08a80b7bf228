//! All that the command line prints. Whoever wrote the text, its control characters never reach a terminal.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use comfy_table::{ContentArrangement, Table, presets};
use indicatif::ProgressBar;
use oacp_protocol::Timestamp;
use oacp_protocol::text::excerpt;

use super::{Exit, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

#[derive(Clone, Debug, clap::Args)]
pub struct FormatFlag {
    /// Tables for people, or JSON for programs
    #[arg(short, long, global = true, default_value = "table", ignore_case = true, value_name = "FORMAT")]
    pub output: Format,
}

/// Control characters, and those that reorder what is around them.
fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn harmless(text: &str) -> Cow<'_, str> {
    if text.contains(is_unsafe) { text.replace('\r', "").replace(is_unsafe, "\u{fffd}").into() } else { text.into() }
}

fn write(text: &str) -> Result {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        // The reader has seen enough, as `head` does.
        io::ErrorKind::BrokenPipe => Exit::Done.because(""),
        _ => format!("cannot write the output: {error}").into(),
    })
}

/// A piece of an answer that is still coming.
pub fn piece(text: &str) -> Result {
    write(&harmless(text))
}

/// An answer, ended by a line break. A pipe gets it untouched.
pub fn answer(text: &str) -> Result {
    if io::stdout().is_terminal() { piece(text) } else { write(text) }?;
    if text.is_empty() || text.ends_with('\n') { Ok(()) } else { write("\n") }
}

/// Lines for people, which may go on to a terminal through a pager.
pub fn lines(text: &str) -> Result {
    piece(&format!("{text}\n"))
}

/// JSON may hold some control characters bare. Escaped, they mean the same.
pub fn json(text: &str) -> Result {
    let mut escaped = String::with_capacity(text.len() + 1);
    for c in text.chars().filter(|c| *c != '\r') {
        if is_unsafe(c) { escaped.push_str(&format!("\\u{:04x}", u32::from(c))) } else { escaped.push(c) }
    }
    write(&(escaped + "\n"))
}

pub fn note(text: &str) {
    drop(writeln!(io::stderr(), "{}", harmless(text)));
}

/// A table, or where it has no rows, a note that says what to do.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>, if_empty: &str) -> Result {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| harmless(&excerpt(&cell, 2000)).into_owned())));
    if table.is_empty() {
        note(if_empty);
        return Ok(());
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    // The first column and addresses are what the next command takes, so they are never wrapped.
    for (column, title) in table.column_iter_mut().zip(header) {
        if column.index == 0 || matches!(title, "URL" | "ENDPOINT") {
            column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
        }
    }
    lines(&table.trim_fmt())
}

/// Labelled facts, less those that have no value.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Result {
    let line = |(label, value): (&str, Option<String>)| {
        Some(format!("{label:<13}{}", excerpt(&value.filter(|value| !value.is_empty())?, 2000)))
    };
    lines(&facts.into_iter().filter_map(line).collect::<Vec<_>>().join("\n"))
}

pub fn ago(time: &str) -> String {
    match time.parse().map(|time| Timestamp::now().since(time).as_secs()) {
        Ok(seconds @ ..60) => format!("{seconds}s ago"),
        Ok(seconds @ ..3600) => format!("{}m ago", seconds / 60),
        Ok(seconds @ ..172_800) => format!("{}h ago", seconds / 3600),
        Ok(seconds) => format!("{}d ago", seconds / 86_400),
        Err(_) => time.to_owned(),
    }
}

/// Shows on a terminal that work goes on, until it is dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn new(text: &str) -> Self {
        let spinner = Self(ProgressBar::new_spinner());
        spinner.say(text);
        if !spinner.0.is_hidden() {
            spinner.0.enable_steady_tick(Duration::from_millis(100));
        }
        spinner
    }

    pub fn say(&self, text: &str) {
        self.0.set_message(harmless(&excerpt(text, 70)).into_owned());
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Such as "1 task" or "2 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
