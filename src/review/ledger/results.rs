//! Reads and writes the results of one file's units.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::Ledger;
use crate::finding::State;
use crate::review::inputs::{ChangedFile, Inputs, line_hashes};
use crate::review::{UnitView, View};
use crate::store::{Entry, UnitResult};
use crate::text::{Digest, RepoPath};
use crate::workspace::ChangeKind;

/// What the store has for one changed file.
#[derive(Default)]
pub struct FileRecords {
    /// By the key of each unit that has one.
    pub results: HashMap<Digest, Arc<UnitResult>>,
    pub orphans: Vec<Arc<UnitResult>>,
    /// The keys that those results replace.
    pub replaced: HashSet<Digest>,
    /// Its path at the base, and the paths at which its results were made.
    pub former_paths: Vec<RepoPath>,
    /// The keys of the results that it showed last, the newest first.
    pub latest: Vec<Digest>,
    /// Each key that was looked up, so that the next edit need not ask again.
    looked_up: HashMap<Digest, Option<Arc<UnitResult>>>,
    with_old_keys: Vec<Arc<UnitResult>>,
}

/// Says whether a file's code has left a path, given the results that were found for its keys.
type HasLeft<'a> = &'a dyn Fn(&RepoPath, &[UnitResult]) -> bool;

impl Ledger {
    /// `known` was read for an earlier text of the file, and nothing of it was written since.
    pub(super) fn read_file(
        &self,
        file: &ChangedFile,
        inputs: &Inputs,
        known: Option<&FileRecords>,
        exists: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<FileRecords> {
        let change = file.change();
        let mut records = FileRecords::default();
        match known {
            Some(known) => {
                records.former_paths = known.former_paths.clone();
                records.latest = known.latest.clone();
                records.with_old_keys = known.with_old_keys.clone();
            }
            None => {
                if change.old_path != change.path {
                    records.former_paths.push(change.old_path.clone());
                }
                for path in [&change.path].into_iter().chain(&records.former_paths) {
                    if inputs.terms.has_history {
                        records.latest.extend(self.store.latest(&self.repo, &self.name, path)?);
                    }
                    let old = self.store.results_with_old_keys(&self.repo, path)?.into_iter();
                    records
                        .with_old_keys
                        .extend(old.map(|result| Arc::new(self.moved(result, &change.path))));
                }
            }
        }

        let has_left = |path: &RepoPath, found: &[UnitResult]| {
            !exists(path) || inputs.file(path).is_some_and(|old| is_shim_for(old, file, found))
        };
        let units = || file.analysis.units.iter().map(|unit| &unit.unit);
        let keys = units().map(|unit| unit.key).chain(file.branch_keys.values().copied());
        self.look_up(file, keys.collect(), known, &mut records, &has_left)?;
        for unit in units() {
            let under = |key: &Digest| records.looked_up.get(key)?.as_ref();
            let with_old_key = || {
                let named = |result: &&Arc<UnitResult>| *result.name == unit.name;
                let mut namesakes = records.with_old_keys.iter().rev().filter(named).peekable();
                let lines = namesakes.peek().map(|_| line_hashes(unit))?;
                namesakes.find(|result| result.lines == lines)
            };
            let of_branch = || under(file.branch_keys.get(&unit.key)?);
            if let Some(result) = under(&unit.key).or_else(of_branch).or_else(with_old_key) {
                records.replaced.extend(&result.replaces);
                records.results.insert(unit.key, result.clone());
            }
        }

        if units().any(|unit| !records.results.contains_key(&unit.key)) {
            let shown: HashSet<Digest> =
                records.results.values().map(|result| result.key).collect();
            let mut keys = records.latest.clone();
            keys.retain(|key| !shown.contains(key));
            self.look_up(file, keys.clone(), known, &mut records, &has_left)?;
            records.orphans =
                keys.iter().filter_map(|key| records.looked_up.get(key)?.clone()).collect();
        }
        Ok(records)
    }

    fn look_up(
        &self,
        file: &ChangedFile,
        mut keys: Vec<Digest>,
        known: Option<&FileRecords>,
        records: &mut FileRecords,
        has_left: HasLeft,
    ) -> Result<()> {
        keys.retain(|key| {
            let result = known.and_then(|known| known.looked_up.get(key));
            records.looked_up.insert(*key, result.cloned().flatten());
            result.is_none()
        });
        let results = self.results_of(file, &keys, has_left)?;
        for result in &results {
            if result.path != *file.path() && !records.former_paths.contains(&result.path) {
                records.former_paths.push(result.path.clone());
            }
        }
        for result in best(results, file) {
            records.looked_up.insert(result.key, Some(Arc::new(self.moved(result, file.path()))));
        }
        Ok(())
    }

    /// The file's results for these keys, also from before a rename.
    fn results_of(
        &self,
        file: &ChangedFile,
        keys: &[Digest],
        has_left: HasLeft,
    ) -> Result<Vec<UnitResult>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let change = file.change();
        let mut stored = self.store.results(&self.repo, keys)?;
        let mut paths: HashSet<_> = stored.iter().map(|result| result.path.clone()).collect();
        paths.retain(|path| {
            *path == change.path
                || *path == change.old_path
                || change.kind != ChangeKind::Modified && has_left(path, &stored)
        });
        stored.retain(|result| paths.contains(&result.path));
        Ok(stored)
    }

