//! Finds a team's files whatever their letter case.

use std::sync::Arc;

use dashmap::DashMap;

use crate::git::Repository;
use crate::text::{RepoPath, Source};
use crate::workspace::Tree;

pub struct Files {
    pub repository: Arc<Repository>,
    pub tree: Tree,
    folders: DashMap<String, Arc<[String]>>,
}

impl Files {
    pub fn new(repository: Arc<Repository>, tree: Tree) -> Self {
        Self { repository, tree, folders: DashMap::new() }
    }

    /// `folder` is empty or ends with a slash.
    fn names(&self, folder: &str) -> Arc<[String]> {
        let list = || self.tree.names(&self.repository, RepoPath::new(folder).as_ref()).into();
        self.folders.entry(folder.into()).or_insert_with(list).clone()
    }

    /// The real spelling of `wanted` below `folder`.
    pub fn find(&self, folder: &str, wanted: &str) -> Option<RepoPath> {
        let mut path = folder.to_string();
        for part in wanted.split('/') {
            let names = self.names(&path);
            let exact = names.iter().find(|name| *name == part);
            path += exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(part)))?;
            path.push('/');
        }
        RepoPath::new(&path)
    }

    pub fn inside(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let names = self.names(&format!("{folder}/"));
        let visible = names.iter().filter(|name| !name.starts_with('.'));
        visible.filter_map(|name| RepoPath::new(&format!("{folder}/{name}"))).collect()
    }

    /// The Markdown files in a folder and in those directly below it.
    pub fn markdown_in(&self, folder: &str) -> Vec<RepoPath> {
        let is_markdown = |path: &RepoPath| path.extension() == "md";
        let top = self.find("", folder).map(|folder| self.inside(&folder)).unwrap_or_default();
        let all = top
            .into_iter()
            .flat_map(|path| if is_markdown(&path) { vec![path] } else { self.inside(&path) });
        all.filter(is_markdown).collect()
    }

    pub fn read(&self, path: &RepoPath) -> Option<Source> {
        self.tree.read(&self.repository, path).ok()
    }
}
