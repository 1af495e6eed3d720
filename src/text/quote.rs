//! Finding quoted text again after it has moved or been reformatted.

use serde::{Deserialize, Serialize};

pub use super::skeleton::skeleton;
use super::skeleton::{bones, is_dropped, is_word, with_punctuation};
use super::{Digest, Source, Span, spans_overlap};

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

/// As [`find`], and where that has nothing, wherever the text has the quote's [`skeleton`].
pub fn find_loosely(source: &Source, within: Span, quote: &str) -> Vec<Span> {
    let exact = find(source, within.clone(), quote);
    if exact.is_empty() { find_by_skeleton(source, within, quote) } else { exact }
}

fn find_by_skeleton(source: &Source, within: Span, quote: &str) -> Vec<Span> {
    let Some(text) = source.as_str().get(within.clone()) else { return Vec::new() };
    let needle = skeleton(quote);
    if needle.is_empty() {
        return Vec::new();
    }
    let of_part = (text.len() < source.as_str().len()).then(|| Squeezed::skeleton_of(text));
    let Squeezed { text: haystack, offsets } =
        of_part.as_ref().unwrap_or_else(|| source.skeleton());
    let mut found = Vec::new();
    for (at, _) in haystack.match_indices(&needle) {
        let core = offsets[at] as usize..offsets[at + needle.len() - 1] as usize + 1;
        let is_edge = |at: usize| !splits_word(source.as_str(), within.start + at);
        if is_edge(core.start) && is_edge(core.end) {
            let span = with_punctuation(text, core, quote);
            found.push(within.start + span.start..within.start + span.end);
        }
    }
    found
}

/// A text as [`squeeze`] or [`skeleton`] gives it, and where each of its bytes came from.
pub(super) struct Squeezed {
    text: String,
    offsets: Vec<u32>,
}

impl Squeezed {
    pub(super) fn of(text: &str) -> Self {
        Self::from_characters(significant(text))
    }

    pub(super) fn skeleton_of(text: &str) -> Self {
        Self::from_characters(bones(text))
    }

    fn from_characters(characters: impl Iterator<Item = (usize, char)>) -> Self {
        let mut squeezed = Self { text: String::new(), offsets: Vec::new() };
        for (at, c) in characters {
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
    text[..at].ends_with(is_word) && text[at..].starts_with(is_word)
}

/// Tells a quote from its equals in the same unit. Holds hashes and no text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    nth: usize,
    of: usize,
    /// The quote's own lines, and the nearest lines with text above and below.
    around: [u32; 3],
    /// Only where other text in the unit has the quote's skeleton.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by_skeleton: Option<SkeletonPlace>,
}

/// A place in terms that no formatter changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SkeletonPlace {
    nth: usize,
    of: usize,
    /// The skeleton just before the quote, and just after it.
    beside: [u32; 2],
}

impl SkeletonPlace {
    /// `None` unless the text beside a candidate vouches for it.
    fn pick(&self, source: &Source, candidates: &[Span]) -> Option<Span> {
        let likeness = |span: &Span| {
            beside(source, span).iter().zip(self.beside).filter(|(a, b)| **a == *b).count()
        };
        let scores: Vec<usize> = candidates.iter().map(likeness).collect();
        let best = *scores.iter().max()?;
        if candidates.len() == self.of && best > 0 && scores.get(self.nth) == Some(&best) {
            return Some(candidates[self.nth].clone());
        }
        let mut exact = candidates.iter().zip(scores).filter(|(_, score)| *score == 2);
        match (exact.next(), exact.next()) {
            (Some((span, _)), None) if candidates.len() >= self.of => Some(span.clone()),
            _ => None,
        }
    }
}

impl Place {
    /// The place of `span` among the equal quotes in `within`.
    pub fn of(source: &Source, within: Span, span: &Span) -> Self {
        let quote = &source.as_str()[span.clone()];
        let nth = |all: &[Span]| all.iter().position(|other| other.end > span.start).unwrap_or(0);
        let equals = find(source, within.clone(), quote);
        let alike = find_by_skeleton(source, within, quote);
        let by_skeleton = (alike.len() > 1).then(|| SkeletonPlace {
            nth: nth(&alike),
            of: alike.len(),
            beside: beside(source, span),
        });
        Self {
            nth: nth(&equals),
            of: equals.len().max(1),
            around: around(source, span),
            by_skeleton,
        }
    }

