//! All that follows from the two texts of one file.

use std::sync::{Arc, PoisonError};

use super::{Project, units};
use crate::agent::{Attention, attention};
use crate::checks;
use crate::finding::{Finding, Unit};
use crate::syntax::Outline;
use crate::text::{Digest, RepoPath, Span, diff};
use crate::workspace::Change;

pub struct Analysis {
    pub change: Change,
    /// The functions that the change takes away.
    pub lost: Option<Arc<checks::Removed>>,
    pub units: Vec<(Unit, Attention)>,
    pub checks: Vec<(Finding, Span)>,
    pub added: usize,
    pub removed: usize,
}

/// The trees of the file that is being typed in.
pub struct Edited {
    path: RepoPath,
    old: Outline,
    last: Outline,
}

impl Analysis {
    fn new(change: Change) -> Self {
        let outlines =
            [Outline::of(&change.old_path, &change.old), Outline::of(&change.path, &change.new)];
        Self::of(change, outlines)
    }

    fn of(change: Change, outlines: [Outline; 2]) -> Self {
        let Change { path, old_path, old, new, .. } = &change;
        let old_side = units::FileVersion { path: old_path, source: old, outline: &outlines[0] };
        let new_side = units::FileVersion { path, source: new, outline: &outlines[1] };
        let units = units::split(&old_side, &new_side).into_iter().map(|unit| {
            let attention = attention(&unit, &outlines);
            (unit, attention)
        });
        let units = units.collect();
        let hunks = diff::hunks(old.as_str(), new.as_str());
        let checks = checks::CheckedFile::new(path, old, new, &outlines[1], &hunks).check();
        let (added, removed) =
            hunks.iter().fold((0, 0), |(a, r), it| (a + it.new.len(), r + it.old.len()));

        let lost = checks::Removed::of(&change, outlines.each_ref()).map(Arc::new);
        Self { lost, units, checks, added, removed, change }
    }
}

impl Project {
    pub(super) fn analyse(&self, change: Change) -> Arc<Analysis> {
        let known = self.analyses.get(&change.path).map(|analysis| analysis.clone());
        if let Some(known) = known.as_ref().filter(|known| known.change == change) {
            return known.clone();
        }
        // Stored quotes hold masks, which only the text that they came from can undo.
        match &known {
            Some(known) => self.masks().learn_edit(&known.change.new, &change.new),
            None => self.masks().learn(change.new.as_str()),
        }
        let is_edited = known.is_some_and(|known| known.change.old == change.old);
        if !is_edited {
            self.masks().learn(change.old.as_str());
        }
        let analysis = Arc::new(match is_edited {
            true => self.analyse_edit(change),
            false => self.recall(&change).unwrap_or_else(|| {
                let analysis = Analysis::new(change);
                self.remember(&analysis);
                analysis
            }),
        });
        self.analyses.insert(analysis.change.path.clone(), analysis.clone());
        analysis
    }

    /// Lets go of what only makes the next edit quicker.
    pub fn rest(&self) {
        *self.last_edited.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// The next edit is likely in the same file, so its trees are kept to parse from.
    pub(super) fn analyse_edit(&self, change: Change) -> Analysis {
        let slot = || self.last_edited.lock().unwrap_or_else(PoisonError::into_inner);
        let last =
            slot().take().filter(|it| it.path == change.path && *it.old.source() == change.old);
        let Edited { path, old, last } = last.unwrap_or_else(|| {
            let old = Outline::of(&change.old_path, &change.old);
            Edited { path: change.path.clone(), last: old.clone(), old }
        });
        let new = last.after_edit(&path, &change.new);
        *slot() = Some(Edited { path, old: old.clone(), last: new.clone() });
        Analysis::of(change, [old, new])
    }
}

/// 0 for a line too plain to tell one piece of code from another.
pub fn line_hash(line: &str) -> u32 {
    match line.contains(char::is_alphanumeric) {
        true => Digest::of([line.split_whitespace().collect::<String>()]).short(),
        false => 0,
    }
}

pub fn line_hashes(unit: &Unit) -> Vec<u32> {
    let text = if unit.is_deletion() { unit.old_text() } else { unit.new_text() };
    text.lines().map(line_hash).collect()
}
