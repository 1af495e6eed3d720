//! The part of a view that belongs to one path, with what it rests on.

use std::sync::Arc;

use super::mended::{self, Mended};
use super::staleness::Dependencies;
use super::{FileView, Placed, coverage, place};
use crate::review::inputs::{Inputs, Lookup};
use crate::review::ledger::Stored;
use crate::text::{PathSet, RepoPath};

#[derive(Default)]
pub struct PathState {
    /// `None` for a path that the ledger knows and the change does not have.
    pub file: Option<Arc<FileView>>,
    pub findings: Vec<Arc<Placed>>,
    /// Findings of the ledger that were mended, as far as this path can tell.
    pub mended: Vec<Mended>,
    pub unread: Vec<RepoPath>,
    /// The paths whose text or records it was derived from, its own among them.
    consulted: Vec<RepoPath>,
    dependencies: Dependencies,
}

impl PathState {
    pub fn of(path: &RepoPath, inputs: &Inputs, stored: &Stored) -> Self {
        let lookup = Lookup::new(inputs);
        let entries = stored.entries_of(path, &inputs.terms.masks);
        let (mut file, mut findings, mut dependencies) =
            (None, Vec::new(), Dependencies::default());
        if let Some(input) = inputs.file(path) {
            dependencies = Dependencies::of(input, inputs, stored);
            let mut units = coverage::units(input, stored, &dependencies, &lookup);
            findings = place::findings(input, &mut units, &entries, stored, &lookup);
            file = Some(Arc::new(FileView::new(input.clone(), units)));
        }
        let mended = mended::among(&entries, file.as_deref(), &findings, stored, &lookup);

        let (mut consulted, unread) = lookup.finish();
        consulted.insert(path.clone());
        consulted.extend(stored.former_paths(path).iter().cloned());
        Self {
            file,
            findings: findings.into_iter().map(Arc::new).collect(),
            mended,
            unread: unread.into_iter().collect(),
            consulted: consulted.into_iter().collect(),
            dependencies,
        }
    }

    pub fn of_threads(inputs: &Inputs, stored: &Stored) -> Self {
        let lookup = Lookup::new(inputs);
        let findings = place::threads(stored, &lookup).into_iter().map(Arc::new).collect();
        let (consulted, unread) = lookup.finish();
        let (consulted, unread) = (consulted.into_iter().collect(), unread.into_iter().collect());
        Self { findings, consulted, unread, ..Self::default() }
    }

    /// Whether deriving it again would give the same.
    pub fn holds(
        &self,
        changed: &PathSet,
        has_same_decisions: bool,
        inputs: &Inputs,
        stored: &Stored,
    ) -> bool {
        let is_any_changed = |paths: &[RepoPath]| paths.iter().any(|path| changed.contains(path));
        let has_findings = !self.findings.is_empty() || !self.mended.is_empty();
        if !self.unread.is_empty() || is_any_changed(&self.consulted) {
            return false;
        }
        if !has_same_decisions
            && (has_findings || self.consulted.iter().any(|path| stored.has_entries(path)))
        {
            return false;
        }
        self.dependencies.are_unaffected(changed, inputs, stored)
    }
}
