//! Units for tests.

use crate::finding::{Unit, UnitKind};
use crate::text::{Digest, RepoPath, Source};

/// One unit that covers both texts whole.
pub fn unit(path: &str, old: &str, new: &str) -> Unit {
    let (old, new) = (Source::new(old), Source::new(new));
    Unit {
        key: Digest::of([old.as_str(), new.as_str()]),
        setting: Digest::default(),
        text: Digest::of([new.as_str()]),
        position: Default::default(),
        path: RepoPath::new(path).unwrap(),
        name: String::new(),
        kind: UnitKind::Block,
        new_lines: new.all_lines(),
        old_lines: old.all_lines(),
        new,
        old,
        parses: true,
    }
}
