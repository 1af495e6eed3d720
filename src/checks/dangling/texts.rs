//! The few other files that decide what an import means.

use std::collections::BTreeSet;

use dashmap::DashMap;

use crate::text::{RepoPath, Source};
use crate::workspace::Snapshot;

/// Saved texts by path, each read once.
pub type SavedTexts = DashMap<String, Option<Source>>;

pub struct Texts<'a> {
    pub snapshot: &'a Snapshot,
    pub cache: &'a SavedTexts,
}

impl Texts<'_> {
    pub fn saved(&self, path: &str) -> Option<Source> {
        if let Some(known) = self.cache.get(path) {
            return known.clone();
        }
        let Snapshot { tree, repository, .. } = self.snapshot;
        let text = RepoPath::new(path).and_then(|path| tree.read(repository, &path).ok());
        self.cache.insert(path.into(), text.clone());
        text
    }

    /// The buffer, or else the saved text.
    pub fn current(&self, path: &str) -> Option<Source> {
        let buffer = self.snapshot.buffers.get(&RepoPath::new(path)?);
        buffer.cloned().or_else(|| self.saved(path))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.current(path).is_some()
    }

    /// The buffers that have no file.
    pub fn unsaved(&self) -> BTreeSet<RepoPath> {
        let buffers = self.snapshot.buffers.keys();
        buffers.filter(|path| self.saved(path.as_str()).is_none()).cloned().collect()
    }
}
