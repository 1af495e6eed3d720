//! The languages whose imports are followed, and what each of them is asked.

use serde::{Deserialize, Serialize};

use super::parsed::ParsedFile;
use super::texts::Texts;
use super::{go, javascript, python, rust};
use crate::syntax::Language;
use crate::text::{RepoPath, Source, Span};

/// Languages whose files can import each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    Python,
    Go,
    Rust,
    JavaScript,
}

/// A function that is no longer in the file that held it.
pub struct LostFunction {
    pub name: String,
    /// The file that held it, which may be gone too.
    pub home: RepoPath,
    pub family: Family,
    /// In Go, the package of `home`. In Rust, the name of its crate.
    pub package: Option<String>,
    /// In Go, the path by which other packages import it.
    pub import_path: Option<String>,
}

/// What one file does with a lost function.
pub enum Relation {
    Uses(Span),
    /// It may define the function anew, where the old users will find it.
    Declares,
}

impl Family {
    pub fn of(language: Option<Language>) -> Option<Self> {
        match language? {
            Language::Python => Some(Self::Python),
            Language::Go => Some(Self::Go),
            Language::Rust => Some(Self::Rust),
            language if language.is_ecmascript() => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// The `package` and `import_path` of the functions that were in `home`.
    pub fn package_of(
        self,
        home: &RepoPath,
        old: &Source,
        texts: &Texts,
    ) -> (Option<String>, Option<String>) {
        match self {
            Self::Go => (go::package(old), go::import_path(home, texts)),
            Self::Rust => (rust::crate_name(home, texts), None),
            Self::Python | Self::JavaScript => (None, None),
        }
    }

    /// Whether a module with this text may export names that it does not spell out.
    pub fn has_unknown_exports(self, text: &str) -> bool {
        match self {
            Self::Python => python::has_unknown_exports(text),
            Self::JavaScript => javascript::has_unknown_exports(text),
            Self::Rust => text.contains("::*") || text.contains("include!"),
            Self::Go => false,
        }
    }

    /// Tells, without parsing, whether a file could refer to what was in a given other file.
    pub fn could_import<'a>(
        self,
        path: &'a RepoPath,
        text: &'a str,
    ) -> Box<dyn Fn(&LostFunction) -> bool + 'a> {
        match self {
            Self::Python => Box::new(move |lost| python::could_import(path, text, lost)),
            Self::Go => Box::new(move |lost| go::could_import(path, text, lost)),
            Self::Rust => Box::new(move |lost| rust::could_import(path, text, lost)),
            Self::JavaScript => {
                let targets = javascript::relative_targets(path, text);
                Box::new(move |lost| javascript::could_import(&targets, lost))
            }
        }
    }

    /// What `file` does with each of `lost`, in their order. Its imports are read once.
    pub fn relations(
        self,
        file: &ParsedFile,
        lost: &[&LostFunction],
        texts: &Texts,
    ) -> Vec<Option<Relation>> {
        match self {
            Self::Python => python::relations(file, lost, texts),
            Self::Go => go::relations(file, lost),
            Self::Rust => rust::relations(file, lost, texts),
            Self::JavaScript => javascript::relations(file, lost, texts),
        }
    }
}

pub fn folder(path: &RepoPath) -> &str {
    path.as_str().rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `relative` from `folder`, with `.` and `..` resolved. `None` above the root.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
