//! Keeps a file's units in the store, so that a later process need not parse the same two texts.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::agent::Attention;
use crate::checks::Removed;
use crate::finding::{Unit, UnitKind, UnitPosition};
use crate::review::inputs::{AnalysedUnit, Analysis};
use crate::store::Note;
use crate::text::secrets::Maskable;
use crate::text::{Digest, Lines};
use crate::workspace::Change;

/// Smaller files are parsed in about the time that it takes to write a note.
const LEAST_BYTES: usize = 2000;

/// Another build may cut units differently, whatever its version says.
static BUILD: LazyLock<String> = LazyLock::new(|| {
    let stamp = std::env::current_exe().ok().and_then(|file| crate::git::stat(&file));
    format!("{} {stamp:?}", env!("CARGO_PKG_VERSION"))
});

#[derive(Serialize, Deserialize)]
struct CachedAnalysis {
    /// Of the build and both texts.
    input: Digest,
    units: Vec<CachedUnit>,
    removed: Option<Arc<Removed>>,
    added_lines: usize,
    removed_lines: usize,
}

#[derive(Serialize, Deserialize)]
struct CachedUnit {
    key: Digest,
    setting: Digest,
    text: Digest,
    name: String,
    kind: UnitKind,
    old_lines: Lines,
    new_lines: Lines,
    position: UnitPosition,
    parses: bool,
    attention: Attention,
}

impl Note for CachedAnalysis {
    const KIND: &str = "units";
}

impl Maskable for CachedAnalysis {
    fn texts(&mut self) -> Vec<&mut String> {
        self.units.iter_mut().map(|unit| &mut unit.name).collect()
    }
}

impl Ledger {
    /// From the store if it has the analysis of these two texts. Otherwise it has it afterwards.
    pub(in crate::review) fn analysis(&self, change: &Change) -> Analysis {
        let Change { path, old_path, old, new, .. } = change;
        if old.as_str().len() + new.as_str().len() < LEAST_BYTES {
            return Analysis::new(change.clone());
        }
        let input = Digest::of([&BUILD, old_path.as_str(), old.as_str(), new.as_str()]);
        let cached = self.note::<CachedAnalysis>(path.as_str()).unwrap_or_default();
        if let Some(cached) = cached.filter(|cached| cached.input == input) {
            return cached.into_analysis(change);
        }
        let analysis = Analysis::new(change.clone());
        // A name with a secret in it would come back as another name.
        let is_plain = |unit: &AnalysedUnit| self.masks.mask(&unit.unit.name) == unit.unit.name;
        if analysis.checks.is_empty() && analysis.units.iter().all(is_plain) {
            // Without it, the file is only parsed again.
            let _ = self.put_note(path.as_str(), CachedAnalysis::of(&analysis, input));
        }
        analysis
    }
}

impl CachedAnalysis {
    fn of(analysis: &Analysis, input: Digest) -> Self {
        let unit = |AnalysedUnit { unit, attention, .. }: &AnalysedUnit| CachedUnit {
            key: unit.key,
            setting: unit.setting,
            text: unit.text,
            name: unit.name.clone(),
            kind: unit.kind,
            old_lines: unit.old_lines,
            new_lines: unit.new_lines,
            position: unit.position,
            parses: unit.parses,
            attention: *attention,
        };
        Self {
            input,
            units: analysis.units.iter().map(unit).collect(),
            removed: analysis.removed.clone(),
            added_lines: analysis.added_lines,
            removed_lines: analysis.removed_lines,
        }
    }

    fn into_analysis(self, change: &Change) -> Analysis {
        let unit = |cached: CachedUnit| {
            let unit = Unit {
                key: cached.key,
                setting: cached.setting,
                text: cached.text,
                path: change.path.clone(),
                name: cached.name,
                kind: cached.kind,
                new: change.new.clone(),
                old: change.old.clone(),
                new_lines: cached.new_lines,
                old_lines: cached.old_lines,
                position: cached.position,
                parses: cached.parses,
            };
            AnalysedUnit::new(unit, cached.attention)
        };
        let mut analysis =
            Analysis::of_units(change.clone(), self.units.into_iter().map(unit).collect());
        analysis.removed = self.removed;
        analysis.added_lines = self.added_lines;
        analysis.removed_lines = self.removed_lines;
        analysis
    }
}
