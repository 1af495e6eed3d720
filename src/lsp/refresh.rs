//! Makes a repository's view again, off the loop, and takes it in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lsp_types::MessageType;

use super::document::Revision;
use super::repo::Stale;
use super::server::Server;
use crate::finding::Usage;
use crate::git::Repository;
use crate::review::{Basis, Engine, Origin, Project, Subject, View};
use crate::text::{RepoPath, Source};
use crate::workspace::{Buffers, MAX_FILE_BYTES, Tree};

const GIT_COMMAND: &str = "git command";
const REST_AFTER: Duration = Duration::from_secs(10);

/// All that making a view needs.
pub struct Refresh {
    stale: Stale,
    /// At the start, open files get their stored findings before git has looked at the others.
    is_sketch: bool,
    engine: Engine,
    repository: Arc<Repository>,
    project: Option<Arc<Project>>,
    view: Option<Arc<View>>,
    /// Each with its text in `view`, if it has not been edited since.
    buffers: HashMap<RepoPath, (Revision, Option<Source>)>,
}

struct Refreshed {
    project: Arc<Project>,
    view: Result<Arc<View>>,
    revisions: HashMap<RepoPath, Revision>,
    notices: Vec<(MessageType, String)>,
    /// `None` when the branch is the same as before.
    is_someone_elses: Option<bool>,
    has_unsaved: bool,
    in_progress: Option<&'static str>,
    spent_today: Usage,
}

impl Refresh {
    pub fn project(&self) -> Arc<Project> {
        if let Some(project) = self.project.clone().filter(|_| self.stale < Stale::Project) {
            return project;
        }
        let project = self.engine.open(self.repository.clone(), Origin::default());
        // The old one holds the backoff, the key and the running MCP servers.
        let is_same =
            |old: &Arc<Project>| old.loaded == project.loaded && old.servers == project.servers;
        self.project.clone().filter(is_same).unwrap_or(project)
    }

    /// Blocks.
    pub fn view(&self, project: Option<&Arc<Project>>) -> Result<Arc<View>> {
        let is_good = |view: &&Arc<View>| {
            self.stale == Stale::View && (self.is_sketch || !view.basis.is_sketch)
        };
        let project = || project.cloned().unwrap_or_else(|| self.project());
        let basis = match self.view.as_ref().filter(is_good) {
            Some(view) => view.basis.clone(),
            None if self.is_sketch => Basis::sketch(&project())?,
            None => Basis::new(&project(), Subject::default())?,
        };
        let text = |revision: &Revision| match revision.rope.len_bytes() as u64 > MAX_FILE_BYTES {
            // Enough to be refused for its size.
            true => Source::new(&" ".repeat(MAX_FILE_BYTES as usize + 1)),
            false => Source::new(&revision.rope.to_string()),
        };
        let texts = self
            .buffers
            .iter()
            .map(|(path, (now, known))| (path.clone(), known.clone().unwrap_or_else(|| text(now))));
        View::new(&basis, &texts.collect::<Buffers>())
    }

    fn run(self, may_be_someone_elses: bool) -> Refreshed {
        let project = self.project();
        let view = self.view(Some(&project));
        let mut notices = Vec::new();
        let mut add =
            |kind, texts: &[String]| notices.extend(texts.iter().map(|text| (kind, text.clone())));
        add(MessageType::WARNING, &project.loaded.warnings);
        add(MessageType::WARNING, &project.store().take_warnings());
        let guidance = view.iter().filter_map(|view| view.basis.guidance.as_ref().err());
        let errors = project
            .loaded
            .errors
            .iter()
            .chain(guidance)
            .map(|error| format!("Only the checks run: {error}"));
        add(MessageType::ERROR, &errors.collect::<Vec<_>>());
        view.iter().for_each(|view| add(MessageType::WARNING, &view.basis.warnings));
        if self.stale == Stale::Project {
            add(MessageType::INFO, project.checks_only_notice().map(String::from).as_slice());
            project.prune();
        }

        let ends =
            |view: &View| (view.basis.comparison.head.clone(), view.basis.comparison.base.clone());
        let last = self.view.as_ref().filter(|view| !view.basis.is_sketch);
        let moved = view
            .iter()
            .find(|new| !self.is_sketch && last.is_none_or(|old| ends(old) != ends(new)));
        let is_someone_elses = moved.map(|view| view.basis.is_someone_elses());
        let is_unsaved = |(path, text): (&RepoPath, &Source)| {
            Tree::Disk.read(&self.repository, path).map_or(text.line_count() > 0, |saved| {
                saved.as_str().trim_end() != text.as_str().trim_end()
            })
        };
        // Just after a switch of branch, a buffer differs from its file without having been edited.
        let has_unsaved = (may_be_someone_elses && moved.is_none()
            || last.is_none() && is_someone_elses == Some(true))
            && view.iter().any(|view| view.snapshot.buffers.iter().any(is_unsaved));
        let is_switching = self.stale > Stale::View && self.repository.is_busy();
        Refreshed {
            spent_today: project.store().spent_today().unwrap_or_default(),
            in_progress: self.repository.in_progress().or(is_switching.then_some(GIT_COMMAND)),
            revisions: self
                .buffers
                .into_iter()
                .map(|(path, (revision, _))| (path, revision))
                .collect(),
            project,
            view,
            notices,
            is_someone_elses,
            has_unsaved,
        }
    }
}

