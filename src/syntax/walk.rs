//! The one tree walk. It keeps its own stack, so deep nesting cannot overflow the thread's.

use tree_sitter::{Node, Tree};

/// Visits nodes in file order with their ancestors, outermost first. `visit` says whether to descend.
pub fn walk<'t>(tree: &'t Tree, mut visit: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
    let mut cursor = tree.walk();
    let mut ancestors = Vec::new();
    loop {
        let node = cursor.node();
        if visit(node, &ancestors) && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            ancestors.pop();
        }
    }
}

/// The kind of the ancestor `levels` up, the parent being 1; empty above the root.
pub fn kind_above<'t>(ancestors: &[Node<'t>], levels: usize) -> &'t str {
    ancestors.len().checked_sub(levels).and_then(|at| ancestors.get(at)).map_or("", Node::kind)
}

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}
