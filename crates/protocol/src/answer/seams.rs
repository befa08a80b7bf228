//! Telling the pieces of one text from whole lines, by how they meet.

use crate::text::clip;

/// Few tokens are longer than this, and few lines are as short.
const TOKEN_CHARS: usize = 5;
/// So many pieces that meet inside words are no accident.
const MANY: usize = 4;

/// How one text meets the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seam {
    /// At white space, or before punctuation: the second was written to follow the first.
    Open,
    /// A phrase ends and another begins, with nothing between them.
    Break,
    /// Two texts that start alike, as the lines of a log do.
    Alike,
    /// Perhaps inside a word.
    Tight,
}

impl Seam {
    pub fn between(left: &str, right: &str) -> Self {
        let follows = |c: char| c.is_whitespace() || ",.;:!?)".contains(c);
        if left.ends_with(char::is_whitespace) || right.starts_with(follows) {
            return Self::Open;
        }
        let goes_on = right.starts_with(|c: char| c.is_lowercase() || c.is_ascii_digit());
        if (is_sentence(left) && !goes_on) || (is_phrase(left) && is_capitalized(right)) {
            return Self::Break;
        }
        let starts_alike =
            start(left).is_some_and(|kind| Some(kind) == start(right)) || clip(left, 2) == clip(right, 2);
        let are_lines = !is_short(left) && (starts_alike || trails_off(left));
        let are_shares = left.ends_with('%') && right.ends_with('%');
        // Chinese and Japanese put no space between sentences.
        let ends_sentence = left.ends_with(['。', '！', '？']);
        match are_lines || are_shares {
            true => Self::Alike,
            false if ends_sentence => Self::Open,
            false => Self::Tight,
        }
    }
}

/// What the way in which texts came says of them, before their seams are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presumption {
    /// They share a name or an id.
    Namesakes,
    /// They are the notes of `working` states, which agents use for both.
    Either,
    /// They are messages of their own.
    Wholes,
    /// They are artifacts with no name.
    Strangers,
}

/// Whether these are the pieces of one text.
pub(crate) fn run_on(texts: &[&str], presumption: Presumption) -> bool {
    if last_is_whole(texts) {
        return true;
    }
    let seams: Vec<Seam> = texts.windows(2).map(|pair| Seam::between(pair[0], pair[1])).collect();
    let mostly = |kind| seams.iter().filter(|seam| **seam == kind).count() * 2 > seams.len();
    let has = |kind| seams.contains(&kind);
    let before_last = &texts[..texts.len().saturating_sub(1)];
    let are_tokens = mostly(Seam::Tight) && texts.len() >= MANY;
    let are_slices = || has(Seam::Tight) && have_one_length(before_last);
    let cut_words = || mostly(Seam::Tight) && texts[1..].iter().all(|text| text.starts_with(continues_a_word));
    let are_plainly_pieces = has(Seam::Open) || are_tokens || are_slices();
    match presumption {
        _ if mostly(Seam::Break) => false,
        Presumption::Either => has(Seam::Open) || has(Seam::Tight),
        Presumption::Namesakes => are_plainly_pieces || cut_words(),
        Presumption::Wholes => are_plainly_pieces || (cut_words() && before_last.iter().all(|text| is_short(text))),
        Presumption::Strangers => mostly(Seam::Open) && !texts.iter().all(|text| text.ends_with('\n')),
    }
}

/// Whether the last text says all that the others do: it repeats them, or each was the text so far.
pub(crate) fn last_is_whole<'a>(texts: &[&'a str]) -> bool {
    let [before @ .., last] = texts else { return false };
    let [first, _, ..] = before else { return false };
    // The whole may have lost the white space at its end.
    let strip = |rest: &'a str, text: &&str| rest.strip_prefix(text).or((rest == text.trim_end()).then_some(""));
    let repeats = before.iter().try_fold(*last, strip).is_some_and(|rest| rest.trim().is_empty());
    let grows = last.len() > first.len() && texts.windows(2).all(|pair| pair[1].starts_with(pair[0]));
    // A rule of dashes is made of pieces that start with each other.
    let is_varied = || last.chars().any(|c| !last.starts_with(c));
    (repeats || grows) && is_varied()
}

/// How many of the first texts are lines of progress that came before the pieces.
pub(crate) fn leading_lines(texts: &[&str]) -> usize {
    let is_line = |(place, pair): &(usize, &[&str])| {
        let tokens_follow = texts.len() - place > 2 && !is_phrase(pair[1]) && is_capitalized(pair[1]);
        (is_sentence(pair[0]) && pair[1].starts_with(char::is_uppercase))
            || (is_phrase(pair[0]) && tokens_follow && !pair[0].ends_with(char::is_whitespace))
    };
    texts.windows(2).enumerate().take_while(is_line).count()
}

/// Whether tokens go on across a thought or a tool step. A whole remark before one is no part of the answer.
pub(crate) fn bridges_a_step(left: &str, right: &str) -> bool {
    Seam::between(left, right) == Seam::Open && !is_phrase(left.trim_end())
}

/// Whether it trails off, as a word of progress does.
pub(crate) fn trails_off(text: &str) -> bool {
    text.ends_with("...") || text.ends_with('…')
}

fn is_sentence(text: &str) -> bool {
    (trails_off(text) && !is_short(text)) || (is_phrase(text) && text.ends_with(['.', '!', '?']))
}

fn is_phrase(text: &str) -> bool {
    clip(text.trim_start(), 200).contains(' ')
}

pub(crate) fn is_short(text: &str) -> bool {
    clip(text, TOKEN_CHARS).len() == text.len()
}

/// Whether they look cut by a counter, and not by a model.
fn have_one_length(texts: &[&str]) -> bool {
    let length = |text: &str| clip(text, 1 << 16).chars().count();
    texts.len() > 1 && !is_short(texts[0]) && texts.iter().all(|text| length(text) == length(texts[0]))
}

fn continues_a_word(letter: char) -> bool {
    letter.is_alphabetic() && !letter.is_uppercase()
}

fn is_capitalized(text: &str) -> bool {
    let mut letters = text.chars();
    letters.next().is_some_and(char::is_uppercase) && letters.next().is_some_and(char::is_lowercase)
}

#[derive(PartialEq, Eq)]
enum Start {
    Upper,
    Lower,
    Digit,
    Symbol,
}

/// Nothing for a script without case, where a line starts like any other piece.
fn start(text: &str) -> Option<Start> {
    match text.chars().next()? {
        c if c.is_uppercase() => Some(Start::Upper),
        c if c.is_lowercase() => Some(Start::Lower),
        c if c.is_ascii_digit() => Some(Start::Digit),
        c if c.is_alphabetic() => None,
        _ => Some(Start::Symbol),
    }
}
