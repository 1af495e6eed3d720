//! Finds a file's symbols and the text that belongs to each.

use tree_sitter::{Node, Tree};

use super::regions::{is_comment, is_string};
use super::walk::walk;
use super::{Language, declaration};
use crate::finding::UnitKind;
use crate::text::{Lines, Source, Span};

/// Deeper symbols count as part of the one around them, which bounds the length of names.
const MAX_DEPTH: usize = 16;
const MAX_NAME_BYTES: usize = 200;
const MAX_SIGNATURE_BYTES: usize = 300;

/// A function, or a type, module or test suite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Qualified with `.` in every language, such as `Stats.mean`.
    pub name: String,
    pub short_name: String,
    pub kind: UnitKind,
    /// With its leading comments, attributes and decorators.
    pub lines: Lines,
    pub span: Span,
    /// The declaration up to its body, on one line.
    pub signature: String,
    /// How many symbols hold it.
    pub depth: usize,
    /// The index of the symbol that holds it.
    pub parent: Option<usize>,
}

pub fn of(language: Language, tree: &Tree, source: &Source) -> Vec<Symbol> {
    let mut symbols: Vec<Symbol> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    // For each level of the walk: where the current node's preamble starts, and the run of
    // comments and attributes that would be the next one's.
    let mut levels: Vec<(usize, Option<Span>)> = Vec::new();
    walk(tree, |node, ancestors| {
        if !node.is_named() {
            return false;
        }
        // Python and Ruby leave the comments above a body's first statement outside the body.
        let inherited = ancestors.last().filter(|it| it.start_byte() == node.start_byte());
        let inherited = inherited.and_then(|_| levels.get(ancestors.len() - 1)).map(|it| it.0);
        levels.resize(ancestors.len() + 1, (0, None));
        let level = &mut levels[ancestors.len()];
        let above = level.1.take().filter(|run| is_directly_above(run, node, source));
        level.0 = above.map(|run| run.start).or(inherited).unwrap_or(node.start_byte());
        if is_comment(node) || matches!(node.kind(), "attribute_item" | "decorator") {
            if !is_comment(node) || is_leading_comment(node, source) {
                level.1 = Some(level.0..node.end_byte());
            }
            return false;
        }

        while open.pop_if(|&mut it| symbols[it].span.end <= node.start_byte()).is_some() {}
        let declared = declaration::of(language, node, ancestors, source.as_str());
        let Some(declared) = declared.filter(|_| open.len() < MAX_DEPTH) else {
            return !is_string(node);
        };
        let wrappers = ancestors.iter().rev().take_while(|it| is_wrapper(**it)).count();
        let level = ancestors.len() - wrappers;
        let outer = ancestors.get(level).unwrap_or(&node);
        let parent = open.last().copied();
        let floor = symbols.last().map_or(0, |last| last.span.start);
        let span = levels[level].0.max(floor)..end_with_semicolon(*outer, source);

        let short_name = one_line(&declared.name, MAX_NAME_BYTES);
        let scopes = [parent.map(|it| symbols[it].name.as_str()), declared.receiver.as_deref()];
        let path: Vec<_> = scopes.into_iter().flatten().chain([short_name.as_str()]).collect();
        let header = &source.as_str()[node.start_byte()..];
        let header = match declared.body {
            Some(body) => header.get(..body.start_byte() - node.start_byte()),
            None => header.lines().next(),
        };
        open.push(symbols.len());
        symbols.push(Symbol {
            name: path.join("."),
            short_name,
            kind: declared.kind,
            lines: source.lines_of(&span),
            span,
            signature: one_line(header.unwrap_or_default(), MAX_SIGNATURE_BYTES),
            depth: open.len() - 1,
            parent,
        });
        true
    });
    symbols
}

/// A node that only dresses the one declaration inside it: `export`, `const`, `template<T>`.
fn is_wrapper(node: Node<'_>) -> bool {
    match node.kind() {
        "decorated_definition" | "export_statement" | "template_declaration" => true,
        "ambient_declaration" | "type_definition" => true,
        "expression_statement" | "lexical_declaration" | "variable_declaration" => {
            node.named_child_count() == 1
        }
        "type_declaration" => node.child_count() == 2,
        _ => false,
    }
}

/// C's structs and JavaScript's class fields end before their `;`.
fn end_with_semicolon(node: Node<'_>, source: &Source) -> usize {
    node.end_byte() + usize::from(source.as_str().as_bytes().get(node.end_byte()) == Some(&b';'))
}

/// Not a remark at the end of a line, nor one about the whole file.
fn is_leading_comment(node: Node<'_>, source: &Source) -> bool {
    let Some(text) = source.as_str().get(node.byte_range()) else { return false };
    source.position(node.start_byte()).1.trim_end().is_empty()
        && !["//!", "/*!", "#!"].iter().any(|start| text.starts_with(start))
}

fn is_directly_above(run: &Span, node: Node<'_>, source: &Source) -> bool {
    source.line_of(node.start_byte()) <= source.lines_of(run).end
}

/// Ends between words, since half a secret would no longer be recognised and masked.
fn one_line(text: &str, max_bytes: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() + word.len() > max_bytes {
            return line + "…";
        }
        line.extend([word, " "]);
    }
    line.pop();
    line
}
