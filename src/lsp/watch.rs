//! Notices what the editor does not report: other programs' writes, git, settings and the store.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::event::{Event, Queue};
use super::repo::Remake;
use crate::git::{self, Repository, Stamp};
use crate::review::Engine;
use crate::store::StoreRevision;
use crate::text::{Digest, RepoPath};
use crate::threads::catch_panic;

const POLL: Duration = Duration::from_millis(600);
/// Writes that come this close together are reported together.
const GATHER: Duration = Duration::from_millis(80);
/// How often git is asked for changes where the system will not tell us of them.
const BLIND_POLL: Duration = Duration::from_secs(5);

enum Signal {
    Event(notify::Event),
    /// The branch and its base, whose refs are polled.
    Follow(Vec<String>),
    Stop,
}

/// Its thread ends when it is dropped.
pub struct Watch(mpsc::Sender<Signal>);

impl Watch {
    pub fn start(repository: Arc<Repository>, engine: Engine, queue: Queue) -> Self {
        let (sender, signals) = mpsc::channel();
        let events = sender.clone();
        std::thread::spawn(move || {
            let watcher =
                notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                    if let Some(event) =
                        event.ok().filter(|it| !matches!(it.kind, EventKind::Access(_)))
                    {
                        let _ = events.send(Signal::Event(event));
                    }
                });
            let mut watching =
                Watching { repository, engine, queue, watcher: watcher.ok(), branches: Vec::new() };
            while let Err(panic) = catch_panic(|| watching.run(&signals)) {
                watching.queue.push(Event::Panicked(panic));
                std::thread::sleep(BLIND_POLL);
                watching.mark(Remake::Baseline);
            }
        });
        Self(sender)
    }

    pub fn follow(&self, branches: Vec<String>) {
        let _ = self.0.send(Signal::Follow(branches));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.send(Signal::Stop);
    }
}

struct Watching {
    repository: Arc<Repository>,
    engine: Engine,
    queue: Queue,
    /// `None` once the system has refused, as at its limit of watches.
    watcher: Option<RecommendedWatcher>,
    branches: Vec<String>,
}

#[derive(PartialEq)]
struct Seen {
    settings: Stamp,
    git: Stamp,
    store: StoreRevision,
    /// Trust and the chosen base.
    choices: (Option<Digest>, Option<String>),
}

impl Watching {
    fn run(&mut self, signals: &mpsc::Receiver<Signal>) {
        let mut seen = self.look(None);
        let started = std::time::SystemTime::now() - Duration::from_millis(50);
        let mut written = BTreeSet::new();
        if self.watch_tree(started) {
            self.mark(Remake::Baseline);
        }
        let (mut wake, mut last_asked) = (Instant::now() + POLL, Instant::now());
        loop {
            match signals.recv_timeout(wake.saturating_duration_since(Instant::now())) {
                Ok(Signal::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(Signal::Follow(branches)) if branches != self.branches => {
                    let has_moved = self.look(Some(&seen)).git != seen.git;
                    self.branches = branches;
                    seen.git = if has_moved { Vec::new() } else { self.look(Some(&seen)).git };
                }
                Ok(Signal::Event(event)) => {
                    if event.need_rescan() {
                        self.mark(Remake::Baseline);
                    }
                    written.extend(event.paths.iter().filter_map(|path| self.inside(path)));
                    wake = wake.min(Instant::now() + GATHER);
                }
                _ => {}
            }
            if Instant::now() < wake {
                continue;
            }
            let now = self.look(Some(&seen));
            let is_blind = self.watcher.is_none() && last_asked.elapsed() > BLIND_POLL;
            if now.settings != seen.settings || now.choices.0 != seen.choices.0 {
                self.mark(Remake::Project);
            } else if now.git != seen.git || now.choices.1 != seen.choices.1 || is_blind {
                self.mark(Remake::Baseline);
                last_asked = Instant::now();
            } else if now.store != seen.store {
                self.mark(Remake::View);
            }
            self.report(std::mem::take(&mut written).into_iter().collect());
            (seen, wake) = (now, Instant::now() + POLL);
        }
    }

    fn mark(&self, remake: Remake) {
        let root = self.repository.root().to_path_buf();
        self.queue.push(Event::Outdated { root, remake });
    }

    fn look(&self, last: Option<&Seen>) -> Seen {
        let (store, id) = (&self.engine.store, self.repository.id());
        let user = self.engine.overrides.user_file().unwrap_or_default();
        let own = self.repository.root().join(crate::config::REPOSITORY_FILE);
        let revision = store.revision(&id).unwrap_or_default();
        let read_choices = || {
            let base =
                self.branches.first().and_then(|branch| store.chosen_base(&id, branch).ok()?);
            (store.trusted(&id).unwrap_or_default(), base)
        };
        Seen {
            settings: [&user.with_file_name("mcp.json"), &user, &own]
                .map(|file| git::stat(file))
                .into(),
            git: self
                .repository
                .stamp(&self.branches.iter().map(String::as_str).collect::<Vec<_>>()),
            store: revision,
            choices: last
                .filter(|last| last.store == revision)
                .map_or_else(read_choices, |last| last.choices.clone()),
        }
    }

    fn inside(&self, file: &Path) -> Option<RepoPath> {
        let path = RepoPath::from_relative(file.strip_prefix(self.repository.root()).ok()?)?;
        path.as_str().split('/').all(|part| part != ".git").then_some(path)
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) {
        let outcome = self.watcher.as_mut().map(|watcher| watcher.watch(folder, mode));
        if let Some(Err(error)) = outcome
            && folder.is_dir()
        {
            tracing::warn!("cannot watch {}, so git is polled: {error}", folder.display());
            self.watcher = None;
        }
    }

    /// Returns whether a file may have changed between `started` and now.
    fn watch_tree(&mut self, started: std::time::SystemTime) -> bool {
        let root = self.repository.root().to_path_buf();
        if !cfg!(target_os = "linux") {
            self.watch(&root, RecursiveMode::Recursive);
            return false;
        }
        // Linux needs a watch for each folder, so those that git ignores are left out.
        let files = self.repository.files(true).unwrap_or_default();
        let parents = files
            .iter()
            .flat_map(|file| file.as_str().match_indices('/').map(|(at, _)| &file.as_str()[..at]));
        let folders: BTreeSet<_> = parents.chain([""]).collect();
        folders
            .into_iter()
            .for_each(|folder| self.watch(&root.join(folder), RecursiveMode::NonRecursive));
        started.elapsed().is_ok_and(|took| took > Duration::from_millis(100))
    }

    fn report(&mut self, mut paths: Vec<RepoPath>) {
        if paths.is_empty() {
            return;
        }
        let ignored = self.repository.ignored(&paths).unwrap_or_default();
        paths.retain(|path| !ignored.contains(path));
        let root: PathBuf = self.repository.root().into();
        for folder in
            paths.iter().map(|path| path.under(&root)).filter(|_| cfg!(target_os = "linux"))
        {
            if folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                self.watch(&folder, RecursiveMode::Recursive);
            }
        }
        self.queue.push(Event::Written { root, paths });
    }
}
