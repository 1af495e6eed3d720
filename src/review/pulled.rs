//! What came home from a branch's pull request: teammates' threads and dismissals won there.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Placed, View, place};
use crate::finding::{Anchor, Edit, Finding, Severity, State};
use crate::store::{Dismissal, Note};
use crate::text::{Digest, Lines, RepoPath, Source};

pub const THREAD_LENS: &str = "thread";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulled {
    /// The branch that it is to be merged into.
    pub target: String,
    /// Its title and description.
    pub text: String,
    pub threads: Vec<Finding>,
    pub dismissals: Vec<Dismissal>,
}

impl Note for Pulled {
    const KIND: &str = "pulled";
    const IS_SHOWN: bool = true;
}

/// A teammate's open thread, on the text that they saw.
pub struct Thread {
    pub id: String,
    pub path: RepoPath,
    pub text: Source,
    pub lines: Lines,
    pub title: String,
    pub detail: String,
    /// Replaces the lines.
    pub suggestion: Option<String>,
}

impl Thread {
    /// A blank line cannot be quoted, so a thread on one reaches to the nearest text.
    fn widened(&self) -> (Lines, Option<String>) {
        let (text, own) = (&self.text, &self.lines);
        let has_text = |line: &usize| !text.line(*line).trim().is_empty();
        let lines = match (own.start..text.line_count()).find(has_text) {
            Some(below) => Lines::new(own.start, own.end.max(below + 1)),
            None => Lines::new((0..own.start).rfind(has_text).unwrap_or(own.start), own.end),
        };
        let (above, below) = (
            text.lines(Lines::new(lines.start, own.start)),
            text.lines(Lines::new(own.end, lines.end)),
        );
        (lines, self.suggestion.as_ref().map(|new| format!("{above}{new}{below}")))
    }

    fn finding(&self) -> Finding {
        let (text, (lines, suggestion)) = (&self.text, self.widened());
        let anchor = |span| Anchor::new(text, 0..text.as_str().len(), &span);
        let (whole, start) = (text.lines(lines), text.line_start(lines.start));
        let quoted = start + whole.len() - whole.trim_start().len()..start + whole.trim_end().len();
        let is_blank = whole.trim().is_empty();
        let fix = suggestion.iter().filter(|_| !is_blank).map(|new| {
            let new =
                if whole.ends_with('\n') { new } else { new.trim_end_matches('\n') }.to_string();
            Edit { path: self.path.clone(), old: anchor(text.span_of(lines)), new }
        });
        Finding {
            anchor: (!is_blank).then(|| anchor(quoted)),
            lens: THREAD_LENS.into(),
            fix: fix.collect(),
            verified: true,
            ..Finding::new(
                &self.path,
                Severity::Low,
                "comment",
                self.title.clone(),
                self.detail.clone(),
            )
        }
    }
}

impl View {
    /// Replaces what was pulled before.
    pub fn keep_pulled(&self, mut pulled: Pulled, threads: &[Thread]) -> Result<()> {
        let (project, masks) = (self.project(), self.project().masks());
        pulled.text = masks.mask(&pulled.text);
        pulled.threads.extend(threads.iter().map(|thread| {
            masks.learn(thread.text.as_str());
            let id = format!("{:08x}", Digest::of([THREAD_LENS, &thread.id]).short());
            Finding { id, ..place::masked(thread.finding(), masks) }
        }));
        project.store().put_note(&project.id, &self.basis.ledger, &pulled)
    }

    pub(super) fn place_threads(&self) -> Vec<Placed> {
        let place = |finding: &Finding| {
            let Some(spot) =
                finding.anchor.as_ref().and_then(|anchor| self.spot(&finding.path, anchor))
            else {
                return Placed::nowhere(
                    finding.clone(),
                    State::Outdated,
                    Some("Its text was edited.".into()),
                );
            };
            let mut placed = Placed {
                fix: self.placed_fix(finding, &spot).unwrap_or_default(),
                shown_at: Some(spot.span.clone()),
                ..Placed::nowhere(
                    Finding { path: spot.path.clone(), ..finding.clone() },
                    State::Open,
                    None,
                )
            };
            placed.spot = Some(spot);
            self.apply_decisions(&mut placed);
            placed
        };
        self.pulled.threads.iter().map(place).collect()
    }
}
