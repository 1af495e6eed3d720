//! Which lines of a unit changed.

use crate::finding::Unit;
use crate::text::Lines;
use crate::text::diff::{self, Hunk};

/// The hunks inside a unit, in the lines of its files. A move adds all its lines to their place.
pub fn unit_hunks(unit: &Unit) -> Vec<Hunk> {
    let shift = |lines: Lines, by: usize| Lines::new(lines.start + by, lines.end + by);
    let in_file = |hunk: Hunk| Hunk {
        old: shift(hunk.old, unit.old_lines.start),
        new: shift(hunk.new, unit.new_lines.start),
    };
    let hunks = diff::hunks(unit.old_text(), unit.new_text());
    if hunks.is_empty() && unit.position.is_moved {
        let place = Lines::new(unit.old_lines.start, unit.old_lines.start);
        return vec![Hunk { old: place, new: unit.new_lines }];
    }
    hunks.into_iter().map(in_file).collect()
}
