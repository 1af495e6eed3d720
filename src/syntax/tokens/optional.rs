//! Punctuation that formatters add and remove, and that means nothing where it stands.

use tree_sitter::Node;

use crate::syntax::Language;
use crate::syntax::regions::is_comment;
use crate::syntax::walk::{kind_above, text};

pub fn is_optional(
    language: Language,
    node: Node<'_>,
    ancestors: &[Node<'_>],
    source: &str,
) -> bool {
    let Some(&parent) = ancestors.last() else { return false };
    let (is_script, is_python) = (language.is_ecmascript(), language == Language::Python);
    if !is_script && !is_python && language != Language::Rust {
        return false;
    }
    match (node.kind(), parent.kind(), kind_above(ancestors, 2)) {
        (";", "empty_statement", holder) => is_script && holds_script_statements(holder),
        (";", "expression_statement", "block") if language == Language::Rust => {
            parent.named_child(0).is_some_and(is_jump)
        }
        (";", kind, _) => is_script && !matches!(kind, "for_statement" | "ERROR"),
        (",", "match_arm" | "interface_body" | "object_type", _) => true,
        (",", "where_clause", _) => node.end_byte() == parent.end_byte(),
        ("|", "union_type" | "or_pattern", _) => node.start_byte() == parent.start_byte(),
        ("(" | ")", "import_from_statement" | "with_clause", _) => true,
        ("(" | ")", "argument_list", "class_definition") => parent.named_child_count() == 0,
        (
            "(" | ")",
            "tuple" | "tuple_pattern",
            "assignment" | "return_statement" | "for_statement",
        ) => is_python && parent.named_child_count() > 1,
        ("(" | ")", "formal_parameters", "arrow_function") => {
            only_child(parent).is_some_and(|name| {
                text(name, source).chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
            })
        }
        ("(" | ")", "parenthesized_expression", holder) if is_script || is_python => {
            only_child(parent).is_some_and(|inner| groups_nothing(is_python, inner, holder, source))
        }
        ("{" | "}", "block", holder) => has_optional_braces(parent, holder, source),
        _ => false,
    }
}

pub fn holds_script_statements(kind: &str) -> bool {
    matches!(kind, "program" | "statement_block" | "class_body" | "switch_case" | "switch_default")
        || matches!(kind, "interface_body" | "object_type")
}

/// A Rust block that rustfmt puts around a value which does not fit on its line.
pub fn has_optional_braces(block: Node<'_>, holder: &str, source: &str) -> bool {
    matches!(holder, "match_arm" | "closure_expression")
        && only_child(block).is_some_and(|value| {
            !text(value, source).ends_with(';')
                || value.named_child(0).is_some_and(is_jump)
                    && value.kind() == "expression_statement"
        })
}

fn is_jump(node: Node<'_>) -> bool {
    matches!(node.kind(), "return_expression" | "break_expression" | "continue_expression")
}

fn only_child(node: Node<'_>) -> Option<Node<'_>> {
    let mut cursor = node.walk();
    let mut children = node.named_children(&mut cursor).filter(|child| !is_comment(*child));
    let first = children.next()?;
    children.next().is_none().then_some(first)
}

/// Whether `inner` means the same inside `holder` without parentheses around it.
fn groups_nothing(is_python: bool, inner: Node<'_>, holder: &str, source: &str) -> bool {
    let kind = inner.kind();
    if kind.starts_with("jsx_") {
        return true;
    }
    if matches!(kind, "sequence_expression" | "named_expression" | "yield" | "list_splat") {
        return false;
    }
    let is_whole_value = match holder {
        "return_statement"
        | "throw_statement"
        | "variable_declarator"
        | "assignment"
        | "augmented_assignment"
        | "assignment_expression"
        | "augmented_assignment_expression"
        | "arguments"
        | "argument_list"
        | "keyword_argument"
        | "pair"
        | "array"
        | "list"
        | "assert_statement"
        | "raise_statement"
        | "jsx_expression"
        | "public_field_definition" => true,
        "if_statement"
        | "elif_clause"
        | "while_statement"
        | "for_statement"
        | "with_item"
        | "expression_statement"
        | "function_definition"
        | "type" => is_python,
        // `() => ({})` gives an object, and `() => {}` nothing.
        "arrow_function" => !text(inner, source).starts_with('{'),
        _ => false,
    };
    // Nothing binds more tightly than these.
    let is_atom = is_python
        && matches!(
            kind,
            "identifier" | "attribute" | "call" | "subscript" | "string" | "concatenated_string"
        );
    is_whole_value || is_atom
}
