//! Cuts words into statements: the lines that a text has whatever a formatter does to it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::owners::{Word, Words};

/// A statement of more words than this, such as a table, is cut further.
const MAX_WORDS: usize = 200;
/// There, about one comma in this many ends a line.
const COMMAS_PER_LINE: usize = 6;

/// The first word of each statement, and the end of the text.
pub fn starts(text: &Words<'_>) -> Vec<usize> {
    let mut starts = vec![0];
    let mut first = 0;
    for at in 1..=text.len() {
        let is_start = |word: &Word<'_>| word.starts_statement || word.follows_gap;
        if !text.get(at).is_none_or(is_start) {
            continue;
        }
        if at - first > MAX_WORDS {
            starts.extend((first + 3..at).filter(|&inner| ends_item(&text[inner - 3..inner])));
        }
        starts.push(at);
        first = at;
    }
    starts
}

/// Decided by the last few words alone, so that an edit moves no other cut.
fn ends_item(last: &Words<'_>) -> bool {
    let bytes = last.iter().flat_map(|word| word.text.bytes());
    match last.last().map_or("", |word| word.text) {
        "," | ">" => bytes.map(usize::from).sum::<usize>() % COMMAS_PER_LINE == 0,
        text => text.ends_with('\n'),
    }
}

pub fn parts(starts: &[usize]) -> impl Iterator<Item = Range<usize>> {
    starts.windows(2).map(|pair| pair[0]..pair[1])
}

/// For comparing within one process; never for a key.
pub fn quick_hash(text: &Words<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for word in text {
        word.text.hash(&mut hasher);
    }
    hasher.finish()
}

/// The statements that stand only once in a text, in order, each with its hash.
pub fn unique(text: &Words<'_>) -> Vec<(u64, Range<usize>)> {
    let mut all: Vec<_> =
        parts(&starts(text)).map(|part| (quick_hash(&text[part.clone()]), part)).collect();
    let mut counts: HashMap<u64, usize> = HashMap::new();
    for (hash, _) in &all {
        *counts.entry(*hash).or_default() += 1;
    }
    all.retain(|(hash, part)| counts[hash] == 1 && !is_comment(&text[part.clone()]));
    all
}

/// The words that are written in the file: no comments, and no marks for layout.
pub fn code<'a, 'w>(text: &'a Words<'w>) -> impl Iterator<Item = &'a Word<'w>> {
    text.iter().filter(|word| !word.is_comment && !word.is_mark)
}

pub fn is_comment(text: &Words<'_>) -> bool {
    code(text).next().is_none()
}

pub fn is_import(text: &Words<'_>) -> bool {
    let first = code(text).next().map_or("", |word| word.text);
    matches!(
        first,
        "import" | "from" | "use" | "using" | "#include" | "require" | "require_relative"
    )
}
