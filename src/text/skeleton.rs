//! Text without anything that a unit's key may ignore, so that a quote survives a formatter.
//!
//! It knows no grammar, so it drops more than a key does. It must never drop less.

use super::Span;

/// The text without space, quote marks and their escapes, the case of string prefixes,
/// semicolons, commas, parentheses, braces, lone `|` and line continuations.
///
/// One space stays between two words, so that `f(a)` is not `fa`.
pub fn skeleton(text: &str) -> String {
    bones(text).map(|(_, c)| c).collect()
}

/// The characters of the skeleton, each with its offset in `text`.
pub(super) fn bones(text: &str) -> impl Iterator<Item = (usize, char)> + '_ {
    let mut end_of_word = None;
    text.char_indices().filter(|&(at, c)| !is_dropped(text, at, c)).flat_map(move |(at, c)| {
        let is_apart = is_word(c) && end_of_word.is_some_and(|end| end < at);
        end_of_word = is_word(c).then_some(at + 1);
        let c = if is_string_prefix(text, at, c) { c.to_ascii_lowercase() } else { c };
        is_apart.then_some((at, ' ')).into_iter().chain([(at, c)])
    })
}

/// ASCII only: scripts without spaces have no word edges to respect.
pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn is_dropped(text: &str, at: usize, c: char) -> bool {
    match c {
        '\'' | '"' | ';' | ',' | '(' | ')' | '{' | '}' => true,
        '|' => !text[..at].ends_with('|') && !text[at + 1..].starts_with('|'),
        '\\' => {
            let rest = text[at..].trim_start_matches('\\');
            rest.is_empty() || rest.starts_with(['\'', '"', '\n'])
        }
        _ => c.is_whitespace(),
    }
}

fn is_string_prefix(text: &str, at: usize, c: char) -> bool {
    let is_letter = |c: char| "bfruBFRU".contains(c);
    matches!(c, 'B' | 'F' | 'R' | 'U')
        && text[at..].trim_start_matches(is_letter).starts_with(['\'', '"'])
        && !text[..at].trim_end_matches(is_letter).ends_with(is_word)
}

/// Grows `core`, where the skeleton of `quote` matched, over the quote's outer punctuation and
/// the partners of any brackets that a formatter added.
pub(super) fn with_punctuation(text: &str, core: Span, quote: &str) -> Span {
    let first = bones(quote).next().map_or(0, |(at, _)| at);
    let last = bones(quote).last().map_or(0, |(at, c)| at + c.len_utf8());
    let mut span = core;
    for mark in quote[..first].chars().rev() {
        take_before(text, &mut span, mark);
    }
    for mark in quote[last..].chars() {
        take_after(text, &mut span, mark);
    }
    for (open, close) in [('(', ')'), ('{', '}')] {
        let depth = |part: &str| {
            part.matches(open).count().cast_signed() - part.matches(close).count().cast_signed()
        };
        let surplus = depth(&text[span.clone()]) - depth(quote);
        for _ in 0..surplus {
            take_after(text, &mut span, close);
        }
        for _ in surplus..0 {
            take_before(text, &mut span, open);
        }
    }
    span
}

fn take_before(text: &str, span: &mut Span, mark: char) {
    let before = text[..span.start].trim_end();
    if let Some(rest) = before.strip_suffix(|c| is_same_mark(c, mark)) {
        span.start = rest.len();
    }
}

fn take_after(text: &str, span: &mut Span, mark: char) {
    let mut after = text[span.end..].trim_start();
    if matches!(mark, ')' | '}') {
        after = after.trim_start_matches([',', ';']).trim_start();
    }
    if let Some(rest) = after.strip_prefix(|c| is_same_mark(c, mark)) {
        span.end = text.len() - rest.len();
    }
}

fn is_same_mark(a: char, b: char) -> bool {
    a == b || matches!((a, b), ('\'', '"') | ('"', '\''))
}
