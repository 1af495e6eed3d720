//! The state of a review for one set of buffers. Making one asks no model.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::Subject;
use super::analysis::Analysis;
use super::{Basis, Coverage, Placed, Project, Pulled, earlier};
use crate::agent::{Attention, Brief, Tier, is_guidance};
use crate::finding::Unit;
use crate::store::Dismissal;
use crate::store::{Recheck, UnitResult};
use crate::text::{Digest, RepoPath, Source};
use crate::threads::in_parallel;
use crate::workspace::{Buffers, Change, ChangeKind, Scope, Snapshot, Target};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UnitId {
    pub path: RepoPath,
    pub key: Digest,
}

impl UnitId {
    pub fn of(unit: &Unit) -> Self {
        Self { path: unit.path.clone(), key: unit.key }
    }
}

pub struct UnitView {
    pub unit: Unit,
    pub attention: Attention,
    /// `Skipped`, `Cached`, `Stale` or `Pending`.
    pub coverage: Coverage,
    pub reason: Option<&'static str>,
    pub result: Option<UnitResult>,
    /// While there is no result: those of this code before it was edited.
    pub earlier: Vec<UnitResult>,
    /// Findings of `result` to verify again, because their evidence changed.
    pub rechecks: Vec<Recheck>,
}

pub struct FileView {
    pub(super) analysis: Arc<Analysis>,
    pub brief: Option<Brief>,
    pub units: Vec<UnitView>,
}

impl FileView {
    pub fn change(&self) -> &Change {
        &self.analysis.change
    }
}

pub struct View {
    pub basis: Arc<Basis>,
    pub snapshot: Snapshot,
    /// By path.
    pub files: Vec<FileView>,
    /// In every state: open ones first, then worst first, then by place.
    pub findings: Vec<Placed>,
    /// Teammates' open threads on the pull request. They never gate.
    pub threads: Vec<Placed>,
    pub(super) pulled: Pulled,
    /// This user's, oldest first.
    pub(super) dismissals: Vec<Dismissal>,
    /// Other files that evidence and decisions point into.
    unchanged: dashmap::DashMap<RepoPath, Option<Source>>,
}

impl View {
    /// Blocks on the parser and the store.
    pub fn new(basis: &Arc<Basis>, buffers: &Buffers) -> Result<Arc<Self>> {
        let project = &basis.project;
        let (changes, snapshot) = basis.comparison.with_buffers(buffers)?;
        let changed: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
        project.analyses.retain(|path, _| changed.contains(path));
        let pulled = match &basis.subject.pull_request {
            Some((_, pulled)) => pulled.clone(),
            None => project.store().note(&project.id, &basis.ledger)?.unwrap_or_default(),
        };
        // A pull request is judged alike on every machine, whoever runs the review.
        let dismissals = match basis.subject.pull_request {
            Some(_) => Vec::new(),
            None => project.store().dismissals(&project.id)?,
        };
        let (files, findings, threads, unchanged) = Default::default();
        let mut view = Self {
            basis: basis.clone(),
            snapshot,
            files,
            findings,
            threads,
            pulled,
            dismissals,
            unchanged,
        };
        view.files = in_parallel(&changes, |change| project.analyse(change.clone()))
            .into_iter()
            .map(|analysis| FileView {
                brief: basis.brief(&analysis.change.path),
                analysis,
                units: Vec::new(),
            })
            .collect();
        let units: Vec<_> =
            view.files.iter().map(|file| view.units_of(file)).collect::<Result<_>>()?;
        view.files.iter_mut().zip(units).for_each(|(file, units)| file.units = units);
        view.mark_stale();
        view.place_findings()?;
        let only = &basis.subject.only;
        let is_wanted = |path: &RepoPath| only.is_empty() || only.iter().any(|it| it.holds(path));
        view.files.retain(|file| is_wanted(&file.change().path));
        view.findings.retain(|placed| is_wanted(&placed.finding.path));
        Ok(Arc::new(view))
    }

    /// Of the files alone, for a door that has no buffers. Faulty guidance is an error there.
    pub fn of_files(project: &Arc<Project>, subject: Subject) -> Result<Arc<Self>> {
        Self::new(&Basis::checked(project, subject)?, &Buffers::new())
    }

    /// The same text, with what the store has learnt since.
    pub fn again(&self) -> Result<Arc<Self>> {
        let is_patch = matches!(self.basis.subject.target, Target::Patch(_));
        Self::new(
            &self.basis,
            if is_patch { const { &Buffers::new() } } else { &self.snapshot.buffers },
        )
    }

    pub fn project(&self) -> &Arc<Project> {
        &self.basis.project
    }

    /// Whether a model reviews here, or only the checks.
    pub fn has_model(&self) -> bool {
        self.project().agent.is_some() && self.basis.guidance.is_ok()
    }

    pub fn file(&self, path: &RepoPath) -> Option<&FileView> {
        let index = self.files.binary_search_by(|file| file.change().path.cmp(path)).ok()?;
        self.files.get(index)
    }

