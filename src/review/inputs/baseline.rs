//! What git and the team's files say at one moment. Reading it is slow; using it is not.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use dashmap::DashMap;

use super::{Project, ReviewTerms, suppressions};
use crate::agent::{Brief, Files, Guidance};
use crate::checks::Dangling;
use crate::config::variable;
use crate::git::{Base, CommitRange, Head, Stamp};
use crate::review::Pulled;
use crate::text::{RepoPath, Source};
use crate::workspace::{Buffers, Comparison, Scope, Target, Tree};

/// Where CI hosts name a pull request's target.
const TARGET_VARIABLES: [&str; 4] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
];

/// The ledger of reviews that belong to no branch. No branch name can start with a colon.
pub const NO_HISTORY: &str = ":other";

/// Under this name, release 0.1.0 kept the chosen base of every detached HEAD.
pub const DETACHED: &str = ":detached";

/// How often git is read while HEAD moves under the reading.
const ATTEMPTS: usize = 10;

/// What to review.
#[derive(Clone)]
pub struct Subject {
    pub target: Target,
    /// For [`Target::Commit`].
    pub head: Option<String>,
    /// In place of detection.
    pub base: Option<Base>,
    /// When not empty, only these files and folders.
    pub only: Vec<RepoPath>,
    /// A pull request's key, and what is known of it.
    pub pull_request: Option<(String, Pulled)>,
}

impl Default for Subject {
    fn default() -> Self {
        Self {
            target: Target::WorkTree,
            head: None,
            base: None,
            only: Vec::new(),
            pull_request: None,
        }
    }
}

impl Subject {
    /// With a range as the base, the subject is the range's last commit.
    pub fn within_range(self, project: &Project) -> Result<Self> {
        let Some(range) = project.base_for_this_run().as_deref().and_then(CommitRange::parse)
        else {
            return Ok(self);
        };
        ensure!(
            self.target == Target::WorkTree,
            "the range {range} says what to review, so leave out --head, --staged, --diff and \
             --whole-file"
        );
        Ok(Self { target: Target::Commit, head: Some(range.end), ..self })
    }
}

/// What the ledger knows of a branch's base.
#[derive(Default)]
pub struct BranchChoices {
    /// Set by `sidelong base`.
    pub chosen: Option<String>,
    /// The target of its pull request.
    pub target: Option<String>,
}

pub struct Baseline {
    pub project: Arc<Project>,
    pub subject: Subject,
    pub comparison: Comparison,
    /// `Err` says why no model can be asked.
    pub guidance: Result<Guidance, String>,
    pub warnings: Vec<String>,
    /// It lacks the uncommitted files, so only what it says of a buffer counts.
    pub is_sketch: bool,
    /// Names the findings' history in the store.
    pub ledger_name: String,
    pub(in crate::review) terms: Arc<ReviewTerms>,
    /// For staged changes: the commit that the branch as a whole is compared with.
    pub(super) branch_base: Option<String>,
    pub(super) dangling: Dangling,
    /// Of HEAD and the index, from before they were read.
    stamp: Stamp,
    messages: OnceLock<Vec<String>>,
    at_head: DashMap<RepoPath, Option<Source>>,
}

impl Baseline {
    /// Blocks on git and the disk. A sketch does not wait for `git status`.
    pub(in crate::review) fn read(
        project: &Arc<Project>,
        subject: Subject,
        is_sketch: bool,
        choices_of: &dyn Fn(&Head) -> BranchChoices,
    ) -> Result<Self> {
        let repository = &project.repository;
        let (stamp, mut comparison) = compare(project, &subject, is_sketch, choices_of)?;
        let mut branch_base = None;
        if !matches!(subject.target, Target::WorkTree | Target::Commit) {
            let head = &comparison.head;
            let base = project.base_of(head, choices_of(head));
            let base = base.unwrap_or_else(|_| Base::at("HEAD", head.commit.clone()));
            if subject.target == Target::Staged && base.commit != comparison.base.commit {
                branch_base = base.commit.clone();
            }
            // Their own old side does not show what the branch renamed.
            comparison.add_credentials_moved_since(base)?;
        }

        let files = Files::new(repository.clone(), project.source.tree.clone());
        let mut warnings = Vec::new();
        let suppressions = suppressions::load(&files, project.masks(), &mut warnings);
        let guidance = Guidance::load(files, &project.settings, project.loaded.trust.granted);
        warnings.extend(guidance.iter().flat_map(|guidance| guidance.warnings.clone()));
        let ledger_name = match (&subject.pull_request, &subject.target) {
            (Some((key, _)), _) => format!(":{key}"),
            (_, Target::WorkTree) => ledger_name(&comparison.head),
            _ => NO_HISTORY.into(),
        };
        let terms = ReviewTerms {
            settings: project.settings.clone(),
            masks: project.masks().clone(),
            has_model: project.agent.is_some() && guidance.is_ok(),
            has_history: ledger_name != NO_HISTORY,
            is_pull_request: subject.pull_request.is_some(),
            base: comparison.base.commit.clone(),
            head: comparison.head.commit.clone(),
            only: subject.only.clone(),
            suppressions,
            moved_credentials: comparison.snapshot.moved_credentials.clone(),
        };
        Ok(Self {
            project: project.clone(),
            subject,
            comparison,
            guidance: guidance.map_err(|error| format!("{error:#}")),
            warnings,
            is_sketch,
            ledger_name,
            terms: Arc::new(terms),
            branch_base,
            dangling: Dangling::default(),
            stamp,
            messages: OnceLock::new(),
            at_head: DashMap::new(),
        })
    }

