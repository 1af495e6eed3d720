//! What git and the team's files say at one moment. Making one is slow; using it is not.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use dashmap::DashMap;

use super::{Project, Pulled, suppressions};
use crate::agent::{Brief, Files, Guidance};
use crate::checks::Dangling;
use crate::config::variable;
use crate::git::{Base, Head};
use crate::store::Dismissal;
use crate::text::{RepoPath, Source};
use crate::workspace::{Comparison, Scope, Target, Tree};

/// Where CI hosts name a pull request's target.
const TARGET_VARIABLES: [&str; 4] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
];

/// The ledger of reviews that belong to no branch. No branch name can start with a colon.
pub(super) const NO_HISTORY: &str = ":other";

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

pub struct Basis {
    pub project: Arc<Project>,
    pub subject: Subject,
    pub comparison: Comparison,
    /// `Err` says why no model can be asked.
    pub guidance: Result<Guidance, String>,
    pub warnings: Vec<String>,
    /// It lacks the uncommitted files, so only what it says of a buffer counts.
    pub is_sketch: bool,
    /// Names the findings' history in the store.
    pub ledger: String,
    pub(super) suppressions: Vec<Dismissal>,
    pub(super) dangling: Dangling,
    subjects: OnceLock<Vec<String>>,
    at_head: DashMap<RepoPath, Option<Source>>,
}

impl Basis {
    /// Blocks on git and the disk.
    pub fn new(project: &Arc<Project>, subject: Subject) -> Result<Arc<Self>> {
        Self::make(project, subject, false)
    }

    /// Of the working tree, without waiting for `git status`.
    pub fn sketch(project: &Arc<Project>) -> Result<Arc<Self>> {
        Self::make(project, Subject::default(), true)
    }

    fn make(project: &Arc<Project>, subject: Subject, is_sketch: bool) -> Result<Arc<Self>> {
        let repository = &project.repository;
        // `git status` takes most of the time, and needs nothing from the rest.
        let (ends, uncommitted) = std::thread::scope(|scope| {
            let status = (subject.target == Target::WorkTree && !is_sketch)
                .then(|| scope.spawn(|| repository.uncommitted()));
            (ends(project, &subject), status.and_then(|thread| thread.join().ok()).transpose())
        });
        let scope = Scope::new(&project.settings);
        let comparison = Comparison::new(
            repository,
            &subject.target,
            ends?,
            scope,
            uncommitted?.unwrap_or_default(),
        )?;

        let files = Files::new(repository.clone(), project.origin.tree.clone());
        let mut warnings = Vec::new();
        let suppressions = suppressions::load(&files, &mut warnings);
        let guidance = Guidance::load(files, &project.settings, project.loaded.trust.granted);
        warnings.extend(guidance.iter().flat_map(|guidance| guidance.warnings.clone()));
        let ledger = match (&subject.pull_request, &subject.target) {
            (Some((key, _)), _) => format!(":{key}"),
            (_, Target::WorkTree) => ledger_of(&comparison.head),
            _ => NO_HISTORY.into(),
        };
        let (dangling, subjects, at_head) = Default::default();
        let (project, guidance) = (project.clone(), guidance.map_err(|error| format!("{error:#}")));
        let basis = Self {
            project,
            subject,
            comparison,
            guidance,
            warnings,
            is_sketch,
            ledger,
            suppressions,
            dangling,
            subjects,
            at_head,
        };
        if let Err(error) = basis.open_ledger() {
            tracing::warn!("cannot open the ledger: {error:#}");
        }
        Ok(Arc::new(basis))
    }

    /// As [`Self::new`], and an error if the guidelines or lenses are not valid.
    pub fn checked(project: &Arc<Project>, subject: Subject) -> Result<Arc<Self>> {
        let basis = Self::new(project, subject)?;
        basis.guidance.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?;
        Ok(basis)
    }

    /// Whether a finding that is no longer there was fixed, and not just out of sight.
    pub(super) fn has_history(&self) -> bool {
        self.ledger != NO_HISTORY
    }

    pub(super) fn brief(&self, path: &RepoPath) -> Option<Brief> {
        self.guidance.as_ref().ok().map(|guidance| guidance.brief(path))
    }

