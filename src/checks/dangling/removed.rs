//! The functions that one file's change takes away.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::family::Family;
use super::parsed::whole_words;
use super::rust;
use crate::finding::UnitKind;
use crate::syntax::{Outline, Symbol};
use crate::text::Span;
use crate::workspace::Change;

/// Holds names and places and no other text, so that it can be stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removed {
    pub(super) family: Family,
    pub(super) functions: Vec<RemovedFunction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RemovedFunction {
    pub name: String,
    /// The line of the old text that declares it.
    pub span: Span,
}

impl Removed {
    /// `outlines` are the old text's and the new one's. A renamed file loses every function.
    ///
    /// `None` when nothing is lost, or when the new text does not let that be told.
    pub fn of(change: &Change, outlines: [&Outline; 2]) -> Option<Self> {
        let [old, new] = outlines;
        let family = Family::of(old.language())?;
        let is_function = |symbol: &&Symbol| {
            symbol.kind == UnitKind::Function
                && symbol.depth == 0
                && symbol.name == symbol.short_name
        };
        let mut lost: Vec<_> = old.symbols().iter().filter(is_function).collect();
        if change.old_path == change.path {
            if new.error_count() > old.error_count() {
                return None;
            }
            lost = not_defined_in(new, lost)?;
            if lost.is_empty() || has_unknown_exports(family, new) {
                return None;
            }
        }
        let functions: Vec<_> =
            lost.into_iter().filter_map(|symbol| declared(old, symbol)).collect();
        (!functions.is_empty()).then_some(Self { family, functions })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().map(|function| function.name.as_str())
    }
}

fn has_unknown_exports(family: Family, new: &Outline) -> bool {
    match family {
        Family::Rust => rust::has_unknown_exports(new),
        _ => family.has_unknown_exports(new.source().as_str()),
    }
}

/// Those of `symbols` whose names nothing in `new` can define.
fn not_defined_in<'a>(new: &Outline, mut symbols: Vec<&'a Symbol>) -> Option<Vec<&'a Symbol>> {
    let top_level = new.symbols().iter().filter(|symbol| symbol.depth == 0);
    let mut kept: HashSet<&str> = top_level.map(|symbol| symbol.name.as_str()).collect();
    symbols.retain(|symbol| !kept.contains(symbol.name.as_str()));
    if symbols.is_empty() {
        return Some(symbols);
    }
    let finder = AhoCorasick::new(symbols.iter().map(|symbol| &symbol.name)).ok()?;
    let source = new.source();
    for (_, span) in whole_words(&finder, source.as_str()) {
        // A call that was left behind defines nothing. Any other mention may.
        let is_call = source.as_str()[span.end..].starts_with('(')
            && new.symbol_at(source.line_of(span.start)).is_some();
        if !is_call && !new.is_comment(span.start) {
            kept.insert(&source.as_str()[span]);
        }
    }
    symbols.retain(|symbol| !kept.contains(symbol.name.as_str()));
    Some(symbols)
}

fn declared(old: &Outline, symbol: &Symbol) -> Option<RemovedFunction> {
    let source = old.source();
    let mut lines = symbol.lines.iter().map(|line| source.trimmed(line));
    let span = lines.find(|span| {
        source.as_str()[span.clone()].contains(&symbol.name) && old.is_code(span.start)
    })?;
    Some(RemovedFunction { name: symbol.name.clone(), span })
}
