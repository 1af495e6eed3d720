//! Gives each token of a file to the innermost symbol around it.

use super::FileVersion;
use crate::finding::UnitKind;
use crate::syntax::Token;
use crate::text::{Digest, Lines};

/// A symbol with more words than about 120 lines hold is cut into blocks. Counting lines would
/// let a formatter move a symbol across the limit.
const MAX_WORDS: usize = 900;
/// For symbols that are mostly comments or strings, where a line is one word.
const MAX_LINES: usize = 300;

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub line: usize,
    /// A nested symbol stands between this word and the one before.
    pub follows_symbol: bool,
}

pub type Words<'a> = [Word<'a>];

/// A symbol without the symbols inside it, or the top level.
pub struct Owner<'a> {
    pub name: &'a str,
    pub signature: &'a str,
    pub kind: UnitKind,
    pub lines: Lines,
    /// 0 for the top level, which is also the first owner.
    pub depth: usize,
    pub parent: usize,
    /// The nearest owner before it with the same parent.
    pub previous: Option<usize>,
    pub last_child: Option<usize>,
    pub words: Vec<Word<'a>>,
    pub digest: Digest,
}

impl<'a> Owner<'a> {
    fn new(name: &'a str, signature: &'a str, kind: UnitKind, lines: Lines) -> Self {
        let (words, digest) = Default::default();
        let (previous, last_child) = (None, None);
        Self {
            name,
            signature,
            kind,
            lines,
            depth: 0,
            parent: 0,
            previous,
            last_child,
            words,
            digest,
        }
    }

    pub fn is_one_piece(&self) -> bool {
        let is_small = self.words.len() <= MAX_WORDS && self.lines.len() <= MAX_LINES;
        self.depth > 0 && self.last_child.is_none() && is_small
    }
}

pub fn of<'a>(side: &FileVersion<'a>, tokens: &'a [Token], by_grammar: bool) -> Vec<Owner<'a>> {
    let symbols = if by_grammar { side.outline.symbols() } else { &[] };
    let mut owners =
        vec![Owner::new("", "", UnitKind::Block, Lines::new(0, side.source.line_count()))];
    for symbol in symbols {
        let (index, parent) = (owners.len(), symbol.parent.map_or(0, |it| it + 1));
        let previous = owners[parent].last_child.replace(index);
        let owner = Owner::new(&symbol.name, &symbol.signature, symbol.kind, symbol.lines);
        owners.push(Owner { depth: symbol.depth + 1, parent, previous, ..owner });
    }

    let mut upcoming = symbols.iter().zip(1..).peekable();
    let mut open = Vec::new();
    let mut last = 0;
    for token in tokens {
        let at = token.span.start;
        while let Some((symbol, index)) = upcoming.next_if(|(it, _)| it.span.start <= at) {
            open.push((symbol.span.end, index));
        }
        while open.pop_if(|(end, _)| *end <= at).is_some() {}
        let index = open.last().map_or(0, |&(_, index)| index);
        let follows_symbol = std::mem::replace(&mut last, index) != index;
        let word = Word { text: token.text(side.source), line: token.line, follows_symbol };
        owners[index].words.push(word);
    }
    for owner in &mut owners {
        owner.digest = digest(&owner.words);
    }
    owners
}

pub fn digest(text: &Words<'_>) -> Digest {
    let mut bytes = Vec::with_capacity(text.len() * 8);
    for word in text {
        bytes.extend_from_slice(word.text.as_bytes());
        // No UTF-8 text holds this byte.
        bytes.push(0xff);
    }
    Digest::of([bytes])
}

pub fn equal(a: &Words<'_>, b: &Words<'_>) -> bool {
    a.iter().map(|word| word.text).eq(b.iter().map(|word| word.text))
}

/// The names and values in a text, without its punctuation.
pub fn terms<'a>(text: &Words<'a>) -> impl Iterator<Item = &'a str> {
    let parts =
        text.iter().flat_map(|word| word.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    parts.filter(|part| !part.is_empty())
}

pub fn lines(text: &Words<'_>) -> Option<Lines> {
    Some(Lines::new(text.first()?.line, text.last()?.line + 1))
}