    pub fn units(&self) -> impl Iterator<Item = &UnitView> {
        self.files.iter().flat_map(|file| &file.units)
    }

    pub fn unit(&self, id: &UnitId) -> Option<&UnitView> {
        self.file(&id.path)?.units.iter().find(|it| it.unit.key == id.key)
    }

    /// Whether each path that was asked for names something, so that a typing error is not approved.
    pub fn check_paths(&self) -> Result<()> {
        let root = self.project().repository.root();
        for path in &self.basis.subject.only {
            let is_changed = self.files.iter().any(|it| path.holds(&it.change().path));
            anyhow::ensure!(
                is_changed || path.under(root).exists(),
                "there is no file or folder {path}"
            );
        }
        Ok(())
    }

    /// A file's present text, changed or not.
    pub(super) fn text(&self, path: &RepoPath) -> Option<Source> {
        match self.file(path).map(FileView::change).filter(|change| change.skipped.is_none()) {
            Some(change) => (change.kind != ChangeKind::Deleted).then(|| change.new.clone()),
            None => {
                let read = || {
                    self.snapshot
                        .read(path)
                        .ok()
                        .inspect(|text| self.project().masks().learn(text.as_str()))
                };
                self.unchanged.entry(path.clone()).or_insert_with(read).clone()
            }
        }
    }

    /// The stored results for `keys` that belong to this file, also from before a rename.
    /// Of several for one key, that of today's profile counts, or else the newest.
    pub(super) fn results_of(
        &self,
        change: &Change,
        keys: &[Digest],
    ) -> Result<HashMap<Digest, UnitResult>> {
        let project = self.project();
        let mut stored = project.store().results(&project.id, keys)?;
        let own: HashSet<_> = stored
            .iter()
            .filter(|it| it.path == change.path)
            .map(|it| (it.key, it.profile))
            .collect();
        let was_this_file = |path: &RepoPath| {
            *path == change.old_path
                || change.kind != ChangeKind::Modified && self.text(path).is_none()
        };
        stored.retain(|it| {
            it.path == change.path
                || !own.contains(&(it.key, it.profile)) && was_this_file(&it.path)
        });
        let profile = self.file(&change.path).and_then(|file| Some(file.brief.as_ref()?.profile));
        stored.sort_by_key(|it| Some(it.profile) == profile);
        Ok(stored
            .into_iter()
            .map(|result| (result.key, earlier::moved(result, &change.path)))
            .collect())
    }

    fn units_of(&self, file: &FileView) -> Result<Vec<UnitView>> {
        let (analysis, path) = (&file.analysis, &file.change().path);
        let keys: Vec<_> = analysis.units.iter().map(|(unit, _)| unit.key).collect();
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let results = self.results_of(file.change(), &keys)?;
        let withheld = match &file.brief {
            _ if Scope::holds_credentials(path) => Some("holds credentials, so it is never sent"),
            // A pull request's own rules are reviewed as data.
            _ if is_guidance(path) && self.basis.subject.pull_request.is_none() => {
                Some("instructions for reviewers")
            }
            Some(brief) if brief.lenses.is_empty() => Some("no lens covers it"),
            _ => None,
        };
        let view = |(unit, attention): &(Unit, Attention)| {
            let result = results.get(&unit.key).cloned();
            let is_current = |it: &UnitResult| {
                file.brief.as_ref().is_some_and(|brief| brief.profile == it.profile)
            };
            let skipped =
                withheld.or((attention.tier() == Tier::Skip).then_some(attention.reason()));
            let (coverage, reason) = match &result {
                _ if skipped.is_some() => (Coverage::Skipped, skipped),
                Some(result) if is_current(result) || !self.has_model() => (Coverage::Cached, None),
                Some(_) => (Coverage::Stale, Some("the model, rules or lenses changed since")),
                None if self.has_model() => (Coverage::Pending, None),
                None => (Coverage::Skipped, Some("checks only")),
            };
            let (earlier, rechecks) = Default::default();
            UnitView {
                unit: unit.clone(),
                attention: *attention,
                coverage,
                reason,
                result,
                earlier,
                rechecks,
            }
        };
        let mut units: Vec<_> = analysis.units.iter().map(view).collect();
        if self.basis.has_history() {
            self.attach_earlier(file.change(), &mut units)?;
        }
        Ok(units)
    }

    fn mark_stale(&mut self) {
        let keys: HashSet<_> = self.units().map(|it| it.unit.key).collect();
        let has_model = self.has_model();
        for it in self.files.iter_mut().flat_map(|file| &mut file.units) {
            let mut reads = it.result.iter().flat_map(|result| &result.reads);
            if has_model
                && it.coverage == Coverage::Cached
                && reads.any(|read| !keys.contains(&read.key))
            {
                (it.coverage, it.reason) =
                    (Coverage::Stale, Some("code that its review read has changed"));
            }
        }
    }
}
