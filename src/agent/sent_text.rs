//! The text that a model's claims are checked against.

use std::path::Path;

use crate::finding::Unit;
use crate::text::secrets::Masks;
use crate::text::{RepoPath, Source};

pub struct SentText<'a> {
    /// Those of the request, in order.
    pub units: Vec<&'a Unit>,
    pub masks: &'a Masks,
    pub root: &'a Path,
    /// Any other file that a model may read.
    pub open: &'a dyn Fn(&RepoPath) -> Option<Source>,
}

impl SentText<'_> {
    /// For a file under review, the text that was sent, whatever has been typed since.
    pub fn read(&self, path: &RepoPath) -> Option<Source> {
        let unit = self.units.iter().find(|unit| unit.path == *path);
        unit.map(|unit| unit.new.clone()).or_else(|| (self.open)(path))
    }

    /// The file that a model means. `None` for a path that leaves the repository.
    pub fn resolve(&self, written: &str) -> Option<RepoPath> {
        if let Some(unit) = self.units.iter().find(|unit| unit.path.as_str() == written) {
            return Some(unit.path.clone());
        }
        let written = written.trim_matches(['`', '"', '\'', ' ']).replace('\\', "/");
        let written = match written.rsplit_once(':') {
            Some((path, line)) if line.parse::<usize>().is_ok() => path,
            _ => &written,
        };
        let relative = Path::new(written).strip_prefix(self.root).unwrap_or(Path::new(written));
        let path = RepoPath::from_relative(relative)?;
        if self.read(&path).is_some() {
            return Some(path);
        }
        // No such file: a diff's `b/`, other letter case, or folders left off.
        let lower = path.as_str().to_lowercase();
        let bare = lower.strip_prefix("a/").or(lower.strip_prefix("b/")).unwrap_or(&lower);
        let ending = format!("/{bare}");
        let mut alike = self
            .units
            .iter()
            .map(|unit| &unit.path)
            .filter(|known| format!("/{}", known.as_str().to_lowercase()).ends_with(&ending));
        match alike.next() {
            Some(first) if alike.all(|other| other == first) => Some(first.clone()),
            _ => Some(path),
        }
    }
}
