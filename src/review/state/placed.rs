//! A finding laid on the present text.

use super::Fix;
use crate::finding::{Finding, State};
use crate::text::secrets::Masked;
use crate::text::{Lines, RepoPath, Source, Span};

/// A finding, its state, and where its quotes stand now.
#[derive(Clone, Debug)]
pub struct Placed {
    pub finding: Masked<Finding>,
    pub state: State,
    /// Why it is not open.
    pub reason: Option<String>,
    /// In the base's text for a finding on removed code.
    pub spot: Option<Spot>,
    pub fix: Fix,
    pub evidence: Vec<Spot>,
    /// Where an editor shows it, in present text. Every open finding has such a place: its own
    /// spot, where its text was removed, its evidence, or at last the top of its file.
    pub shown_at: Option<Spot>,
}

impl Placed {
    pub fn nowhere(finding: Masked<Finding>, state: State, reason: Option<String>) -> Self {
        let (fix, evidence) = (Fix::default(), Vec::new());
        Self { finding, state, reason, spot: None, fix, evidence, shown_at: None }
    }
}

/// A stretch of one file's text, which is not masked.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub path: RepoPath,
    pub source: Source,
    pub span: Span,
}

impl Spot {
    pub fn text(&self) -> &str {
        &self.source.as_str()[self.span.clone()]
    }

    pub fn lines(&self) -> Lines {
        self.source.lines_of(&self.span)
    }
}
