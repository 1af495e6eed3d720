//! A text without its layout: two texts that differ only in layout give equal tokens.
//!
//! Where layout carries meaning, such as Python's indentation or Go's line ends, an empty token
//! in front of the next word stands for it.

mod optional;
mod spelling;
mod writer;

use std::borrow::Cow;
use std::collections::HashMap;

use crate::text::{RepoPath, Source, Span};
pub use writer::of;

/// Never longer than a line.
#[derive(Clone, Debug)]
pub struct Token {
    pub span: Span,
    pub line: usize,
    /// It is the first of a statement, a member or a line of comment, or it closes their block.
    /// Unlike the start of a line, no formatter changes that.
    pub starts_statement: bool,
    pub is_comment: bool,
    /// Its canonical spelling, where that is not the source's.
    spelling: Option<Cow<'static, str>>,
}

/// The tokens of one text, kept so that the next version of that text can copy from them.
pub struct TokenList {
    pub tokens: Vec<Token>,
    source: Source,
    bodies: HashMap<BodyShape, Span>,
}

/// Function bodies with the same shape and the same text have the same tokens.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BodyShape {
    /// Tells most bodies apart without reading them.
    header: u64,
    bytes: usize,
    nodes: usize,
    column: usize,
    depth: usize,
}

impl Token {
    pub fn text<'a>(&'a self, source: &'a Source) -> &'a str {
        match &self.spelling {
            Some(spelling) => spelling,
            None => source.as_str().get(self.span.clone()).unwrap_or(""),
        }
    }

    /// Without a grammar, only blank lines and trailing spaces are known to be layout.
    pub fn of_plain_text(path: &RepoPath, source: &Source) -> Vec<Self> {
        let is_json = path.extension() == "json";
        let mut tokens = Vec::new();
        for line in 0..source.line_count() {
            let (start, text) = (source.line_start(line), source.line(line).trim_end());
            let mut push = |span: Span| {
                let is_first = tokens.last().is_none_or(|last: &Self| last.line < line);
                tokens.push(Self {
                    span: start + span.start..start + span.end,
                    line,
                    starts_statement: is_first,
                    is_comment: false,
                    spelling: None,
                });
            };
            if is_json {
                json_words(text).for_each(push);
            } else if !text.is_empty() {
                push(0..text.len());
            }
        }
        tokens
    }
}

fn json_words(line: &str) -> impl Iterator<Item = Span> {
    static WORD: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r#""(?:[^"\\]|\\.)*"|//.*|[\w.+-]+|\S"#).ok()
    });
    WORD.iter().flat_map(move |word| word.find_iter(line)).map(|found| found.range())
}
