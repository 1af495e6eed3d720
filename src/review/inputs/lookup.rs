//! Finds texts and quotes in the inputs, and notes which files it had to look at.

use std::cell::RefCell;
use std::collections::HashSet;

use super::{ChangedFile, Inputs, ReviewTerms};
use crate::finding::{Anchor, Finding, Side, Unit};
use crate::review::Spot;
use crate::text::{RepoPath, Source, Span, quote};
use crate::workspace::{ChangeKind, Snapshot};

pub struct Lookup<'a> {
    pub inputs: &'a Inputs,
    /// Where to read an unchanged file that the inputs lack. Deriving a view has no such place.
    snapshot: Option<&'a Snapshot>,
    consulted: RefCell<HashSet<RepoPath>>,
    unread: RefCell<HashSet<RepoPath>>,
}

impl<'a> Lookup<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        Self { inputs, snapshot: None, consulted: RefCell::default(), unread: RefCell::default() }
    }

    /// One that may block on the disk.
    pub fn reading(inputs: &'a Inputs, snapshot: &'a Snapshot) -> Self {
        Self { snapshot: Some(snapshot), ..Self::new(inputs) }
    }

    /// The files on which its answers rest, and those of them that it took as missing for want of
    /// their text.
    pub fn finish(self) -> (HashSet<RepoPath>, HashSet<RepoPath>) {
        (self.consulted.into_inner(), self.unread.into_inner())
    }

    pub fn terms(&self) -> &'a ReviewTerms {
        &self.inputs.terms
    }

    pub fn file(&self, path: &RepoPath) -> Option<&'a ChangedFile> {
        self.consulted.borrow_mut().insert(path.clone());
        self.inputs.file(path).map(|file| &**file)
    }

    /// The changed file that was renamed from `path`.
    pub fn renamed(&self, path: &RepoPath) -> Option<&'a ChangedFile> {
        self.consulted.borrow_mut().insert(path.clone());
        self.file(self.inputs.renames.get(path)?)
    }

    /// A file's present text, changed or not.
    pub fn text(&self, path: &RepoPath) -> Option<Source> {
        let change = self.file(path).map(ChangedFile::change);
        if let Some(change) = change.filter(|change| change.skipped.is_none()) {
            return (change.kind != ChangeKind::Deleted).then(|| change.new.clone());
        }
        if let Some(text) = self.inputs.buffers.get(path) {
            return Some(text.clone());
        }
        match (self.inputs.saved.get(path), self.snapshot) {
            (Some(known), _) => known.clone(),
            (None, Some(snapshot)) => snapshot.read(path).ok(),
            (None, None) => {
                self.unread.borrow_mut().insert(path.clone());
                None
            }
        }
    }

    /// The anchor with its secrets put back, as `text` has them.
    pub fn unmasked(&self, anchor: &Anchor, text: &Source) -> Anchor {
        Anchor { quote: self.terms().masks.unmask_in(&anchor.quote, text), place: anchor.place }
    }

    /// Every place of the anchor's quote in `text[within]`, whatever a formatter did to it.
    pub fn occurrences(&self, anchor: &Anchor, text: &Source, within: Span) -> Vec<Span> {
        quote::find_loosely(text, within, &self.unmasked(anchor, text).quote)
    }

    pub fn has_quote(&self, anchor: &Anchor, text: &Source) -> bool {
        !self.occurrences(anchor, text, 0..text.as_str().len()).is_empty()
    }

    /// Where a finding's quote stands in a unit, on its own side.
    pub fn locate_in(&self, unit: &Unit, finding: &Finding) -> Option<Span> {
        let (text, lines) = match finding.side() {
            Side::New => (&unit.new, unit.new_lines),
            Side::Old => (&unit.old, unit.old_lines),
        };
        self.unmasked(finding.anchor()?, text).locate_loosely(text, text.span_of(lines))
    }

    /// Where an anchor that was made within a whole file stands, also after that file's rename.
    pub fn spot(&self, path: &RepoPath, anchor: &Anchor) -> Option<Spot> {
        let spot_in = |path: &RepoPath| {
            let source = self.text(path)?;
            let whole = 0..source.as_str().len();
            let span = self.unmasked(anchor, &source).locate_loosely(&source, whole)?;
            Some(Spot { path: path.clone(), source, span })
        };
        self.renamed(path).and_then(|file| spot_in(file.path())).or_else(|| spot_in(path))
    }
}
