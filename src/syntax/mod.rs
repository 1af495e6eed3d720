//! What a grammar knows about a file: its symbols, its errors and its text without layout.

mod breakage;
mod data_format;
mod declaration;
mod indentation;
mod language;
mod parse;
pub mod recent;
mod regions;
mod stand_ins;
mod symbols;
#[cfg(test)]
mod tests;
mod tokens;
mod walk;

use std::sync::{Arc, OnceLock};

use tree_sitter::Tree;

use crate::text::{Digest, Lines, RepoPath, Source};
use data_format::DataFormat;
pub use language::Language;
use parse::Parsed;
use regions::Region;
pub use symbols::{Enclosure, Symbol};
pub use tokens::Token;
use tokens::TokenList;
pub use walk::{text, walk};

/// One parse of one text. Cheap to clone.
#[derive(Clone)]
pub struct Outline(Arc<OutlineParts>);

struct OutlineParts {
    source: Source,
    language: Option<Language>,
    data_format: Option<DataFormat>,
    parsed: Option<Parsed>,
    symbols: Vec<Symbol>,
    tokens: OnceLock<TokenList>,
    own_digests: OnceLock<Vec<Digest>>,
}

impl Outline {
    /// Never fails: without a grammar, or past the parser's limits, there are no symbols.
    pub fn of(path: &RepoPath, source: &Source) -> Self {
        Self::parsed(path, source, None)
    }

    /// As [`Self::of`], and far quicker for a text that is much like this one.
    ///
    /// How the parser recovers from an error in `source` may depend on this text.
    pub fn after_edit(&self, path: &RepoPath, source: &Source) -> Self {
        Self::parsed(path, source, Some(self))
    }

    /// Whether `edited`, a changed copy of this text, has more syntax errors.
    pub fn is_broken_by(&self, edited: &Source) -> bool {
        if let Some(format) = self.0.data_format {
            return format.is_broken(self.source().as_str(), edited.as_str());
        }
        breakage::is_broken_by(self, edited)
    }

    fn reusable(&self) -> Option<(&Source, &Tree)> {
        self.0.parsed.as_ref().map(|parsed| (&parsed.text, &parsed.unrepaired))
    }

    fn parsed(path: &RepoPath, source: &Source, earlier: Option<&Self>) -> Self {
        let language = Language::detect(path, source);
        let earlier = earlier.filter(|earlier| earlier.language() == language);
        let parsed = language
            .and_then(|language| parse::parse(language, source, earlier.and_then(Self::reusable)));
        let (mut symbols, mut tokens) = (Vec::new(), OnceLock::new());
        if let (Some(language), Some(Parsed { tree, .. })) = (language, &parsed) {
            // Errors can hide a symbol from the parser, in a body whose own text is sound.
            let searched = earlier.filter(|earlier| earlier.damage() <= damage(parsed.as_ref()));
            let searched = searched.map(|earlier| (earlier.source(), earlier.symbols()));
            symbols = symbols::of(language, tree, source, searched);
            if let Some(earlier) = earlier.and_then(|earlier| earlier.0.tokens.get()) {
                tokens = tokens::of(language, tree, source, Some(earlier)).into();
            }
        }
        Self(Arc::new(OutlineParts {
            source: source.clone(),
            language,
            data_format: DataFormat::of(path),
            parsed,
            symbols,
            tokens,
            own_digests: OnceLock::new(),
        }))
    }

    /// How many lines its errors cover.
    pub fn damage(&self) -> usize {
        damage(self.0.parsed.as_ref())
    }

    pub fn source(&self) -> &Source {
        &self.0.source
    }

    pub fn language(&self) -> Option<Language> {
        self.0.language
    }

    /// Lines that leave a bracket or quote open may be missing from it; [`Self::errors`] has them.
    pub fn tree(&self) -> Option<&Tree> {
        self.0.parsed.as_ref().map(|parsed| &parsed.tree)
    }

    /// In file order, each before those it holds.
    pub fn symbols(&self) -> &[Symbol] {
        &self.0.symbols
    }

    /// The innermost symbol on a line.
    pub fn symbol_at(&self, line: usize) -> Option<&Symbol> {
        let symbols = self.symbols();
        let last = symbols.partition_point(|symbol| symbol.lines.start <= line).checked_sub(1)?;
        std::iter::successors(symbols.get(last), |symbol| symbols.get(symbol.parent?))
            .find(|symbol| symbol.lines.contains(line))
    }

    /// The lines of each syntax error, by first line.
    pub fn errors(&self) -> &[Lines] {
        self.0.parsed.as_ref().map_or(&[], |parsed| &parsed.errors)
    }

    pub fn error_count(&self) -> usize {
        self.errors().len()
    }

    /// False in a comment or a string. Without a grammar, everything is code.
    pub fn is_code(&self, offset: usize) -> bool {
        self.region(offset) == Region::Code
    }

    pub fn is_comment(&self, offset: usize) -> bool {
        self.region(offset) == Region::Comment
    }

    fn region(&self, offset: usize) -> Region {
        self.tree().map_or(Region::Code, |tree| regions::at(tree, offset))
    }

    /// The text without its layout. `None` without a tree: see [`Token::of_plain_text`].
    pub fn tokens(&self) -> Option<&[Token]> {
        let (language, tree) = self.language().zip(self.tree())?;
        Some(&self.0.tokens.get_or_init(|| tokens::of(language, tree, &self.0.source, None)).tokens)
    }

    /// The hashes of the top level and of each symbol, which `hash` makes at the first call.
    pub fn own_digests(&self, hash: impl FnOnce() -> Vec<Digest>) -> &[Digest] {
        self.0.own_digests.get_or_init(hash)
    }
}

fn damage(parsed: Option<&Parsed>) -> usize {
    parsed.map_or(0, |parsed| parsed.errors.iter().map(|lines| lines.len()).sum())
}
