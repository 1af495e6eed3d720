//! What keeps a branch from being reviewed unasked: git at work, another author, or its size.

use std::collections::HashSet;

use crate::text::RepoPath;

/// What is known of a repository beside its view.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    /// The name of the branch's ledger.
    pub branch: String,
    /// The git operation that has the working tree half-way.
    pub in_progress: Option<&'static str>,
    /// The branch has commits, and none is the user's.
    pub is_someone_elses: bool,
    /// A buffer differs from its file because the user has edited it.
    pub has_unsaved_edits: bool,
}

#[derive(Default)]
pub struct Restraints {
    now: Circumstances,
    /// The branches that the user has edited, has asked to review, and was told are too large.
    edited: Option<String>,
    asked: Option<String>,
    too_large: Option<String>,
    /// Whether only open files are reviewed.
    is_limited: bool,
    opened: HashSet<RepoPath>,
}

impl Restraints {
    pub fn note(&mut self, circumstances: Circumstances) {
        self.now = circumstances;
        if self.now.has_unsaved_edits {
            self.note_edited();
        }
    }

    pub fn note_edited(&mut self) {
        self.edited = Some(self.now.branch.clone());
    }

    pub fn note_asked(&mut self) {
        self.asked = Some(self.now.branch.clone());
    }

    /// Returns whether the file is opened for the first time.
    pub fn note_opened(&mut self, path: &RepoPath) -> bool {
        self.opened.insert(path.clone())
    }

    /// Takes how many files await review. Returns whether to tell the user now that those are too many.
    pub fn note_size(&mut self, files: usize, most: usize) -> bool {
        let was_told = self.is_this_branch(&self.too_large);
        self.is_limited = (files > most || was_told) && !self.is_this_branch(&self.asked);
        let tells = self.is_limited && !was_told && self.hold().is_none();
        if tells {
            self.too_large = Some(self.now.branch.clone());
        }
        tells
    }

    pub fn allows(&self, path: &RepoPath) -> bool {
        !self.is_limited || self.opened.contains(path)
    }

    pub fn hold(&self) -> Option<String> {
        if let Some(operation) = self.now.in_progress {
            return Some(format!("Waiting for the {operation} to end"));
        }
        let is_adopted = self.is_this_branch(&self.asked) || self.is_this_branch(&self.edited);
        let is_held = self.now.is_someone_elses && !is_adopted;
        is_held.then(|| "This is someone else's branch. Edit it, or ask for a review".into())
    }

    fn is_this_branch(&self, branch: &Option<String>) -> bool {
        branch.as_ref() == Some(&self.now.branch)
    }
}
