//! The files that differ from the base, with both of their texts.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use dashmap::DashMap;

use super::{Buffers, MAX_FILE_BYTES, Scope, Skip, Snapshot, Tree, Unreadable, patch, renames};
use crate::git::{Attributes, Base, Head, Listed, Repository};
use crate::text::{RepoPath, Source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    WorkTree,
    Staged,
    /// `head` of the comparison.
    Commit,
    /// A unified diff.
    Patch(String),
    /// Files and folders, taken as new.
    WholeFiles(Vec<RepoPath>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, PartialEq)]
pub struct Change {
    pub path: RepoPath,
    /// Equal to `path` unless renamed.
    pub old_path: RepoPath,
    pub kind: ChangeKind,
    pub old: Source,
    pub new: Source,
    /// Why it is not reviewed. The texts are then empty.
    pub skipped: Option<Skip>,
}

impl Change {
    pub(super) fn new(path: &RepoPath, old: Option<Source>, new: Option<Source>) -> Self {
        let kind = match (&old, &new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let [old, new] = [old, new].map(|text| text.unwrap_or_else(|| Source::new("")));
        Self { path: path.clone(), old_path: path.clone(), kind, old, new, skipped: None }
    }

    fn skip(self, reason: Option<Skip>) -> Self {
        let Some(reason) = reason else { return self };
        Self { old: Source::new(""), new: Source::new(""), skipped: Some(reason), ..self }
    }
}

/// A file at the base, and its attributes.
type Known = (Result<Source, Unreadable>, Attributes);

/// What git and the disk said at one moment. Buffers go on top without asking git again.
pub struct Comparison {
    pub base: Base,
    pub head: Head,
    pub snapshot: Snapshot,
    scope: Scope,
    saved: BTreeMap<RepoPath, Change>,
    /// What the base and git say about each buffer's path; `None` for an ignored file.
    opened: DashMap<RepoPath, Option<Known>>,
    /// What [`Self::is_behind`] found for each path.
    missed: DashMap<RepoPath, bool>,
}

impl Comparison {
    /// Blocks on git and the disk.
    pub fn new(
        repository: &Arc<Repository>,
        target: &Target,
        (base, head): (Base, Head),
        scope: Scope,
        uncommitted: BTreeMap<RepoPath, Listed>,
    ) -> Result<Self> {
        let old = base.commit.as_deref();
        let committed = || match &head.commit {
            Some(commit) => repository.changed_between(old, commit),
            None => Ok(BTreeMap::new()),
        };
        let (tree, listing) = match (target, &head.commit) {
            (Target::Commit, Some(commit)) => (Tree::Commit(commit.clone()), committed()?),
            (Target::Staged, _) => (Tree::Index, repository.changed_in_index(old)?),
            (Target::Patch(_), _) => (Tree::Disk, BTreeMap::new()),
            (Target::WholeFiles(paths), _) => {
                let files = repository.files(true)?.into_iter();
                let named =
                    files.filter(|file| paths.is_empty() || paths.iter().any(|it| it.holds(file)));
                (Tree::Disk, named.map(|path| (path, Listed::default())).collect())
            }
            _ => (Tree::Disk, committed()?.into_iter().chain(uncommitted).collect()),
        };
        let snapshot = Snapshot::new(repository.clone(), tree, scope.clone());
        let (saved, opened, missed) = Default::default();
        let mut comparison = Self { base, head, snapshot, scope, saved, opened, missed };
        match target {
            Target::Patch(text) => comparison.read_patch(text)?,
            _ => comparison.read_listing(&listing)?,
        }
        Ok(comparison)
    }

    fn attributes(&self, paths: &[RepoPath]) -> Result<impl Fn(&RepoPath) -> Attributes + use<>> {
        // A pull request must not be able to mark its own files as generated.
        let is_commit = matches!(self.snapshot.tree, Tree::Commit(_));
        let source = self.base.commit.as_deref().filter(|_| is_commit);
        let all = match paths {
            [] => Default::default(),
            _ => self.snapshot.repository.attributes(paths, source)?,
        };
        Ok(move |path: &RepoPath| all.get(path).cloned().unwrap_or_default())
    }

    fn read_listing(&mut self, listing: &BTreeMap<RepoPath, Listed>) -> Result<()> {
        let attributes = self.attributes(&listing.keys().cloned().collect::<Vec<_>>())?;
        let mut changes = Vec::new();
        for (path, listed) in listing {
            let reason = match listed {
                Listed { is_repository: true, .. } => {
                    Skip::by_rule("a repository of its own; review it there")
                }
                Listed { is_misnamed: true, .. } => {
                    Skip::unless_asset(path, "its name is not plain UTF-8")
                }
                Listed { is_link: true, .. } => Skip::by_rule("symbolic link"),
                _ => {
                    let (old, new) = (self.read_old(path), self.read_new(path, listed));
                    changes.extend(self.compare(path, old, new, &attributes(path))?);
                    continue;
                }
            };
            let empty = || Some(Source::new(""));
            changes.push(Change::new(path, empty(), empty()).skip(Some(reason)));
        }
        renames::pair(&mut changes);
        self.saved = changes.into_iter().map(|change| (change.path.clone(), change)).collect();
        Ok(())
    }

    fn read_patch(&mut self, text: &str) -> Result<()> {
        let changes = patch::changes(text, |path| self.snapshot.read(path).ok())?;
        let attributes =
            self.attributes(&changes.iter().map(|it| it.path.clone()).collect::<Vec<_>>())?;
        let mut buffers = Buffers::new();
        for change in changes {
            let reason = self.scope.skip_by_name(&change.path, &attributes(&change.path));
            let change = change.skip(reason);
            if change.skipped.is_none() && change.kind != ChangeKind::Deleted {
                buffers.insert(change.path.clone(), change.new.clone());
            }
            self.saved.insert(change.path.clone(), change);
        }
        self.snapshot = self.snapshot.with_buffers(buffers);
        Ok(())
    }

