//! Reading names out of a file, with and without its syntax tree.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;
use tree_sitter::Node;

use crate::syntax::{self, Outline};
use crate::text::{RepoPath, Span};

pub struct ParsedFile<'a> {
    pub path: &'a RepoPath,
    pub outline: &'a Outline,
}

/// By a function's name: the module that each use takes it from, and where that use stands.
pub type References<'a> = HashMap<&'a str, Vec<(String, Span)>>;

impl<'a> ParsedFile<'a> {
    /// Visits every named node with its ancestors, outermost first.
    pub fn walk(&self, mut visit: impl FnMut(Node<'a>, &[Node<'a>])) {
        let Some(tree) = self.outline.tree() else { return };
        syntax::walk(tree, |node, ancestors| {
            if node.is_named() {
                visit(node, ancestors);
            }
            node.is_named()
        });
    }

    pub fn text(&self, node: Node) -> &'a str {
        syntax::text(node, self.outline.source().as_str())
    }

    /// Empty when the node has no such field.
    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }
}

fn is_whole_word(text: &str, span: &Span) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    !text[..span.start].ends_with(is_word) && !text[span.end..].starts_with(is_word)
}

pub fn says(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| is_whole_word(text, &(at..at + word.len())))
}

/// Each place where one of the finder's words stands whole, with the index of that word.
pub fn whole_words(finder: &AhoCorasick, text: &str) -> impl Iterator<Item = (usize, Span)> {
    let all = finder.find_overlapping_iter(text).map(|hit| (hit.pattern().as_usize(), hit.range()));
    all.filter(|(_, span)| is_whole_word(text, span))
}
