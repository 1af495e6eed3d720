//! A range of lines, as a type that cannot be mistaken for a range of bytes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Lines of a [`super::Source`], counted from 0, the end excluded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub start: usize,
    pub end: usize,
}

impl Lines {
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub const fn one(line: usize) -> Self {
        Self::new(line, line + 1)
    }

    pub fn len(self) -> usize {
        self.end.saturating_sub(self.start)
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn contains(self, line: usize) -> bool {
        self.start <= line && line < self.end
    }

    /// Whether the two share a line. An empty range shares none.
    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    pub fn iter(self) -> Range<usize> {
        self.start..self.end
    }
}

impl IntoIterator for Lines {
    type Item = usize;
    type IntoIter = Range<usize>;

    fn into_iter(self) -> Range<usize> {
        self.iter()
    }
}
