//! The types that every part shares: units, findings and what became of them.

mod failure;
pub mod same;
mod severity;
mod unit;
mod usage;

use serde::{Deserialize, Serialize};

use crate::text::quote::{self, Place};
use crate::text::{Digest, RepoPath, Source, Span};
pub use failure::{Failure, FailureKind};
pub use severity::Severity;
pub use unit::{Surroundings, Tie, Unit, UnitKind, UnitPosition};
pub use usage::Usage;

/// The lens name of a finding made without a model.
pub const CHECKS_LENS: &str = "checks";

/// One problem, as it is stored: no line numbers, and secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub path: RepoPath,
    /// The name of the unit that holds it; empty at the top level of a file.
    pub symbol: String,
    pub side: Side,
    /// `None` when the model's quote stands nowhere in the change.
    pub anchor: Option<Anchor>,
    pub severity: Severity,
    pub category: String,
    pub lens: String,
    pub title: String,
    pub detail: String,
    /// Applied all or none.
    pub fix: Vec<Edit>,
    pub evidence: Vec<Evidence>,
    pub verified: bool,
    /// Why the verify pass rejected it.
    pub refuted: Option<String>,
    /// The model quoted real text outside the units that it was sent. That is the first evidence.
    #[serde(default)]
    pub is_elsewhere: bool,
    /// The key of the other unit that then held that text, if one did.
    #[serde(default)]
    pub holder: Option<Digest>,
}

impl Finding {
    /// With no id, place or lens yet.
    pub fn new(
        path: &RepoPath,
        severity: Severity,
        category: &str,
        title: String,
        detail: String,
    ) -> Self {
        Self {
            id: String::new(),
            path: path.clone(),
            symbol: String::new(),
            side: Side::New,
            anchor: None,
            severity,
            category: category.into(),
            lens: String::new(),
            title,
            detail,
            fix: Vec::new(),
            evidence: Vec::new(),
            verified: false,
            refuted: None,
            is_elsewhere: false,
            holder: None,
        }
    }

    /// Sets the id from what the finding is about, leaving out the words a model chose.
    pub fn with_minted_id(mut self) -> Self {
        let quote = self.anchor.as_ref().map_or(&self.title, |anchor| &anchor.quote);
        let parts = [self.path.as_str(), &self.symbol, &quote::squeeze(quote), &self.category];
        self.id = format!("{:08x}", Digest::of(parts).short());
        self
    }

    /// For a finding whose id another has.
    pub fn take_next_id(&mut self) {
        self.id = format!("{:08x}", Digest::of([&self.id]).short());
    }

    pub fn is_check(&self) -> bool {
        self.lens == CHECKS_LENS
    }
}

/// Which text a finding quotes: today's, or the base's that the change removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    New,
    Old,
}

/// Quoted text and its place among equal quotes. Line numbers are derived from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// The text exactly as it stood, with secrets masked.
    pub quote: String,
    pub place: Place,
}

impl Anchor {
    /// Anchors `span`, telling it from the equal quotes in `within`.
    pub fn new(source: &Source, within: Span, span: &Span) -> Self {
        let quote = source.as_str()[span.clone()].to_owned();
        Self { quote, place: Place::of(source, within, span) }
    }

    /// Where the quote stands now, reformatted or not.
    pub fn locate(&self, source: &Source, within: Span) -> Option<Span> {
        self.place.pick(source, &quote::find(source, within, &self.quote))
    }

    /// As [`Self::locate`], also after a change of quote marks, semicolons or brackets.
    /// Right for showing a finding, and too loose for replacing text.
    pub fn locate_loosely(&self, source: &Source, within: Span) -> Option<Span> {
        self.place.locate_loosely(source, within, &self.quote)
    }
}

/// One replacement of a fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: RepoPath,
    /// Never blank. Anchored within the whole file.
    pub old: Anchor,
    pub new: String,
}

/// Another place that a finding relies on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub path: RepoPath,
    /// Anchored within the whole file.
    pub anchor: Anchor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Outdated,
    Fixed,
    Dismissed,
    Suppressed,
    Refuted,
}
