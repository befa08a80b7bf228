//! Finding a secret however it is escaped.

use super::{DISTINCT, MASK};

/// JSON inside JSON inside JSON writes a quote with this many.
const MOST_BACKSLASHES: usize = 7;

/// What every spelling of the secret starts with, since no encoder escapes letters or digits.
pub(super) fn lead(secret: &str) -> &str {
    secret.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default()
}

/// The text with the secret masked, or nothing if it is not there.
pub(super) fn without(text: &str, secret: &str) -> Option<String> {
    let lead = lead(secret);
    let mut masked = String::new();
    let mut copied = 0;
    let mut from = 0;
    while let Some(start) = text[from..].find(lead).map(|at| from + at) {
        let (before, here) = text.split_at(start);
        let rest = here.strip_prefix(secret).or_else(|| secret.chars().try_fold(here, after_spelling));
        let stands_alone =
            |rest: &str| !before.ends_with(char::is_alphanumeric) && !rest.starts_with(char::is_alphanumeric);
        if let Some(rest) =
            rest.filter(|rest| rest.len() < here.len() && (secret.len() >= DISTINCT || stands_alone(rest)))
        {
            masked.extend([&text[copied..start], MASK]);
            copied = text.len() - rest.len();
            from = copied;
        } else if let Some(first) = here.chars().next() {
            from = start + first.len_utf8();
        } else {
            break;
        }
    }
    (copied > 0).then(|| masked + &text[copied..])
}

/// What follows `c`, if the text starts with it or with an escape of it.
fn after_spelling(text: &str, c: char) -> Option<&str> {
    if c.is_ascii_alphanumeric() {
        return text.strip_prefix(c);
    }
    let escaped = after_percent_escape(text, c).or_else(|| after_unicode_escape(text, c));
    let bare = after_backslashes(text);
    escaped.or_else(|| match c {
        '\\' => Some(bare),
        ' ' => bare.strip_prefix([' ', '+']),
        _ => bare.strip_prefix(c),
    })
}

fn after_backslashes(text: &str) -> &str {
    &text[text.bytes().take(MOST_BACKSLASHES).take_while(|byte| *byte == b'\\').count()..]
}

fn after_percent_escape(text: &str, c: char) -> Option<&str> {
    let mut buffer = [0; 4];
    let mut bytes = c.encode_utf8(&mut buffer).bytes();
    bytes.try_fold(text, |text, byte| after_hex(text.strip_prefix('%')?, 2, byte.into()))
}

fn after_unicode_escape(text: &str, c: char) -> Option<&str> {
    c.encode_utf16(&mut [0; 2]).iter().try_fold(text, |text, unit| {
        after_hex(after_backslashes(text.strip_prefix('\\')?).strip_prefix('u')?, 4, *unit)
    })
}

fn after_hex(text: &str, digits: usize, number: u16) -> Option<&str> {
    let (digits, rest) = text.split_at_checked(digits)?;
    (u16::from_str_radix(digits, 16) == Ok(number)).then_some(rest)
}