    /// Where `quote` stands in `within`, also after a formatter respelt it and not its equals.
    pub fn locate_loosely(&self, source: &Source, within: Span, quote: &str) -> Option<Span> {
        let candidates = find_loosely(source, within.clone(), quote);
        if let Some(place) = self.by_skeleton
            && let Some(span) = place.pick(source, &find_by_skeleton(source, within, quote))
        {
            let exact = candidates.into_iter().find(|exact| spans_overlap(exact, &span));
            return Some(exact.unwrap_or(span));
        }
        self.pick(source, &candidates)
    }

    /// Which of `candidates` is the quote. `None` when that would be a guess.
    pub fn pick(&self, source: &Source, candidates: &[Span]) -> Option<Span> {
        if let Some(span) = self.by_skeleton.and_then(|place| place.pick(source, candidates)) {
            return Some(span);
        }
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

fn beside(source: &Source, span: &Span) -> [u32; 2] {
    const LENGTH: usize = 32;
    let text = source.as_str();
    let kept = |(at, c): (usize, char)| (!is_dropped(text, at, c)).then(|| c.to_ascii_lowercase());
    let before = text[..span.start].char_indices().rev();
    let after = text[span.end..].char_indices().map(|(at, c)| (span.end + at, c));
    let before: String = before.filter_map(kept).take(LENGTH).collect();
    let after: String = after.filter_map(kept).take(LENGTH).collect();
    [before, after].map(|side| Digest::of([side]).short())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::Lines;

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

    #[test]
    fn a_respelt_quote_is_found_with_its_punctuation() {
        for (quote, text, expected) in [
            ("f('it\\'s');", "x = f(\"it's\")\ny()", "f(\"it's\")"),
            ("F'{a}' + b", "x = f\"{a}\" + b", "f\"{a}\" + b"),
            ("return a + \\\n b", "return (\n a\n + b\n)\n", "return (\n a\n + b\n)"),
            ("x => x.y", "map((x) => x.y)", "(x) => x.y"),
            ("T = A | B", "type T =\n | A\n | B;", "T =\n | A\n | B"),
            ("A => f(),", "A => {\n f()\n}\nB => {}", "A => {\n f()\n}"),
        ] {
            let spans = find_loosely(&Source::new(text), 0..text.len(), quote);
            assert_eq!(spans.into_iter().map(|span| &text[span]).collect::<Vec<_>>(), [expected]);
        }
        assert!(find_loosely(&Source::new("fa"), 0..2, "f(a)").is_empty());
    }

    #[test]
    fn a_formatter_that_makes_quotes_equal_does_not_swap_them() {
        let before = Source::new("a(f(\"x\"))\nb(f('x'))\nc(f('x'))\n");
        let after = Source::new("a(f('x'))\nb(\nf(\"x\"),\n)\nc(f('x'))\n");
        let span = find(&before, 0..30, "f('x')").remove(0);
        let place = Place::of(&before, 0..30, &span);
        let found = place.locate_loosely(&after, 0..after.as_str().len(), "f('x')").unwrap();
        assert_eq!(after.line_of(found.start), 2);
    }

    #[test]
    fn a_place_stored_by_the_first_release_still_picks() {
        let source = Source::new("a\nx('k')\nb\nx('k')\nc\n");
        let around = ["x('k')", "b", "c"].map(|line| Digest::of([line]).short());
        let stored = serde_json::json!({"nth": 1, "of": 2, "around": around});
        let place: Place = serde_json::from_value(stored).unwrap();
        for text in [source.as_str(), &source.as_str().replace('\'', "\"")] {
            let found = place.locate_loosely(&Source::new(text), 0..text.len(), "x('k')");
            assert_eq!(found, Some(11..17));
        }
    }

    fn follow(before: &str, line: usize, after: &str) -> Option<usize> {
        let (before, after) = (Source::new(before), Source::new(after));
        let span = find(&before, before.span_of(Lines::one(line)), "x()").remove(0);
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
