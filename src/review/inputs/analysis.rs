//! All that follows from the two texts of one file.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::units;
use super::words::UnitWords;
use crate::agent::{Attention, attention};
use crate::checks::{self, Removed};
use crate::finding::{Finding, Unit, indent_of};
use crate::syntax::Outline;
use crate::text::{Digest, Span, diff};
use crate::workspace::Change;

/// Holds no syntax tree, since those are large.
pub struct Analysis {
    pub change: Change,
    /// In file order.
    pub units: Vec<AnalysedUnit>,
    /// What the checks found in the new text.
    pub checks: Vec<(Finding, Span)>,
    /// The functions that the change takes out of the file.
    pub removed: Option<Arc<Removed>>,
    pub added_lines: usize,
    pub removed_lines: usize,
    /// The index of the first unit with each key.
    by_key: HashMap<Digest, usize>,
}

pub struct AnalysedUnit {
    pub unit: Unit,
    pub attention: Attention,
    words: OnceLock<UnitWords>,
}

impl AnalysedUnit {
    pub fn new(unit: Unit, attention: Attention) -> Self {
        Self { unit, attention, words: OnceLock::new() }
    }

    pub fn words(&self) -> &UnitWords {
        self.words.get_or_init(|| UnitWords::of(&self.unit))
    }

    pub fn changes_code(&self) -> bool {
        self.attention != Attention::Comments
    }
}

impl Analysis {
    pub fn new(change: Change) -> Self {
        let old = Outline::of(&change.old_path, &change.old);
        let new = Outline::of(&change.path, &change.new);
        Self::with_outlines(change, [old, new])
    }

    /// `outlines` are the old text's and the new one's.
    pub fn with_outlines(change: Change, outlines: [Outline; 2]) -> Self {
        let Change { path, old_path, old, new, .. } = &change;
        let old_side = units::FileVersion { path: old_path, source: old, outline: &outlines[0] };
        let new_side = units::FileVersion { path, source: new, outline: &outlines[1] };
        let mut units = Vec::new();
        for unit in units::split(&old_side, &new_side) {
            let attention = attention(&unit, &outlines);
            units.push(AnalysedUnit::new(unit, attention));
        }
        let hunks = diff::hunks(old.as_str(), new.as_str());
        let checks = checks::CheckedFile::new(path, old, new, &outlines[1], &hunks).check();
        let removed = Removed::of(&change, [&outlines[0], &outlines[1]]).map(Arc::new);
        Self {
            checks,
            removed,
            added_lines: hunks.iter().map(|hunk| hunk.new.len()).sum(),
            removed_lines: hunks.iter().map(|hunk| hunk.old.len()).sum(),
            ..Self::of_units(change, units)
        }
    }

    /// With no findings of the checks, and no counts of lines.
    pub fn of_units(change: Change, units: Vec<AnalysedUnit>) -> Self {
        let keys = units.iter().enumerate().rev().map(|(index, unit)| (unit.unit.key, index));
        let by_key = keys.collect();
        let (checks, removed) = (Vec::new(), None);
        Self { change, units, checks, removed, added_lines: 0, removed_lines: 0, by_key }
    }

    pub fn index_of(&self, key: Digest) -> Option<usize> {
        self.by_key.get(&key).copied()
    }
}

/// Ignores white space. 0 for a line too plain to tell one piece of code from another.
pub fn line_hash(line: &str) -> u32 {
    if !line.contains(char::is_alphanumeric) {
        return 0;
    }
    Digest::of([line.split_whitespace().collect::<String>()]).short()
}

pub fn line_hashes(unit: &Unit) -> Vec<u32> {
    let text = if unit.is_deletion() { unit.old_text() } else { unit.new_text() };
    text.lines().map(line_hash).collect()
}

/// Of each line with its spacing and its indentation, either of which can carry meaning.
/// 0 for a blank line.
pub fn exact_line_hashes(unit: &Unit) -> Vec<u32> {
    let hash = |line: &str| {
        if line.trim().is_empty() { 0 } else { Digest::of([indent_of(line), line.trim()]).short() }
    };
    unit.new_text().lines().map(hash).collect()
}
