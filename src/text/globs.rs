//! Path patterns, read the way `.gitignore` reads them.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::RepoPath;

/// A pattern without a slash matches at any depth, and one that names a folder matches all in it.
#[derive(Clone, Debug, Default)]
pub struct Globs(GlobSet);

impl Globs {
    pub fn new<T: AsRef<str>>(patterns: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        for written in patterns {
            let written = written.as_ref().trim();
            let pattern = written.trim_end_matches('/');
            let pattern = match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
                Some(rooted) => rooted.to_string(),
                None if pattern.contains('/') => pattern.to_string(),
                None => format!("**/{pattern}"),
            };
            for pattern in [format!("{pattern}/**"), pattern] {
                let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
                let glob = glob.map_err(|error| anyhow::anyhow!("{}", error.kind()));
                set.add(glob.with_context(|| format!("`{written}` is not a glob"))?);
            }
        }
        Ok(Self(set.build()?))
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.0.is_match(path.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As a filter: no pattern lets every path through.
    pub fn allows(&self, path: &RepoPath) -> bool {
        self.is_empty() || self.matches(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        let matches = |pattern: &str, path: &str| {
            Globs::new([pattern]).unwrap().matches(&RepoPath::new(path).unwrap())
        };
        assert!(matches("*.py", "a/b/c.py"));
        assert!(matches("docs/", "x/docs/a.md"));
        assert!(matches("src/*.rs", "src/a.rs"));
        assert!(!matches("src/*.rs", "src/a/b.rs"));
        assert!(!matches("/a.py", "b/a.py"));
    }
}
