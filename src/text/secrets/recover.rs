//! Finds the secrets behind tokens that another process made, in the text that they were quoted from.

use std::collections::BTreeSet;

use super::masks::{is_short_token, spans, token};
use crate::text::{Source, Span, quote};

/// Letters and digits on each side of a token that the text around a candidate must share.
const CONTEXT: usize = 16;

/// How far to look for them. Only this much punctuation and space may lie between.
const CONTEXT_REACH: usize = 200;

/// The most stretches of text that are hashed for one quote.
const MAX_HASHES: usize = 100_000;

/// Of more stretches than this, one may well fit a short token by chance.
const MAX_BLIND_GUESSES: usize = 256;

/// The most ways to fill a quote that are looked for in the text.
const MAX_READINGS: usize = 16;

const SHORTEST_SECRET: usize = 3;
const LONGEST_SECRET: usize = 4096;

/// `masked` with every token filled, and the secrets that fill them.
///
/// `None` unless exactly one way of filling them makes the quote stand in `source`.
pub(super) fn recover<'a>(masked: &str, source: &'a Source) -> Option<(String, Vec<&'a str>)> {
    let tokens = spans(masked);
    let is_bare = tokens.len() == 1 && masked.trim().len() == tokens[0].len();
    let mut budget =
        if is_bare && is_short_token(masked.trim()) { MAX_BLIND_GUESSES } else { MAX_HASHES };
    let mut readings = vec![(String::new(), Vec::new())];
    let mut done = 0;
    for (index, span) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1).map_or(masked.len(), |next| next.start);
        let (before, after) = (&masked[done..span.start], &masked[span.end..next]);
        let mut secrets = BTreeSet::new();
        for place in places_between(source, before, after, &mut budget)? {
            let candidate = &source.as_str()[place];
            if token(candidate) == masked[span.clone()] {
                secrets.insert(candidate);
            }
        }
        if secrets.is_empty() || readings.len() * secrets.len() > MAX_READINGS {
            return None;
        }
        let mut longer = Vec::new();
        for (text, used) in &readings {
            for secret in &secrets {
                longer.push((format!("{text}{before}{secret}"), [&used[..], &[*secret]].concat()));
            }
        }
        (readings, done) = (longer, span.end);
    }
    for (text, _) in &mut readings {
        text.push_str(&masked[done..]);
    }
    readings.retain(|(text, _)| !quote::find(source, 0..source.as_str().len(), text).is_empty());
    readings.pop().filter(|_| readings.is_empty())
}

/// Stretches of one line that follow the words of `before` and precede those of `after`.
///
/// Only letters and digits are compared, since a formatter may have changed the rest. `None` when
/// there are more than `budget`.
fn places_between(
    source: &Source,
    before: &str,
    after: &str,
    budget: &mut usize,
) -> Option<Vec<Span>> {
    let text = source.as_str();
    let bytes = text.as_bytes();
    let left: Vec<u8> = letters(before.bytes().rev()).collect();
    let right: Vec<u8> = letters(after.bytes()).collect();
    let is_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let is_edge = |at: usize| at == 0 || !is_word(at - 1) || !is_word(at);
    let is_start = |at: usize| {
        let preceding = letters(bytes[..at].iter().rev().copied()).take(left.len());
        !bytes[at].is_ascii_whitespace()
            && (is_edge(at) || !left.is_empty())
            && preceding.eq(left.iter().copied())
    };
    let is_end = |at: usize| {
        let following = letters(bytes[at..].iter().copied()).take(right.len());
        !bytes[at - 1].is_ascii_whitespace()
            && (is_edge(at) || !right.is_empty())
            && following.eq(right.iter().copied())
    };
    // With no words to go by, a secret is taken to hold no space, as nearly all do.
    let may_hold_space = !left.is_empty() || !right.is_empty();
    let is_break = |c: char| c == '\n' || !may_hold_space && c.is_ascii_whitespace();

    let (mut places, mut offset) = (Vec::new(), 0);
    for piece in text.split(is_break) {
        let mut starts = Vec::new();
        for (at, c) in piece.char_indices() {
            let (start, end) = (offset + at, offset + at + c.len_utf8());
            if is_start(start) {
                starts.push(start);
            }
            if starts.is_empty() || !is_end(end) {
                continue;
            }
            let near = starts.iter().rev().take_while(|start| end - **start <= LONGEST_SECRET);
            for start in near.filter(|start| end - **start >= SHORTEST_SECRET) {
                *budget = budget.checked_sub(1)?;
                places.push(*start..end);
            }
        }
        offset += piece.len() + 1;
    }
    Some(places)
}

fn letters(bytes: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> {
    bytes.take(CONTEXT_REACH).filter(u8::is_ascii_alphanumeric).take(CONTEXT)
}
