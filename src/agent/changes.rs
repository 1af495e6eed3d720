//! Which lines of a unit changed.

use crate::finding::Unit;
use crate::text::Lines;
use crate::text::diff::{self, Hunk};

/// The hunks inside a unit, in the lines of its files.
pub fn unit_hunks(unit: &Unit) -> Vec<Hunk> {
    let shift = |lines: Lines, by: usize| Lines::new(lines.start + by, lines.end + by);
    let in_file = |hunk: Hunk| Hunk {
        old: shift(hunk.old, unit.old_lines.start),
        new: shift(hunk.new, unit.new_lines.start),
    };
    diff::hunks(unit.old_text(), unit.new_text()).into_iter().map(in_file).collect()
}
