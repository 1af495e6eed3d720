//! Cuts a file into passages at symbols and headings, and text into words.

use crate::syntax::Outline;
use crate::text::{Digest, Lines, RepoPath, Source};

const MAX_LINES: usize = 60;
const MAX_QUERY_WORDS: usize = 32;

/// Words that any question has.
const COMMON: &str = "a an and are as at be by do does for from how i in is it of on or our should \
    that the this to we what when where which why with";

pub struct Chunk {
    pub lines: Lines,
    /// The symbol or heading.
    pub symbol: String,
    pub digest: u32,
}

pub fn chunks(path: &RepoPath, text: &Source) -> Vec<Chunk> {
    let mut cuts = vec![(0, String::new())];
    let outline = Outline::of(path, text);
    let symbols = outline.symbols();
    for symbol in symbols {
        let parent = symbol.parent.map(|index| &symbols[index]);
        if parent.is_none_or(|parent| parent.lines.len() > MAX_LINES) {
            cuts.push((symbol.lines.start, symbol.name.clone()));
            cuts.push((symbol.lines.end, parent.map(|it| it.name.clone()).unwrap_or_default()));
        }
    }
    if matches!(path.extension().as_str(), "md" | "mdx" | "markdown") {
        let mut in_code = false;
        for (number, line) in text.as_str().lines().enumerate() {
            in_code ^= line.trim_start().starts_with("```");
            if line.starts_with('#') && !in_code {
                cuts.push((number, line.trim_matches(['#', ' ']).into()));
            }
        }
    }
    cuts.sort_by_key(|(line, _)| *line);
    let ends = cuts.iter().skip(1).map(|(line, _)| *line).chain([text.line_count()]);
    let mut chunks = Vec::new();
    for ((start, symbol), end) in cuts.iter().zip(ends) {
        let mut start = *start;
        while let Some(first) = (start..end).find(|&line| !text.line(line).trim().is_empty()) {
            let most = end.min(first + MAX_LINES);
            let blank =
                (first + MAX_LINES / 2..most).rfind(|&line| text.line(line).trim().is_empty());
            start = blank.filter(|_| most < end).unwrap_or(most);
            let body = text.lines(Lines::new(first, start));
            if body.contains(char::is_alphanumeric) {
                let digest = Digest::of([symbol, body]).short();
                chunks.push(Chunk {
                    lines: Lines::new(first, start),
                    symbol: symbol.clone(),
                    digest,
                });
            }
        }
    }
    chunks
}

/// Chinese and Japanese have no spaces, so each character counts as a word.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}')
}

/// `parseHTTPHeader` gives `parse http header`.
pub fn words(text: &str) -> String {
    let mut words = String::with_capacity(text.len());
    let (mut chars, mut last) = (text.chars().peekable(), ' ');
    while let Some(c) = chars.next() {
        let before_lower = chars.peek().is_some_and(|next| next.is_lowercase());
        let starts = c.is_uppercase()
            && (last.is_lowercase() || last.is_uppercase() && before_lower)
            || [c, last].into_iter().any(is_unspaced);
        if (starts || !c.is_alphanumeric()) && last.is_alphanumeric() {
            words.push(' ');
        }
        words.extend(c.to_lowercase().filter(|c| c.is_alphanumeric()));
        last = c;
    }
    words
}

pub fn query_words(query: &str) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for word in words(query).split_whitespace() {
        if !COMMON.split_whitespace().any(|it| it == word) && !all.iter().any(|it| it == word) {
            all.extend((all.len() < MAX_QUERY_WORDS).then(|| word.into()));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_cut_at_symbols_and_prose_at_headings() {
        let cut = |path: &str, text: &str| {
            let chunks = chunks(&RepoPath::new(path).unwrap(), &Source::new(text));
            chunks.into_iter().map(|it| (it.symbol, it.lines.iter())).collect::<Vec<_>>()
        };
        let code = cut("a.py", "import os\n\ndef f():\n    pass\n\ndef g():\n    pass\n");
        assert_eq!(code, [("".into(), 0..2), ("f".into(), 2..4), ("g".into(), 5..7)]);
        let prose = cut("a.md", "# One\n```\n# not\n```\n## Two\nx\n");
        assert_eq!(prose, [("One".into(), 0..4), ("Two".into(), 4..6)]);
    }

    #[test]
    fn names_are_split_into_words() {
        assert_eq!(
            query_words("How is parseHTTPHeader a foo.bar_baz?"),
            ["parse", "http", "header", "foo", "bar", "baz"]
        );
        assert_eq!(words("io错误处理"), "io 错 误 处 理");
    }
}
