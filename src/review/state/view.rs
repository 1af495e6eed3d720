//! The state of a review: each unit's coverage, and each finding's place and state.

use std::sync::Arc;

use super::Placed;
use super::part::PathState;
use crate::agent::{Attention, Brief};
use crate::finding::{Side, Unit};
use crate::review::inputs::{ChangedFile, Inputs};
use crate::review::ledger::{Opinion, Stored};
use crate::store::{Recheck, UnitResult};
use crate::text::{Digest, PathMap, PathSet, RepoPath};
use crate::workspace::{Change, Scope};

/// Only ever read. [`super::derive`] makes it.
pub struct View {
    /// By path.
    pub files: Vec<Arc<FileView>>,
    /// In every state: open ones first, then worst first, then by place. A finding keeps its `Arc`
    /// from view to view for as long as nothing about it changes, unless it has replies or a proof.
    pub findings: Vec<Arc<Placed>>,
    /// Teammates' open threads on the pull request. They never gate.
    pub threads: Vec<Arc<Placed>>,
    pub(in crate::review) inputs: Inputs,
    pub(in crate::review) stored: Stored,
    /// The findings that `min_severity` or the paths asked for leave out.
    pub(in crate::review) unlisted: Vec<Arc<Placed>>,
    /// Unchanged files that were taken as missing for want of their text. With any, derive again.
    pub(in crate::review) unread: PathSet,
    pub(super) paths: PathMap<Arc<PathState>>,
    pub(super) of_threads: Arc<PathState>,
}

pub struct FileView {
    pub(in crate::review) input: Arc<ChangedFile>,
    /// In the order of the analysis's units.
    pub units: Vec<UnitView>,
    /// How many units have each coverage, so that a pause need not count a whole branch's.
    counts: [usize; Coverage::Failed as usize + 1],
}

pub struct UnitView {
    pub unit: Unit,
    pub attention: Attention,
    /// `Skipped`, `Cached`, `Stale` or `Pending`.
    pub coverage: Coverage,
    pub reason: Option<&'static str>,
    /// What a model has yet to do for it.
    pub work: Option<Work>,
    pub result: Option<Arc<UnitResult>>,
    /// While there is no result: those of this code before it was edited, the newest first.
    pub earlier: Vec<Arc<UnitResult>>,
    /// Findings of `result` to verify again, because their evidence changed.
    pub rechecks: Vec<Recheck>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UnitId {
    pub path: RepoPath,
    pub key: Digest,
}

/// One named thing to do for a unit. Each is stored as it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// Look for defects.
    Review,
    /// Try to refute what the review found.
    Verify,
    /// See whether findings still hold, now that their evidence changed.
    Recheck,
}

/// How far a model has reviewed something. Ordered so that a file takes the greatest of its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Skipped,
    Cached,
    Reviewed,
    Stale,
    Pending,
    Failed,
}

impl UnitView {
    pub fn id(&self) -> UnitId {
        UnitId { path: self.unit.path.clone(), key: self.unit.key }
    }

    /// The results whose findings it shows.
    pub fn results(&self) -> impl Iterator<Item = &Arc<UnitResult>> {
        self.result.iter().chain(&self.earlier)
    }

    /// Whether nothing has yet ruled on its present code, so that a finding's absence proves nothing.
    pub fn is_unjudged(&self) -> bool {
        self.attention != Attention::Comments
            && self.result.as_ref().is_none_or(|result| result.awaits_verdicts)
    }
}

impl FileView {
    pub(super) fn new(input: Arc<ChangedFile>, units: Vec<UnitView>) -> Self {
        let mut counts = [0; Coverage::Failed as usize + 1];
        for view in &units {
            counts[view.coverage as usize] += 1;
        }
        Self { input, units, counts }
    }

    pub fn change(&self) -> &Change {
        self.input.change()
    }

    pub fn brief(&self) -> Option<&Brief> {
        self.input.brief.as_ref()
    }

    /// How many of its units have this coverage.
    pub fn count(&self, coverage: Coverage) -> usize {
        self.counts[coverage as usize]
    }

    /// The unit whose lines have the start of a finding's spot.
    pub fn holder(&self, placed: &Placed) -> Option<&UnitView> {
        let line = placed.spot.as_ref()?.lines().start;
        self.units.iter().find(|view| match placed.finding.side() {
            Side::New => view.unit.new_lines.contains(line),
            Side::Old => view.unit.old_lines.contains(line),
        })
    }
}

impl View {
    /// Whether a model reviews here, or only the checks.
    pub fn has_model(&self) -> bool {
        self.inputs.terms.has_model
    }

    pub fn file(&self, path: &RepoPath) -> Option<&Arc<FileView>> {
        self.paths.get(path)?.file.as_ref()
    }

    /// Why nothing can vouch for a file that was skipped on a guess or for its size.
    pub fn gap_in<'a>(&self, file: &'a FileView) -> Option<&'a str> {
        let Change { path, skipped, .. } = file.change();
        // Its lines, and not its name, are why it is taken for a file of credentials.
        if self.inputs.terms.moved_credentials.contains(path)
            && !Scope::holds_credentials(path)
            && let Some(unit) = file.units.first()
        {
            return unit.reason;
        }
        skipped.as_ref().filter(|skip| !skip.is_by_rule).map(|skip| skip.reason.as_str())
    }

    pub fn units(&self) -> impl Iterator<Item = &UnitView> {
        self.files.iter().flat_map(|file| &file.units)
    }

    pub fn unit(&self, id: &UnitId) -> Option<&UnitView> {
        let file = self.file(&id.path)?;
        file.units.get(file.input.analysis.index_of(id.key)?)
    }

    /// Teammates' reviews of the pull request, as they were last pulled.
    pub fn opinions(&self) -> &[Opinion] {
        &self.stored.decisions.pulled.opinions
    }

    /// Findings and then threads.
    pub fn remarks(&self) -> impl Iterator<Item = &Arc<Placed>> {
        self.findings.iter().chain(&self.threads)
    }

    /// The findings of one changed file's checks and units, listed or not.
    pub(in crate::review) fn findings_from(&self, path: &RepoPath) -> &[Arc<Placed>] {
        self.paths.get(path).map_or(&[], |state| &state.findings)
    }
}
