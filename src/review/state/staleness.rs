//! Whether the changed code that results rest on still stands.

use std::collections::HashMap;

use crate::review::inputs::words::word_hash;
use crate::review::inputs::{ChangedFile, Inputs};
use crate::review::ledger::Stored;
use crate::store::{Dependency, UnitResult};
use crate::text::{PathMap, PathSet, RepoPath};

/// Those of one file's results, each once and with whether it holds. They are kept by the path that
/// they point at, so that an edit makes only the few that point at its file be looked at again.
#[derive(Default)]
pub struct Dependencies(PathMap<HashMap<Dependency, bool>>);

impl Dependencies {
    pub fn of(file: &ChangedFile, inputs: &Inputs, stored: &Stored) -> Self {
        let mut all = Self::default();
        for analysed in &file.analysis.units {
            let Some(result) = stored.result(file.path(), analysed.unit.key) else { continue };
            for dependency in &result.dependencies {
                let of_path = all.0.entry(dependency.path.clone()).or_default();
                if !of_path.contains_key(dependency) {
                    of_path.insert(dependency.clone(), holds(dependency, inputs, stored));
                }
            }
        }
        all
    }

    /// `result` must be one of the file's.
    pub fn outdate(&self, result: &UnitResult) -> bool {
        let holds = |dependency: &Dependency| {
            self.0.get(&dependency.path).and_then(|of_path| of_path.get(dependency)) == Some(&true)
        };
        !result.dependencies.iter().all(holds)
    }

    /// Whether each is as it was, now that the files at `changed` are different.
    pub fn are_unaffected(&self, changed: &PathSet, inputs: &Inputs, stored: &Stored) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let mut touched = changed.iter().filter_map(|path| self.0.get(path)).flatten();
        touched.all(|(dependency, held)| holds(dependency, inputs, stored) == *held)
    }
}

pub fn is_outdated(result: &UnitResult, inputs: &Inputs, stored: &Stored) -> bool {
    !result.dependencies.iter().all(|dependency| holds(dependency, inputs, stored))
}

fn holds(dependency: &Dependency, inputs: &Inputs, stored: &Stored) -> bool {
    let is_at =
        |path: &RepoPath| inputs.file(path).is_some_and(|file| is_in(file, dependency, stored));
    // Git knows no former name of a file that the branch added. The store does.
    is_at(&dependency.path)
        || inputs.renames.get(&dependency.path).is_some_and(is_at)
        || stored.present_path(&dependency.path).is_some_and(is_at)
}

fn is_in(file: &ChangedFile, dependency: &Dependency, stored: &Stored) -> bool {
    if file.analysis.index_of(dependency.key).is_some()
        || file.branch_keys.values().any(|key| *key == dependency.key)
        || stored.is_replaced(file.path(), dependency.key)
    {
        return true;
    }
    let Some((name, words)) = dependency.marks.as_deref().and_then(<[u32]>::split_first) else {
        return false;
    };
    let units = file.analysis.units.iter();
    let namesakes: Vec<_> =
        units.filter(|unit| unit.changes_code() && word_hash(&unit.unit.name) == *name).collect();
    let is_altered = |word: &u32| namesakes.iter().any(|unit| unit.words().altered.contains(word));
    !namesakes.is_empty() && words.iter().all(is_altered)
}
