//! Cutting and comparing other people's text.

/// The first `chars` characters.
pub fn clip(text: &str, chars: usize) -> &str {
    if text.len() <= chars {
        return text;
    }
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// One line of at most `chars` characters, ending in an ellipsis where it was cut.
pub fn excerpt(text: &str, chars: usize) -> String {
    let words: Vec<&str> = clip(text.trim_start(), chars * 8).split(is_gap).filter(|word| !word.is_empty()).collect();
    let line = words.join(" ");
    if line.chars().count() <= chars { line } else { format!("{}…", clip(&line, chars.saturating_sub(1))) }
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

/// The form in which searches compare text. The trip through upper case makes `ß` meet `ss`, and `ς` meet `σ`.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
            'İ' => folded.push('i'),
            _ => folded.extend(c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)),
        }
    }
    folded
}
