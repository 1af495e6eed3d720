//! Units for tests.

use crate::finding::{Unit, UnitKind};
use crate::text::{Digest, RepoPath, Source};

/// One unit that covers both texts whole.
pub fn unit(path: &str, old: &str, new: &str) -> Unit {
    let (old, new) = (Source::new(old), Source::new(new));
    Unit {
        key: Digest::of([old.as_str(), new.as_str()]),
        path: RepoPath::new(path).unwrap(),
        name: String::new(),
        kind: UnitKind::Block,
        new_lines: 0..new.line_count(),
        old_lines: 0..old.line_count(),
        new,
        old,
        parses: true,
    }
}
