//! Tells code from comments and strings.

use tree_sitter::{Node, Tree};

pub fn is_comment(node: Node<'_>) -> bool {
    matches!(node.kind(), "comment" | "line_comment" | "block_comment" | "html_comment")
}

/// Text in which every space counts.
pub fn is_string(node: Node<'_>) -> bool {
    // TypeScript's keyword `string` is an anonymous node of that kind.
    node.is_named()
        && matches!(
            node.kind(),
            "string"
                | "string_literal"
                | "raw_string"
                | "raw_string_literal"
                | "interpreted_string_literal"
                | "verbatim_string_literal"
                | "interpolated_string_expression"
                | "template_string"
                | "template_literal_type"
                | "encapsed_string"
                | "ansi_c_string"
                | "char_literal"
                | "character_literal"
                | "rune_literal"
                | "delimited_symbol"
                | "regex"
                | "heredoc"
                | "heredoc_body"
                | "nowdoc"
                | "shell_command_expression"
        )
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Code,
    Comment,
    String,
}

/// The innermost region around an offset.
pub fn at(tree: &Tree, offset: usize) -> Region {
    let mut region = Region::Code;
    let mut cursor = tree.walk();
    while cursor.goto_first_child_for_byte(offset).is_some() {
        let node = cursor.node();
        if !node.byte_range().contains(&offset) {
            break;
        }
        region = match node.kind() {
            "interpolation" | "template_substitution" | "command_substitution" => Region::Code,
            "jsx_text" | "text" => Region::String,
            _ if is_string(node) => Region::String,
            _ if is_comment(node) => Region::Comment,
            _ => region,
        };
    }
    region
}
