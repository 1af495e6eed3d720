//! What gets reviewed.

use serde::{Deserialize, Serialize};

use crate::text::{Digest, Lines, RepoPath, Source};

/// Changed lines, grown to the function, type or block that holds them.
#[derive(Clone, Debug)]
pub struct Unit {
    /// Hash of the name, the setting, and the old and new text without layout. The store adds
    /// the path, and keeps it apart so that a renamed file finds its results.
    pub key: Digest,
    /// Hash of what gives its position a meaning. The default where position means nothing.
    pub setting: Digest,
    /// Hash of the new text without layout.
    pub text: Digest,
    pub position: UnitPosition,
    pub path: RepoPath,
    /// The qualified symbol, such as `Stats.mean`; empty at the top level of a file.
    pub name: String,
    pub kind: UnitKind,
    /// The whole file now, and at the base.
    pub new: Source,
    pub old: Source,
    /// Empty for a deletion, and then marks where the text stood.
    pub new_lines: Lines,
    /// Empty for new code.
    pub old_lines: Lines,
    /// False while it has a syntax error that the base lacks: someone is probably typing.
    pub parses: bool,
}

/// What a reader needs in order to see where a unit stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitPosition {
    /// Its setting is not the one that it had at the base.
    pub is_moved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnitKind {
    Function,
    Type,
    /// Top-level code, a part of a large symbol, or text without a grammar.
    Block,
}

impl Unit {
    pub fn new_text(&self) -> &str {
        self.new.lines(self.new_lines)
    }

    pub fn old_text(&self) -> &str {
        self.old.lines(self.old_lines)
    }

    pub fn is_deletion(&self) -> bool {
        self.new_lines.is_empty()
    }
}