    pub fn read_old(&self, path: &RepoPath) -> Result<Source, Unreadable> {
        self.read_at(self.base.commit.as_deref().ok_or(Unreadable::Missing)?, path)
    }

    pub fn read_at(&self, commit: &str, path: &RepoPath) -> Result<Source, Unreadable> {
        Tree::Commit(commit.into()).read(&self.snapshot.repository, path)
    }

    fn read_new(&self, path: &RepoPath, listed: &Listed) -> Result<Source, Unreadable> {
        match (self.snapshot.read(path), &self.head.commit) {
            // Outside a sparse checkout.
            (Err(Unreadable::Missing), Some(head))
                if listed.is_clean && self.snapshot.tree == Tree::Disk =>
            {
                self.read_at(head, path)
            }
            (read, _) => read,
        }
    }

    /// `None` when the file is the same on both sides.
    fn compare(
        &self,
        path: &RepoPath,
        old: Result<Source, Unreadable>,
        new: Result<Source, Unreadable>,
        attributes: &Attributes,
    ) -> Result<Option<Change>> {
        let mut reason = self.scope.skip_by_name(path, attributes);
        if matches!((&old, &new), (Ok(_) | Err(Unreadable::Missing), _) if old == new) {
            return Ok(None);
        }
        for error in [&new, &old].into_iter().filter_map(|text| text.as_ref().err()) {
            match error {
                Unreadable::Missing => {}
                Unreadable::Failed(cause) if reason.is_none() => bail!("{cause}"),
                // What is text now is reviewed, whatever it was before.
                _ if new.is_ok() => {}
                error => drop(reason.get_or_insert_with(|| Skip::unreadable(path, error))),
            }
        }
        let [old, new] = [old, new].map(|text| match text {
            Err(Unreadable::Missing) => None,
            text => Some(text.unwrap_or_else(|_| Source::new(""))),
        });
        let change = Change::new(path, old, new);
        let reason =
            reason.or_else(|| Scope::skip_by_text(path, &change.old, &change.new, attributes));
        Ok(Some(change.skip(reason)))
    }

    /// The changes with `buffers` in place of their files, and the snapshot that goes with them.
    /// Blocks on git the first time that it sees a buffer's path.
    pub fn with_buffers(&self, buffers: &Buffers) -> Result<(Vec<Change>, Snapshot)> {
        self.look_up(buffers)?;
        let mut changes = self.saved.clone();
        let mut shown = Buffers::clone(&self.snapshot.buffers);
        for (path, text) in buffers {
            let Some((old, attributes)) = self.opened.get(path).and_then(|it| it.clone()) else {
                continue;
            };
            if attributes.filter.is_none() {
                shown.insert(path.clone(), text.clone());
            }
            let fits = text.as_str().len() as u64 <= MAX_FILE_BYTES;
            let new = if fits { Ok(text.clone()) } else { Err(Unreadable::TooLarge) };
            let change = match changes.remove(path) {
                Some(saved) if saved.new == *text => Some(saved),
                Some(saved) if saved.kind == ChangeKind::Renamed && fits => {
                    Some(Change { new: text.clone(), ..saved })
                }
                // An untouched file that is too large or not text.
                None if old.as_ref().is_err_and(|it| *it != Unreadable::Missing) => None,
                _ => self.compare(path, old, new, &attributes)?,
            };
            changes.extend(change.map(|change| (path.clone(), change)));
        }
        Ok((changes.into_values().collect(), self.snapshot.with_buffers(shown)))
    }

    /// Whether a buffer has a file that came after git was read, as just after `git mv`. Its
    /// whole text would pass for new, so git should be read again first.
    ///
    /// Blocks on git and the disk the first time that it sees a buffer's path.
    pub fn is_behind(&self, buffers: &Buffers) -> bool {
        // `with_buffers` meets the same failure, and reports it.
        if self.snapshot.tree != Tree::Disk || self.look_up(buffers).is_err() {
            return false;
        }
        buffers
            .keys()
            .any(|path| *self.missed.entry(path.clone()).or_insert_with(|| self.has_missed(path)))
    }

    fn has_missed(&self, path: &RepoPath) -> bool {
        let opened = self.opened.get(path).and_then(|known| known.clone());
        let repository = &self.snapshot.repository;
        matches!(opened, Some((Err(Unreadable::Missing), _)))
            && !self.saved.contains_key(path)
            && path.under(repository.root()).is_file()
            // No new reading would list a file in a submodule, or one behind a link.
            && repository.lists(path).unwrap_or(false)
    }

    fn look_up(&self, buffers: &Buffers) -> Result<()> {
        let unknown: Vec<_> =
            buffers.keys().filter(|path| !self.opened.contains_key(path)).cloned().collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let attributes = self.attributes(&unknown)?;
        let olds: Vec<_> = unknown.iter().map(|path| self.read_old(path)).collect();
        let is_new = |(path, old): (&RepoPath, &Result<_, _>)| {
            old.is_err() && !self.saved.contains_key(path)
        };
        let ignored = match unknown.iter().zip(&olds).any(is_new) {
            true => self.snapshot.repository.ignored(&unknown),
            false => Default::default(),
        };
        for (path, old) in unknown.into_iter().zip(olds) {
            let is_gits_own =
                path.as_str().split('/').any(|part| part.eq_ignore_ascii_case(".git"));
            let known =
                (!ignored.contains(&path) && !is_gits_own).then(|| (old, attributes(&path)));
            self.opened.insert(path, known);
        }
        Ok(())
    }
}
