//! What a grammar knows about a file: its symbols, its errors and its text without layout.

mod declaration;
mod language;
mod parse;
mod regions;
mod symbols;
#[cfg(test)]
mod tests;
mod tokens;
mod walk;

use std::sync::{Arc, OnceLock};

use tree_sitter::Tree;

use crate::text::{Lines, RepoPath, Source};
pub use language::Language;
use regions::{Region, Regions};
pub use symbols::Symbol;
pub use tokens::Token;
pub use walk::{text, walk};

/// One parse of one text. Cheap to clone.
#[derive(Clone)]
pub struct Outline(Arc<OutlineParts>);

struct OutlineParts {
    source: Source,
    language: Option<Language>,
    tree: Option<Tree>,
    symbols: Vec<Symbol>,
    errors: Vec<Lines>,
    regions: OnceLock<Regions>,
    tokens: OnceLock<Vec<Token>>,
}

impl Outline {
    /// Never fails: without a grammar, or past the parser's limits, there are no symbols.
    pub fn of(path: &RepoPath, source: &Source) -> Self {
        Self::parsed(Language::detect(path, source), source, None)
    }

    /// As [`Self::of`], and far quicker for a text that is much like this one.
    ///
    /// How the parser recovers from an error in `source` may depend on this text.
    pub fn after_edit(&self, path: &RepoPath, source: &Source) -> Self {
        let language = Language::detect(path, source);
        Self::parsed(language, source, self.reusable().filter(|_| language == self.language()))
    }

    /// Whether `edited`, a changed copy of this text, has more syntax errors.
    pub fn is_broken_by(&self, edited: &Source) -> bool {
        let parsed = self.language().and_then(|it| parse::parse(it, edited, self.reusable()));
        parsed.is_some_and(|it| it.errors.len() > self.error_count())
    }

    /// A tree with errors may lack lines of its text.
    fn reusable(&self) -> Option<(&Source, &Tree)> {
        self.tree().filter(|_| self.errors().is_empty()).map(|tree| (&self.0.source, tree))
    }

    fn parsed(
        language: Option<Language>,
        source: &Source,
        earlier: Option<(&Source, &Tree)>,
    ) -> Self {
        let parsed = language.and_then(|language| parse::parse(language, source, earlier));
        let (tree, errors) = parsed.map(|parsed| (parsed.tree, parsed.errors)).unzip();
        let symbols = language.zip(tree.as_ref()).map(|(it, tree)| symbols::of(it, tree, source));
        Self(Arc::new(OutlineParts {
            source: source.clone(),
            language,
            tree,
            symbols: symbols.unwrap_or_default(),
            errors: errors.unwrap_or_default(),
            regions: OnceLock::new(),
            tokens: OnceLock::new(),
        }))
    }

    pub fn source(&self) -> &Source {
        &self.0.source
    }

    pub fn language(&self) -> Option<Language> {
        self.0.language
    }

    /// Lines that leave a bracket or quote open may be missing from it; [`Self::errors`] has them.
    pub fn tree(&self) -> Option<&Tree> {
        self.0.tree.as_ref()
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
        &self.0.errors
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
        let regions = self.tree().map(|tree| self.0.regions.get_or_init(|| Regions::of(tree)));
        regions.map_or(Region::Code, |regions| regions.at(offset))
    }

    /// The text without its layout. `None` without a tree: see [`Token::of_plain_text`].
    pub fn tokens(&self) -> Option<&[Token]> {
        let (language, tree) = self.language().zip(self.tree())?;
        Some(self.0.tokens.get_or_init(|| tokens::of(language, tree, &self.0.source)))
    }
}