    /// Whether git or the disk has moved on in a way that would make these buffers look changed.
    pub fn is_behind(&self, buffers: &Buffers) -> bool {
        self.project.repository.stamp(&[]) != self.stamp || self.comparison.is_behind(buffers)
    }

    pub(in crate::review) fn brief(&self, path: &RepoPath) -> Option<Brief> {
        self.guidance.as_ref().ok().map(|guidance| guidance.brief(path))
    }

    /// Of the branch's newest commits, oldest first.
    pub(in crate::review) fn commit_messages(&self) -> &[String] {
        self.messages.get_or_init(|| match self.own_head() {
            Some(head) => self.project.repository.messages(self.terms.base.as_deref(), head),
            None => Vec::new(),
        })
    }

    pub fn is_someone_elses(&self) -> bool {
        let base = self.terms.base.as_deref();
        self.own_head().is_some_and(|head| self.project.repository.is_someone_elses(base, head))
    }

    /// A file as this branch last committed it.
    pub(in crate::review) fn committed(&self, path: &RepoPath) -> Option<Source> {
        let tree = Tree::Commit(self.own_head()?.into());
        let read = || tree.read(&self.project.repository, path).ok();
        self.at_head.entry(path.clone()).or_insert_with(read).clone()
    }

    /// `None` for a branch with no commits of its own.
    fn own_head(&self) -> Option<&str> {
        self.terms.head.as_deref().filter(|_| self.terms.head != self.terms.base)
    }
}

pub fn ledger_name(head: &Head) -> String {
    match (&head.work, &head.branch) {
        (Some(work), _) => ledger_of_work(work),
        (None, Some(branch)) => branch.clone(),
        (None, None) => DETACHED.into(),
    }
}

pub fn ledger_of_work(work: &str) -> String {
    format!(":at:{work}")
}

/// `git status` is relative to HEAD. If a commit came between reading the two, they would disagree
/// about each file in it, so they are read until HEAD has stood still.
fn compare(
    project: &Project,
    subject: &Subject,
    is_sketch: bool,
    choices_of: &dyn Fn(&Head) -> BranchChoices,
) -> Result<(Stamp, Comparison)> {
    let repository = &project.repository;
    let needs_status = subject.target == Target::WorkTree && !is_sketch;
    for _ in 0..ATTEMPTS {
        let stamp = repository.stamp(&[]);
        let head = head_of(project, subject)?;
        // `git status` takes most of the time, and needs nothing from the rest.
        let (base, status) = std::thread::scope(|scope| {
            let status = needs_status.then(|| scope.spawn(|| repository.uncommitted()));
            (base_of(project, subject, &head, choices_of), status.map(crate::threads::join))
        });
        if needs_status && repository.head()? != head {
            continue;
        }
        let (scope, uncommitted) = (Scope::new(&project.settings), status.transpose()?);
        let ends = (base?, head);
        let comparison = Comparison::new(
            repository,
            &subject.target,
            ends,
            scope,
            uncommitted.unwrap_or_default(),
        )?;
        return Ok((stamp, comparison));
    }
    bail!("HEAD keeps moving. Try again once the running git command has ended")
}

fn head_of(project: &Project, subject: &Subject) -> Result<Head> {
    let Some(name) = &subject.head else { return project.repository.head() };
    let commit = project.repository.resolve(name);
    let commit =
        commit.with_context(|| format!("`{name}` is not a commit here. Run `git fetch`"))?;
    Ok(Head { commit: Some(commit), branch: None, work: None })
}

fn base_of(
    project: &Project,
    subject: &Subject,
    head: &Head,
    choices_of: &dyn Fn(&Head) -> BranchChoices,
) -> Result<Base> {
    Ok(match (&subject.base, &subject.target) {
        (Some(base), _) => base.clone(),
        (_, Target::WholeFiles(_)) => Base::at("an empty tree", None),
        (_, Target::Patch(_)) => Base::at("the diff's old side", None),
        (_, Target::Staged) if project.base_flag().is_none() => {
            Base::at("HEAD", head.commit.clone())
        }
        _ => project.base_of(head, choices_of(head))?,
    })
}

impl Project {
    pub(in crate::review) fn base_flag(&self) -> Option<String> {
        self.engine.overrides.flags.get("base")?.as_str().map(String::from)
    }

    fn base_for_this_run(&self) -> Option<String> {
        self.base_flag().or(variable("SIDELONG_BASE"))
    }

    /// A flag is for this run. Otherwise the branch's own choice beats a setting meant for all.
    pub(in crate::review) fn base_of(&self, head: &Head, choices: BranchChoices) -> Result<Base> {
        let for_this_run = self.base_for_this_run();
        let target = TARGET_VARIABLES.into_iter().find_map(variable).or(choices.target);
        let target = target.as_deref().map(|name| name.trim_start_matches("refs/heads/"));
        if let (None, Some(chosen)) = (&for_this_run, &choices.chosen) {
            return self.repository.base_chosen_earlier(head, chosen, target);
        }
        self.repository.base(head, for_this_run.or(self.settings.base.clone()).as_deref(), target)
    }
}
