//! What the server holds for one repository.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lsp_types::{Diagnostic, Url};
use tokio_util::task::AbortOnDropHandle;

use super::Queue;
use super::watch::Watch;
use crate::config::Settings;
use crate::finding::{Failure, FailureKind, Usage};
use crate::git::Repository;
use crate::review::{Engine, Project, Schedule, Tally, UnitId, View};
use crate::text::RepoPath;

/// How much must be made again. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stale {
    View,
    Basis,
    Project,
}

pub struct Job {
    pub units: Vec<UnitId>,
    pub is_asked_for: bool,
    pub _task: AbortOnDropHandle<()>,
}

pub struct Repo {
    pub repository: Arc<Repository>,
    /// The root as the editor spells it.
    pub named_root: PathBuf,
    pub watch: Watch,
    pub project: Option<Arc<Project>>,
    pub view: Option<Arc<View>>,
    /// Why there is no view.
    pub error: Option<String>,
    /// What to make again, when, and since when it has been put off.
    pub stale: Option<(Stale, Duration, Duration)>,
    pub is_refreshing: bool,
    /// When to free the memory that the last view took, if no other has come.
    pub rests_at: Option<Duration>,
    pub schedule: Schedule,
    pub jobs: HashMap<u64, Job>,
    /// Each with the time from which it may be tried again unasked.
    pub failed: HashMap<UnitId, (Failure, Option<Duration>)>,
    pub failures_in_a_row: u32,
    /// Why nothing is sent unasked.
    pub hold: Option<String>,
    /// The git operation that has the working tree half-way.
    pub in_progress: Option<&'static str>,
    /// The ledger of a branch that is too large to review unasked.
    pub large_on: Option<String>,
    /// The branch has commits, and none is the user's.
    pub is_someone_elses: bool,
    /// The ledger of the branch that the user has edited, and of the one that they asked to review.
    pub edited_on: Option<String>,
    pub asked_on: Option<String>,
    /// A review was asked for, and starts with the next view.
    pub wants_review: bool,
    /// A review that was asked for has not been reported on yet.
    pub owes_report: bool,
    /// Files that were opened or written while the server ran.
    pub touched: HashSet<RepoPath>,
    pub published: HashMap<Url, Vec<Diagnostic>>,
    pub spent_today: Usage,
    pub indexing: Option<tokio_util::sync::DropGuard>,
}

impl Repo {
    pub fn new(
        repository: Arc<Repository>,
        named_root: PathBuf,
        engine: &Engine,
        queue: &Queue,
    ) -> Self {
        Self {
            watch: Watch::start(repository.clone(), engine.clone(), queue.clone()),
            repository,
            named_root,
            project: None,
            view: None,
            error: None,
            stale: Some((Stale::Project, Duration::ZERO, Duration::ZERO)),
            is_refreshing: false,
            rests_at: None,
            schedule: Schedule::new(&Settings::default()),
            jobs: HashMap::new(),
            failed: HashMap::new(),
            failures_in_a_row: 0,
            hold: None,
            in_progress: None,
            large_on: None,
            is_someone_elses: false,
            edited_on: None,
            asked_on: None,
            wants_review: false,
            owes_report: false,
            touched: HashSet::new(),
            published: HashMap::new(),
            spent_today: Usage::default(),
            indexing: None,
        }
    }

    pub fn mark(&mut self, stale: Stale, now: Duration) {
        let (old, _, since) = self.stale.unwrap_or((stale, now, now));
        self.stale = Some((old.max(stale), now, since));
    }

    /// Waits for a gap in the typing, but not for ever.
    pub fn mark_typed(&mut self, now: Duration) {
        const GAP: Duration = Duration::from_millis(120);
        const LONGEST: Duration = Duration::from_secs(1);
        let debounce =
            self.project.as_ref().map_or(GAP, |it| Duration::from_millis(it.settings.debounce_ms));
        let (stale, _, since) = self.stale.unwrap_or((Stale::View, now, now));
        self.stale = Some((stale, (now + GAP.min(debounce / 4)).min(since + LONGEST), since));
    }

    pub fn tally(&self) -> Tally {
        let failed = self.failed.iter().map(|(id, (failure, _))| (id.clone(), failure.clone()));
        Tally { failed: failed.collect(), ..Tally::default() }
    }

    /// Lets the file's failed units go again, unless their failure needs the user or the clock.
    pub fn retry(&mut self, path: &RepoPath) {
        let may_pass = |kind| matches!(kind, FailureKind::Unavailable | FailureKind::BadReply);
        self.failed.retain(|id, (failure, _)| id.path != *path || !may_pass(failure.kind));
    }

    pub fn cancel_jobs(&mut self, is_cancelled: impl Fn(&Job) -> bool) {
        for (_, job) in self.jobs.extract_if(|_, job| is_cancelled(job)) {
            self.schedule.finished(&job.units);
        }
    }
}
