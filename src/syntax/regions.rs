//! Tells code from comments and strings.

use tree_sitter::{Node, Tree};

use super::walk::walk;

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

/// The offset at which each region starts.
pub struct Regions(Vec<(usize, Region)>);

impl Regions {
    pub fn of(tree: &Tree) -> Self {
        let mut starts = Vec::new();
        // The regions around the walk's position, by their ends.
        let mut open: Vec<(usize, Region)> = Vec::new();
        let close = |open: &mut Vec<(usize, Region)>, starts: &mut Vec<_>, at: usize| {
            while let Some((end, _)) = open.pop_if(|(end, _)| *end <= at) {
                starts.push((end, open.last().map_or(Region::Code, |&(_, outer)| outer)));
            }
        };
        walk(tree, |node, _| {
            close(&mut open, &mut starts, node.start_byte());
            let region = match node.kind() {
                "interpolation" | "template_substitution" | "command_substitution" => Region::Code,
                "jsx_text" | "text" => Region::String,
                _ if is_string(node) => Region::String,
                _ if is_comment(node) => Region::Comment,
                _ => return true,
            };
            starts.push((node.start_byte(), region));
            open.push((node.end_byte(), region));
            true
        });
        close(&mut open, &mut starts, usize::MAX);
        Self(starts)
    }

    pub fn at(&self, offset: usize) -> Region {
        let before = &self.0[..self.0.partition_point(|&(at, _)| at <= offset)];
        before.last().map_or(Region::Code, |&(_, region)| region)
    }
}