    /// What the store has for these keys at this moment, which another process may have changed.
    pub(in crate::review) fn results_now(
        &self,
        file: &ChangedFile,
        keys: &[Digest],
    ) -> Result<HashMap<Digest, UnitResult>> {
        let results = best(self.results_of(file, keys, &|_, _| false)?, file).into_iter();
        Ok(results.map(|result| (result.key, self.moved(result, file.path()))).collect())
    }

    /// `result` as if its file had always been at `path`.
    fn moved(&self, mut result: UnitResult, path: &RepoPath) -> UnitResult {
        let old = std::mem::replace(&mut result.path, path.clone());
        if old != *path {
            for finding in &mut result.findings {
                *finding = finding.changed(&self.masks, |moved| moved.follow_rename(&old, path));
            }
            for dependency in result.dependencies.iter_mut().filter(|other| other.path == old) {
                dependency.path = path.clone();
            }
        }
        result
    }

    pub(in crate::review) fn put_results(&self, results: &[UnitResult]) -> Result<()> {
        if results.is_empty() { Ok(()) } else { self.store.put_results(&self.repo, results) }
    }

    /// Stores the results of a review of `units`, in place of those that stood in for them.
    pub(in crate::review) fn put_review(
        &self,
        view: &View,
        units: &[&UnitView],
        results: &[UnitResult],
    ) -> Result<()> {
        self.note_flawed_texts(view, units)?;
        // Before the old results go, so that no view finds them gone and the new ones missing.
        self.put_results(results)?;
        if !view.inputs.terms.has_history {
            return Ok(());
        }
        for of_file in units.chunk_by(|a, b| a.unit.path == b.unit.path) {
            let path = &of_file[0].unit.path;
            let keys: Vec<_> = of_file.iter().map(|view| view.unit.key).collect();
            // An earlier result stays for as long as another part of its code awaits review.
            let siblings = view.file(path).into_iter().flat_map(|file| &file.units);
            let waiting = siblings
                .filter(|other| !other.earlier.is_empty() && !keys.contains(&other.unit.key));
            let needed: HashSet<_> =
                waiting.flat_map(|other| &other.earlier).map(|result| result.key).collect();
            let stood_in = of_file.iter().flat_map(|view| view.results()).map(|result| result.key);
            let spent: Vec<_> = stood_in.filter(|key| !needed.contains(key)).collect();
            self.store.change_latest(&self.repo, &self.name, path, &keys, &spent)?;
        }
        Ok(())
    }

    /// Notes that the present text of `units` has the findings that it shows, so that a review which
    /// misses one does not call it fixed. The entry of a hidden finding is not kept up to date, and
    /// one of the first release names no text.
    fn note_flawed_texts(&self, view: &View, units: &[&UnitView]) -> Result<()> {
        let mut entries = Vec::new();
        for of_file in units.chunk_by(|a, b| a.unit.path == b.unit.path) {
            let path = &of_file[0].unit.path;
            let Some(file) = view.file(path) else { continue };
            let stored = self.store.entries_of(&self.repo, &self.name, path)?;
            for placed in view.findings.iter().filter(|placed| placed.finding.path == *path) {
                let stands =
                    matches!(placed.state, State::Open | State::Dismissed | State::Suppressed);
                let holder = file.holder(placed);
                let holder = holder.filter(|one| of_file.iter().any(|own| own.id() == one.id()));
                let id = &placed.finding.id;
                let entry = stored.iter().find(|entry| entry.finding.id == *id);
                let (true, Some(holder), Some(entry)) =
                    (stands, holder, entry.or(view.stored.entry(path, id)))
                else {
                    continue;
                };
                // The first release cut some units elsewhere, which cannot be told from an edit.
                let may_be_unedited = entry.flawed_text.is_none()
                    && holder.earlier.iter().any(|result| result.has_old_key);
                let flawed_text = Some(holder.unit.text);
                if (holder.result.is_some() || may_be_unedited) && entry.flawed_text != flawed_text
                {
                    let finding = placed.finding.clone();
                    entries.push(Entry { finding, flawed_text, ..entry.clone() });
                }
            }
        }
        self.store.change_entries(&self.repo, &self.name, &entries, &[])
    }
}

/// One result for each key: that of today's profile, or else the newest.
fn best(mut results: Vec<UnitResult>, file: &ChangedFile) -> Vec<UnitResult> {
    let profile = file.brief.as_ref().map(|brief| brief.profile);
    results.sort_by_key(|result| {
        (!result.has_old_key, Some(result.profile) == profile, result.path == *file.path())
    });
    let by_key: HashMap<_, _> = results.into_iter().map(|result| (result.key, result)).collect();
    by_key.into_values().collect()
}

/// Whether `old` is what little was left when most of `new` moved out of it. Git shows no rename
/// then, if the branch added both.
fn is_shim_for(old: &ChangedFile, new: &ChangedFile, found: &[UnitResult]) -> bool {
    let of_old = found.iter().filter(|result| result.path == *old.path());
    let moved: HashSet<Digest> = of_old.map(|result| result.key).collect();
    old.change().kind == ChangeKind::Added
        && 4 * old.change().new.line_count() <= new.change().new.line_count()
        && 2 * moved.len() > new.analysis.units.len()
        && moved.iter().all(|key| old.analysis.index_of(*key).is_none())
}
