//! A review as the doors show it: the ledger laid over the current text.

use crate::finding::{Failure, Finding, Severity, State, Usage};
use crate::git::Base;
use crate::text::secrets::Masks;
use crate::text::{Lines, RepoPath, Source, Span};
use crate::workspace::ChangeKind;

#[derive(Clone)]
pub struct Review {
    pub status: Status,
    pub base: Base,
    /// The commit under review; `None` for the working tree.
    pub head: Option<String>,
    pub branch: Option<String>,
    /// It is of the working tree against its own base, which is what `fix --all` acts on.
    pub is_of_branch: bool,
    /// What the model said of the change, one entry for each request that still applies.
    pub summaries: Vec<String>,
    /// In every state: open ones first, then worst first, then by place.
    pub findings: Vec<Placed>,
    pub files: Vec<FileReport>,
    /// What this run spent.
    pub usage: Usage,
    /// One for each distinct cause.
    pub failures: Vec<Failure>,
    /// The verdict and rationale of the team's approval prompt.
    pub advice: Option<(String, String)>,
    /// Source text must pass through these before it is shown.
    pub masks: Masks,
}

impl Review {
    pub fn open(&self) -> impl Iterator<Item = &Placed> {
        self.findings.iter().filter(|placed| placed.state == State::Open)
    }

    pub fn worst(&self) -> Option<Severity> {
        self.open().map(|placed| placed.finding.severity).max()
    }

    pub fn score(&self) -> u8 {
        self.worst().map_or(0, Severity::score)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Complete,
    Incomplete,
    ChecksOnly,
}

/// A finding, its state, and where its quotes stand now.
#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    /// Its texts are masked.
    pub finding: Finding,
    pub state: State,
    /// Why it is not open.
    pub reason: Option<String>,
    /// In the base's text for a finding on the old side.
    pub spot: Option<Spot>,
    /// Empty unless every edit still meets exactly the text that was reviewed.
    pub fix: Vec<PlacedEdit>,
    pub evidence: Vec<Spot>,
    /// Where an editor shows it: its own spot or, on the old side, where the text was removed.
    pub shown_at: Option<Span>,
}

impl Placed {
    pub fn nowhere(finding: Finding, state: State, reason: Option<String>) -> Self {
        Self {
            finding,
            state,
            reason,
            spot: None,
            fix: Vec::new(),
            evidence: Vec::new(),
            shown_at: None,
        }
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

#[derive(Clone, Debug, PartialEq)]
pub struct PlacedEdit {
    pub spot: Spot,
    /// Not masked, so that it can be written.
    pub new: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileReport {
    pub path: RepoPath,
    pub change: ChangeKind,
    pub added: usize,
    pub removed: usize,
    pub coverage: Coverage,
    pub reason: Option<String>,
    /// It may be source, and was skipped on a guess or for its size. The review cannot approve.
    pub is_gap: bool,
}

/// How far a model has reviewed something. Ordered so that a file takes the greatest of its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Skipped,
    Cached,
    Reviewed,
    Stale,
    Pending,
    Failed,
}