impl Server {
    pub fn refresh_of(&self, root: &Path, stale: Stale) -> Option<Refresh> {
        let repo = self.repos.get(root)?;
        let mut documents: Vec<_> =
            self.documents.values().filter(|document| !document.is_behind).collect();
        // Of two buffers for one file, the one edited last counts.
        documents.sort_by_key(|document| document.now.number);
        let buffers = documents.into_iter().filter_map(|document| {
            let (_, path) = document.home.as_ref().filter(|(own, _)| own == root)?;
            let known = repo
                .view
                .as_ref()
                .filter(|_| document.is_as_seen())
                .and_then(|it| it.snapshot.buffers.get(path));
            Some((path.clone(), (document.now.clone(), known.cloned())))
        });
        Some(Refresh {
            stale: repo.stale.map_or(stale, |(more, ..)| stale.max(more)),
            is_sketch: false,
            engine: self.engine.clone(),
            repository: repo.repository.clone(),
            project: repo.project.clone(),
            view: repo.view.clone(),
            buffers: buffers.collect(),
        })
    }

    /// Returns when to look again.
    pub fn refresh_if_due(&mut self, root: &Path) -> Option<Duration> {
        let repo = self.repos.get(root).filter(|repo| !repo.is_refreshing)?;
        let (stale, due, _) = repo.stale?;
        if due > self.now() {
            return Some(due);
        }
        std::mem::take(&mut self.unchecked)
            .into_iter()
            .for_each(|file| self.compare_with_disk(file));
        let mut refresh = self.refresh_of(root, stale)?;
        let lacks_buffer = |view: &Arc<View>| {
            view.basis.is_sketch
                && stale == Stale::View
                && self.documents.values().any(|it| {
                    !it.is_seen()
                        && !it.is_behind
                        && it.home.as_ref().is_some_and(|(own, _)| own == root)
                })
        };
        refresh.is_sketch =
            refresh.project.is_none() || refresh.view.as_ref().is_some_and(lacks_buffer);
        let repo = self.repos.get_mut(root)?;
        (repo.stale, repo.is_refreshing) = (None, true);
        let (root, is_foreign) = (root.to_path_buf(), repo.is_someone_elses);
        let run = move || {
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| refresh.run(is_foreign))).ok()
        };
        self.queue.offload(run, move |server, refreshed| server.take_in(root, refreshed));
        None
    }

    /// Returns when to look again.
    pub fn rest_if_due(&mut self, root: &Path) -> Option<Duration> {
        let (now, repo) = (self.now(), self.repos.get_mut(root)?);
        if repo.rests_at.take_if(|at| *at <= now).is_some() {
            let project = repo.project.clone();
            tokio::task::spawn_blocking(move || {
                project.iter().for_each(|project| project.rest());
                super::footprint::give_memory_back();
            });
        }
        repo.rests_at
    }

    fn take_in(&mut self, root: PathBuf, refreshed: Option<Refreshed>) {
        let Some(repo) = self.repos.get_mut(&root) else { return };
        (repo.is_refreshing, repo.rests_at) = (false, Some(self.started.elapsed() + REST_AFTER));
        let Some(new) = refreshed else {
            (repo.view, repo.error) =
                (None, Some("sidelong hit a fault of its own. Its log has the cause".into()));
            return self.show_view(&root);
        };
        if repo.project.as_ref().is_none_or(|old| !Arc::ptr_eq(old, &new.project)) {
            repo.schedule.configure(&new.project.settings);
            repo.cancel_jobs(|_| true);
            repo.failed.clear();
            (repo.project, repo.indexing) = (Some(new.project), None);
        }
        (repo.view, repo.error) = match new.view {
            Ok(view) => (Some(view), None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        if let Some(basis) = repo.view.as_ref().map(|view| &view.basis) {
            repo.watch.follow(vec![basis.ledger.clone(), basis.comparison.base.name.clone()]);
            repo.edited_on =
                new.has_unsaved.then(|| basis.ledger.clone()).or(repo.edited_on.take());
        }
        repo.is_someone_elses = new.is_someone_elses.unwrap_or(repo.is_someone_elses);
        (repo.in_progress, repo.spent_today) = (new.in_progress, new.spent_today);
        // A lock goes away without a trace, so it is looked for again.
        if new.in_progress == Some(GIT_COMMAND) && repo.stale.is_none() {
            let soon = self.started.elapsed() + Duration::from_millis(500);
            repo.stale = Some((Stale::Basis, soon, soon));
        }
        for document in self.documents.values_mut() {
            if let Some((_, path)) = document.home.as_ref().filter(|(own, _)| *own == root) {
                document.set_seen(new.revisions.get(path).cloned());
            }
        }
        let error = repo
            .error
            .iter()
            .map(|error| (MessageType::ERROR, format!("Nothing is reviewed: {error}")));
        let notices: Vec<_> = new.notices.into_iter().chain(error).collect();
        notices.into_iter().for_each(|(kind, message)| self.tell_once(kind, &message));
        self.show_view(&root);
    }

    fn show_view(&mut self, root: &Path) {
        let view = self.repos.get(root).and_then(|repo| repo.view.as_ref());
        if view.is_some_and(|view| view.basis.is_sketch) {
            self.publish_all(root);
            return self.mark(root, Stale::View);
        }
        self.plan_reviews(root);
        self.publish_all(root);
        self.send_status();
    }
}
