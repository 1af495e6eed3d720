//! Shortens a very long line without hiding its code or what changed in it.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{Span, diff};

/// A line of up to this many bytes is shown whole.
pub const MAX_LINE_BYTES: usize = 1000;
/// Kept on each side of a difference, and at each end of a literal.
const MARGIN: usize = 120;
/// Leaving out fewer bytes than this saves too little to be worth the note.
const LEAST_GAP: usize = 200;

/// A quoted literal, or a run of data such as base64 or a list of numbers.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[0-9][0-9a-fA-Fx., -]*|[A-Za-z0-9+/=_-]+"#)
        .expect("a fixed pattern")
});

/// A line that did not change. Like all here, it must have been masked: half a secret is not recognised.
pub fn unchanged(line: &str) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    without(line, Some(MAX_LINE_BYTES / 2..line.len() - MARGIN))
}

/// A line that was added or removed, beside the lines that stand for it on the other side.
///
/// With one that is much like it, what the two share is left out. Otherwise only the middle of
/// data is, and all of the code is shown.
pub fn changed(line: &str, others: &[String]) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let spans = others.iter().map(|other| (diff::changed_spans(line, other).0, other));
    let closest = spans.min_by_key(|(span, _)| span.len());
    let gaps = match closest {
        Some((_, other)) if other.len() > MAX_LINE_BYTES / 2 => shared(line, other),
        _ => Vec::new(),
    };
    let is_alike = gaps.iter().map(Span::len).sum::<usize>() > line.len() / 4;
    let gaps = if is_alike { gaps } else { data(line) };
    without(line, gaps.into_iter().map(|gap| gap.start + MARGIN..gap.end.saturating_sub(MARGIN)))
}

/// The parts of `line` that `other` has too, in the same order.
fn shared(line: &str, other: &str) -> Vec<Span> {
    // Diffing one character to a line finds several changes in one literal.
    let listing = |text: &str| text.chars().flat_map(|c| [c, '\n']).collect::<String>();
    let (own, others) = diff::changed_spans(line, other);
    let middle = &line[own.clone()];
    let offsets: Vec<usize> =
        middle.char_indices().map(|(at, _)| own.start + at).chain([own.end]).collect();
    let (mut parts, mut from) = (Vec::new(), 0);
    for hunk in diff::hunks(&listing(&other[others]), &listing(middle)) {
        parts.push(from..offsets[hunk.new.start]);
        from = offsets[hunk.new.end];
    }
    parts.push(from..line.len());
    parts.retain(|part| part.len() >= 2 * MARGIN + LEAST_GAP);
    parts
}

/// Long literals that hold no words. A long query or template is code, and stays.
fn data(line: &str) -> Vec<Span> {
    let is_data = |text: &str| {
        let words =
            text.split(' ').filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
        text.len() > MAX_LINE_BYTES && words.count() < 3 && !text.contains(['{', '(', '$'])
    };
    LITERAL
        .find_iter(line)
        .filter(|found| is_data(found.as_str()))
        .map(|found| found.range())
        .collect()
}

fn without(line: &str, gaps: impl IntoIterator<Item = Span>) -> String {
    let (mut shown, mut done) = (String::new(), 0);
    for gap in gaps {
        let gap = line.ceil_char_boundary(gap.start)..line.floor_char_boundary(gap.end);
        if gap.len() >= LEAST_GAP {
            shown += &format!("{}…[{} bytes left out]…", &line[done..gap.start], gap.len());
            done = gap.end;
        }
    }
    shown + &line[done..]
}
