//! Finding quoted text again after it has moved or been reformatted.

use serde::{Deserialize, Serialize};

use super::{Digest, Source, Span};

/// Where `quote` stands in `source[within]`, whatever its spacing and trailing commas.
///
/// A match never starts or ends inside a word, so `count` is not found in `counter`.
pub fn find(source: &Source, within: Span, quote: &str) -> Vec<Span> {
    let Some(text) = source.as_str().get(within.clone()) else { return Vec::new() };
    let needle: String = significant(quote).map(|(_, c)| c).collect();
    if needle.is_empty() {
        return Vec::new();
    }
    // A quote that ends with a comma must also match where that comma counts as trailing.
    let bare = needle.strip_suffix(',').filter(|bare| !bare.is_empty());
    // Every finding's evidence and fix is looked for in the whole file.
    let of_part = (text.len() < source.as_str().len()).then(|| Squeezed::of(text));
    let Squeezed { text: haystack, offsets } =
        of_part.as_ref().unwrap_or_else(|| source.squeezed());
    haystack
        .match_indices(bare.unwrap_or(&needle))
        .filter_map(|(at, found)| {
            let (start, mut end) =
                (offsets[at] as usize, offsets[at + found.len() - 1] as usize + 1);
            if bare.is_some() {
                end = text.len() - text[end..].trim_start().strip_prefix(',')?.len();
            }
            Some(within.start + start..within.start + end)
        })
        .filter(|span| !splits_word(source.as_str(), span.start))
        .filter(|span| !splits_word(source.as_str(), span.end))
        .collect()
}

/// A text as [`squeeze`] gives it, and where each of its bytes came from.
pub(super) struct Squeezed {
    text: String,
    offsets: Vec<u32>,
}

impl Squeezed {
    pub(super) fn of(text: &str) -> Self {
        let mut squeezed = Self { text: String::new(), offsets: Vec::new() };
        for (at, c) in significant(text) {
            squeezed.text.push(c);
            squeezed.offsets.extend(at as u32..(at + c.len_utf8()) as u32);
        }
        squeezed
    }
}

/// The text without what a formatter may add or drop. Equal results mean the same quote.
pub fn squeeze(text: &str) -> String {
    significant(text).map(|(_, c)| c).collect()
}

fn significant(text: &str) -> impl Iterator<Item = (usize, char)> + '_ {
    text.char_indices().filter(move |&(at, c)| {
        let trailing = || text[at + 1..].trim_start().starts_with([')', ']', '}']);
        !(c.is_whitespace() || c == ',' && trailing())
    })
}

fn splits_word(text: &str, at: usize) -> bool {
    // ASCII only: scripts without spaces have no word edges to respect.
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text[..at].ends_with(word) && text[at..].starts_with(word)
}

/// Tells a quote from its equals in the same unit. Holds hashes and no text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    nth: usize,
    of: usize,
    /// The quote's own lines, and the nearest lines with text above and below.
    around: [u32; 3],
}

impl Place {
    /// The place of `span` among the equal quotes in `within`.
    pub fn of(source: &Source, within: Span, span: &Span) -> Self {
        let equals = find(source, within, &source.as_str()[span.clone()]);
        let nth = equals.iter().position(|equal| equal.end > span.start).unwrap_or(0);
        Self { nth, of: equals.len().max(1), around: around(source, span) }
    }

    /// Which of `candidates` is the quote. `None` when that would be a guess.
    pub fn pick(&self, source: &Source, candidates: &[Span]) -> Option<Span> {
        let likeness = |span: &Span| {
            around(source, span).iter().zip(self.around).filter(|(a, b)| **a == *b).count()
        };
        let scores: Vec<usize> = candidates.iter().map(likeness).collect();
        let best = *scores.iter().max()?;
        if candidates.len() == self.of && scores.get(self.nth) == Some(&best) {
            return Some(candidates[self.nth].clone());
        }
        // With fewer equals than before, the missing one may be ours: only a full match will do.
        let needed = if candidates.len() < self.of { 3 } else { 2 };
        let mut leaders = candidates.iter().zip(&scores).filter(|(_, score)| **score == best);
        match (leaders.next(), leaders.next()) {
            (Some((span, _)), None) if best >= needed => Some(span.clone()),
            _ => None,
        }
    }
}

fn around(source: &Source, span: &Span) -> [u32; 3] {
    let lines = source.lines_of(span);
    let has_text = |line: &&str| !line.trim().is_empty();
    let above = (0..lines.start).rev().map(|line| source.line(line)).find(has_text);
    let below = (lines.end..source.line_count()).map(|line| source.line(line)).find(has_text);
    [source.lines(lines), above.unwrap_or(""), below.unwrap_or("")]
        .map(|text| Digest::of([squeeze(text)]).short())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn found(text: &str, quote: &str) -> Vec<String> {
        let source = Source::new(text);
        find(&source, 0..text.len(), quote).into_iter().map(|span| text[span].to_owned()).collect()
    }

    #[test]
    fn survives_a_formatter() {
        assert_eq!(found("f(\n  a,\n  b,\n);", "f(a, b)"), ["f(\n  a,\n  b,\n)"]);
        assert_eq!(found("f(\n  a,\n  b,\n);", "b,"), ["b,"]);
        assert_eq!(found("f(b)", "b,"), [""; 0]);
    }

    #[test]
    fn respects_words() {
        assert_eq!(found("counter + recount + count", "count"), ["count"]);
        assert_eq!(found("a", " \n"), [""; 0]);
    }

    fn follow(before: &str, line: usize, after: &str) -> Option<usize> {
        let (before, after) = (Source::new(before), Source::new(after));
        let span = find(&before, before.span_of(line..line + 1), "x()").remove(0);
        let place = Place::of(&before, 0..before.as_str().len(), &span);
        let candidates = find(&after, 0..after.as_str().len(), "x()");
        place.pick(&after, &candidates).map(|span| after.line_of(span.start))
    }

    #[test]
    fn never_jumps_to_an_equal_quote() {
        let text = "a\nx()\nb\nx()\nc\n";
        assert_eq!(follow(text, 3, "new\na\nx()\nb\nx()\nc\n"), Some(4));
        assert_eq!(follow(text, 3, "x()\na\nx()\nb\nx()\nc\n"), Some(4));
        assert_eq!(follow(text, 3, "a\ny()\nb\nx()\nc\n"), Some(3));
        assert_eq!(follow(text, 3, "a\nx()\nb\ny()\nc\n"), None);
    }

    proptest! {
        #![proptest_config(crate::text::seeded(256))]

        #[test]
        fn every_match_is_the_quote(text in "[ab,()é😀 \n]{0,30}", quote in "[ab,()é😀 ]{1,4}") {
            for hit in found(&text, &quote) {
                prop_assert_eq!(squeeze(&hit), squeeze(&quote));
            }
        }
    }
}