    pub(super) fn commit_subjects(&self) -> &[String] {
        let (base, head) =
            (self.comparison.base.commit.as_deref(), self.comparison.head.commit.as_deref());
        let read = || {
            head.filter(|_| head != base).map(|head| self.project.repository.subjects(base, head))
        };
        self.subjects.get_or_init(|| read().unwrap_or_default())
    }

    pub fn is_someone_elses(&self) -> bool {
        let Comparison { base, head, .. } = &self.comparison;
        let head = head.commit.as_deref();
        head.is_some_and(|head| {
            self.project.repository.is_someone_elses(base.commit.as_deref(), head)
        })
    }

    /// A file as this branch last committed it.
    pub(super) fn committed(&self, path: &RepoPath) -> Option<Source> {
        let Comparison { base, head, .. } = &self.comparison;
        let commit = head.commit.clone().filter(|_| head.commit != base.commit)?;
        let read = || Tree::Commit(commit).read(&self.project.repository, path).ok();
        self.at_head.entry(path.clone()).or_insert_with(read).clone()
    }
}

pub(super) fn ledger_of(head: &Head) -> String {
    head.branch.clone().unwrap_or(":detached".into())
}

impl Project {
    /// The base of the branch that is checked out.
    pub fn base(&self) -> Result<(Base, Head)> {
        ends(self, &Subject::default())
    }

    /// A branch that is seen for the first time takes the choice made under its old name.
    fn chosen_base(&self, head: &Head) -> Result<Option<String>> {
        let (store, id, branch) = (self.store(), &self.id, ledger_of(head));
        if let Err(error) = self.forget_namesake(head) {
            tracing::warn!("cannot open the ledger: {error:#}");
        }
        let mut own = store.chosen_base(id, &branch)?;
        if own.is_none()
            && head.branch.is_some()
            && store.ledgers(id)?.iter().all(|(name, _)| *name != branch)
        {
            let old_names = self.repository.old_names(&branch);
            own = old_names.iter().find_map(|old| store.chosen_base(id, old).ok()?);
            if own.is_some() {
                store.set_chosen_base(id, &branch, own.as_deref())?;
            }
        }
        Ok(own.filter(|name| !name.is_empty()))
    }

    /// Sets this branch's base, or goes back to detecting it.
    pub fn set_base(&self, name: Option<&str>) -> Result<Base> {
        let head = self.repository.head()?;
        if name.is_some() {
            self.repository.base(&head, name, None)?;
        }
        self.forget_namesake(&head)?;
        // Empty, so that no choice is taken from an old name.
        self.store().set_chosen_base(&self.id, &ledger_of(&head), name.or(Some("")))?;
        Ok(self.base()?.0)
    }
}

fn ends(project: &Project, subject: &Subject) -> Result<(Base, Head)> {
    let repository = &project.repository;
    let head = match &subject.head {
        Some(name) => {
            let commit = repository
                .resolve(name)
                .with_context(|| format!("`{name}` is not a commit here. Run `git fetch`"))?;
            Head { commit: Some(commit), branch: None }
        }
        None => repository.head()?,
    };
    let ledger = ledger_of(&head);
    // A flag is for this run. Otherwise the branch's own choice beats a setting meant for all.
    let flag =
        project.engine.overrides.flags.get("base").and_then(|it| it.as_str()).map(String::from);
    let own = project.chosen_base(&head).unwrap_or_default();
    let chosen =
        flag.clone().or(variable("SIDELONG_BASE")).or(own).or(project.settings.base.clone());
    let base = match (&subject.base, &subject.target) {
        (Some(base), _) => base.clone(),
        (_, Target::WholeFiles(_)) => Base::at("an empty tree", None),
        (_, Target::Patch(_)) => Base::at("the diff's old side", None),
        (_, Target::Staged) if flag.is_none() => Base::at("HEAD", head.commit.clone()),
        _ => {
            let pulled = project.store().note::<Pulled>(&project.id, &ledger).unwrap_or_default();
            let target =
                TARGET_VARIABLES.into_iter().find_map(variable).or(pulled.map(|it| it.target));
            let target = target.as_deref().map(|name| name.trim_start_matches("refs/heads/"));
            repository.base(&head, chosen.as_deref(), target)?
        }
    };
    Ok((base, head))
}
