//! A review as the reports show it.

use std::collections::{HashMap, HashSet};

use super::state::FileView;
use super::{Changeset, Coverage, Extent, Placed, UnitId, UnitView, View, run};
use crate::finding::{Failure, Severity, State, Usage};
use crate::git::Base;
use crate::text::RepoPath;
use crate::text::secrets::Masks;
use crate::workspace::{ChangeKind, Target};

#[derive(Clone)]
pub struct Review {
    pub status: Status,
    pub base: Base,
    /// The commit under review; `None` for the working tree.
    pub head: Option<String>,
    pub branch: Option<String>,
    /// It is of the working tree against its own base, which is what `fix --all` acts on.
    pub is_of_branch: bool,
    /// The provider and its model.
    pub reviewer: String,
    /// Known only in a review [`Self::to_export`].
    pub extent: Option<Extent>,
    /// What the model last said that the change does.
    pub summary: Option<String>,
    /// In every state: open ones first, then worst first, then by place.
    pub findings: Vec<Placed>,
    pub files: Vec<FileReport>,
    /// What this run spent.
    pub usage: Usage,
    /// One for each distinct cause.
    pub failures: Vec<Failure>,
    /// The verdict and rationale of the team's approval prompt.
    pub advice: Option<(String, String)>,
    /// Source text must pass through these before it is shown.
    pub masks: Masks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Complete,
    Incomplete,
    ChecksOnly,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileReport {
    pub path: RepoPath,
    pub change: ChangeKind,
    pub added: usize,
    pub removed: usize,
    pub coverage: Coverage,
    pub reason: Option<String>,
    /// It was skipped on a guess or for its size, so nothing can vouch for it.
    pub is_gap: bool,
}

/// What this process has done, which the store does not know.
#[derive(Clone, Default)]
pub struct Tally {
    pub reviewed: HashSet<UnitId>,
    pub failed: HashMap<UnitId, Failure>,
    pub usage: Usage,
    /// No key was found, and the settings say to go on without a model.
    pub is_skipped: bool,
}

impl Review {
    /// Asks no model.
    pub fn of(changeset: &Changeset, tally: &Tally) -> Self {
        let (view, baseline) = (&changeset.view, &changeset.baseline);
        let files: Vec<_> =
            view.files.iter().map(|file| FileReport::of(file, view, tally)).collect();
        let mut failures = Vec::new();
        for failure in view.units().filter_map(|unit| tally.failed.get(&unit.id())) {
            if !failures.contains(failure) && !tally.is_skipped {
                failures.push(failure.clone());
            }
        }
        let status = if !view.has_model() || tally.is_skipped {
            Status::ChecksOnly
        } else if files.iter().any(|file| file.coverage > Coverage::Reviewed) {
            Status::Incomplete
        } else {
            Status::Complete
        };
        let (subject, comparison) = (&baseline.subject, &baseline.comparison);
        let mut review = Self {
            status,
            base: comparison.base.clone(),
            head: subject.head.as_ref().and(comparison.head.commit.clone()),
            branch: comparison.head.branch.clone(),
            is_of_branch: subject.target == Target::WorkTree
                && baseline.project.base_flag().is_none(),
            reviewer: baseline.project.reviewer(),
            extent: None,
            summary: run::summary::current(view),
            findings: view.findings.iter().map(|placed| (**placed).clone()).collect(),
            files,
            usage: tally.usage,
            failures,
            advice: None,
            masks: baseline.project.masks().clone(),
        };
        run::conclusion::apply(changeset, &mut review);
        review
    }

    /// With what it covers, which takes a look at git and the disk.
    pub fn to_export(changeset: &Changeset, tally: &Tally) -> Self {
        Self { extent: Extent::of(changeset), ..Self::of(changeset, tally) }
    }

    pub fn open(&self) -> impl Iterator<Item = &Placed> {
        self.findings.iter().filter(|placed| placed.state == State::Open)
    }

    pub fn worst(&self) -> Option<Severity> {
        self.open().map(|placed| placed.finding.severity).max()
    }

    pub fn score(&self) -> u8 {
        self.worst().map_or(0, Severity::score)
    }
}

impl FileReport {
    fn of(file: &FileView, view: &View, tally: &Tally) -> Self {
        let (change, analysis) = (file.change(), &file.input.analysis);
        let of_unit = |unit: &UnitView| match tally.failed.get(&unit.id()) {
            Some(_) if tally.is_skipped => (Coverage::Skipped, Some("no key".into())),
            Some(failure) => (Coverage::Failed, Some(failure.cause.clone())),
            None if unit.coverage == Coverage::Cached && tally.reviewed.contains(&unit.id()) => {
                (Coverage::Reviewed, None)
            }
            None => (unit.coverage, unit.reason.map(String::from)),
        };
        let why_no_units = || match (&change.skipped, change.kind) {
            (Some(skip), _) => skip.reason.clone(),
            (_, ChangeKind::Renamed) => format!("moved from {}", change.old_path),
            (_, ChangeKind::Modified) => "only the layout changed".into(),
            _ => "empty".into(),
        };
        let worst = file.units.iter().map(of_unit).max_by_key(|(coverage, _)| *coverage);
        let (coverage, reason) = worst.unwrap_or_else(|| (Coverage::Skipped, Some(why_no_units())));
        Self {
            path: change.path.clone(),
            change: change.kind,
            added: analysis.added_lines,
            removed: analysis.removed_lines,
            coverage,
            reason,
            is_gap: view.gap_in(file).is_some(),
        }
    }
}
