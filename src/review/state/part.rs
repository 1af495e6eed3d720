//! The part of a view that belongs to one path, with what it rests on.

use std::collections::HashSet;
use std::sync::Arc;

use super::mended::{self, Mended};
use super::{FileView, Placed, coverage, place};
use crate::review::inputs::{Inputs, Lookup};
use crate::review::ledger::Stored;
use crate::text::RepoPath;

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
    /// The paths that its results depend on, and for each unit whether that makes it stale.
    depends_on: Vec<RepoPath>,
    outdated: Vec<bool>,
}

impl PathState {
    pub fn of(path: &RepoPath, inputs: &Inputs, stored: &Stored) -> Self {
        let (lookup, dependencies) = (Lookup::new(inputs), Lookup::new(inputs));
        let entries = stored.entries_of(path, &inputs.terms.masks);
        let (mut file, mut findings, mut outdated) = (None, Vec::new(), Vec::new());
        if let Some(input) = inputs.file(path) {
            outdated = coverage::outdated_units(input, stored, &dependencies);
            let mut units = coverage::units(input, stored, &outdated, &lookup);
            findings = place::findings(input, &mut units, &entries, stored, &lookup);
            file = Some(Arc::new(FileView::new(input.clone(), units)));
        }
        let mended = mended::among(&entries, file.as_deref(), &findings, stored, &lookup);

        let (mut consulted, mut unread) = lookup.finish();
        let (depends_on, unread_dependencies) = dependencies.finish();
        unread.extend(unread_dependencies);
        consulted.insert(path.clone());
        consulted.extend(stored.former_paths(path).iter().cloned());
        Self {
            file,
            findings: findings.into_iter().map(Arc::new).collect(),
            mended,
            unread: unread.into_iter().collect(),
            consulted: consulted.into_iter().collect(),
            depends_on: depends_on.into_iter().collect(),
            outdated,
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
        changed: &HashSet<RepoPath>,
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
        // Many files may depend on the one that is being typed in, and few on the very unit.
        match self.file.as_ref().filter(|_| is_any_changed(&self.depends_on)) {
            Some(file) => {
                let dependencies = Lookup::new(inputs);
                let outdated = coverage::outdated_units(&file.input, stored, &dependencies);
                let (depends_on, unread) = dependencies.finish();
                outdated == self.outdated
                    && unread.is_empty()
                    && depends_on.iter().all(|path| self.depends_on.contains(path))
            }
            None => true,
        }
    }
}
