//! Paths inside a repository.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// With a quick hash, since each pause looks up every changed file.
pub type PathMap<T> = std::collections::HashMap<RepoPath, T, foldhash::fast::RandomState>;
pub type PathSet = std::collections::HashSet<RepoPath, foldhash::fast::RandomState>;

/// A path relative to the repository's root, with `/`, that cannot name anything above it.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    /// `None` for an empty or absolute path, or one with `..`.
    pub fn new(path: &str) -> Option<Self> {
        Self::from_relative(Path::new(path))
    }

    pub fn from_relative(path: &Path) -> Option<Self> {
        let mut parts = Vec::new();
        for component in path.components() {
            match component {
                Component::Normal(part) => parts.push(part.to_str()?),
                Component::CurDir => {}
                _ => return None,
            }
        }
        (!parts.is_empty()).then(|| Self(parts.join("/").into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or(&self.0)
    }

    /// In lower case, without the dot; empty when there is none.
    pub fn extension(&self) -> String {
        let extension = self.file_name().rsplit_once('.').map_or("", |(_, end)| end);
        extension.to_ascii_lowercase()
    }

    /// Whether `other` is this file, or is inside this folder.
    pub fn holds(&self, other: &Self) -> bool {
        other.0.strip_prefix(&*self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        let mut path = root.to_path_buf();
        path.extend(self.0.split('/'));
        path
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.0.to_string()
    }
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        Self::new(&path).ok_or_else(|| format!("`{path}` is not a path inside the repository"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_inside() {
        for outside in ["", ".", "/etc/passwd", "../a", "a/../../b"] {
            assert_eq!(RepoPath::new(outside), None, "{outside}");
        }
        assert_eq!(RepoPath::new("./a//b.RS").unwrap().as_str(), "a/b.RS");
        assert_eq!(RepoPath::new("a.d/b.RS").unwrap().extension(), "rs");
        assert_eq!(RepoPath::new("a.d/b").unwrap().extension(), "");
    }
}
