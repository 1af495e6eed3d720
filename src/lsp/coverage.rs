//! Marks code that is not reviewed yet, so that it does not look like clean code.

use std::hash::{DefaultHasher, Hash, Hasher};

use lsp_types::notification::Notification;
use lsp_types::request::CodeLensRefresh;
use lsp_types::*;
use serde_json::{Value, json};

use super::repo::Repo;
use super::server::Server;
use crate::finding::Unit;
use crate::report::one_line;
use crate::review::Spot;
use crate::review::autopilot::{Stage, Standing};
use crate::text::{RepoPath, clip};

pub const NOT_REVIEWED: &str = "not-reviewed";

/// The marks of every open file, for an editor's gutter.
enum CoverageChanged {}

impl Notification for CoverageChanged {
    type Params = Value;
    const METHOD: &str = "sidelong/coverage";
}

/// One unit of a file.
pub struct Mark {
    /// The text of its first line.
    pub range: Range,
    lines: u32,
    pub standing: Standing,
    /// False where asking for a review would change nothing.
    can_be_reviewed: bool,
}

impl Mark {
    pub fn label(&self) -> String {
        let reason = clip(&one_line(&self.standing.reason), 120);
        match self.standing.stage {
            Stage::Reviewed => "Reviewed".into(),
            Stage::Reviewing => "Reviewing…".into(),
            Stage::Failed => format!("Review failed: {reason}"),
            Stage::Waiting | Stage::Paused => format!("Not reviewed: {reason}"),
        }
    }

    /// For an editor that has no code lens.
    pub fn as_hint(&self) -> Diagnostic {
        Diagnostic {
            range: self.range,
            severity: Some(DiagnosticSeverity::HINT),
            code: Some(NumberOrString::String(NOT_REVIEWED.into())),
            source: Some("sidelong".into()),
            message: self.label(),
            ..Diagnostic::default()
        }
    }
}

impl Server {
    pub fn first_line_of(&self, repo: &Repo, unit: &Unit) -> Option<Range> {
        let line = unit.new_lines.start.min(unit.new.line_count().checked_sub(1)?);
        let (path, source) = (unit.path.clone(), unit.new.clone());
        self.range_of(repo, &Spot { span: source.trimmed(line), path, source })
    }

    pub fn marks(&self, repo: &Repo, path: &RepoPath) -> Vec<Mark> {
        let Some(changeset) = repo.changeset.as_ref().filter(|it| it.view.has_model()) else {
            return Vec::new();
        };
        let (settings, mut marks) = (&changeset.project().settings, Vec::new());
        let Some(file) = changeset.view.file(path) else { return marks };
        if let Some(reason) = changeset.view.gap_in(file) {
            let standing = Standing { stage: Stage::Paused, reason: reason.into() };
            marks.push(Mark {
                range: Range::default(),
                lines: 1,
                standing,
                can_be_reviewed: false,
            });
        }
        for own in &file.units {
            let standing = repo.pilot.standing(own, settings.trigger);
            let standing =
                standing.filter(|it| it.stage != Stage::Reviewed || settings.show_reviewed);
            let Some(standing) = standing else { continue };
            let lines = own.unit.new_lines.len().max(1) as u32;
            let can_be_reviewed = !matches!(standing.stage, Stage::Reviewing | Stage::Reviewed);
            let in_empty_file = (own.unit.new.line_count() == 0).then(Range::default);
            let range = self.first_line_of(repo, &own.unit).or(in_empty_file);
            marks.extend(range.map(|range| Mark { range, lines, standing, can_be_reviewed }));
        }
        marks
    }

    pub fn code_lenses(&self, uri: &Url) -> Option<Vec<CodeLens>> {
        let (root, path) = self.document_of(uri)?.home.as_ref()?;
        let mut lenses = Vec::new();
        for mark in self.marks(self.repos.get(root)?, path) {
            let Some(range) = self.range_within(uri, mark.range) else { continue };
            let (title, name) = match mark.can_be_reviewed {
                true => (format!("{} · Review Now", mark.label()), "review"),
                false => (mark.label(), "status"),
            };
            // VS Code would draw `$(name)` as an icon.
            let title = format!("sidelong: {}", title.replace("$(", "$ ("));
            let command = Command::new(title, format!("sidelong.{name}"), None);
            lenses.push(CodeLens {
                range,
                command: Some(command),
                data: Some(json!({"state": mark.standing.stage})),
            });
        }
        Some(lenses)
    }

    /// Tells the editor if any open file's marks have changed.
    pub fn send_coverage(&mut self) {
        let (mut hasher, mut files) = (DefaultHasher::new(), Vec::new());
        for document in self.documents.values() {
            let home =
                document.home.as_ref().and_then(|(root, path)| Some((self.repos.get(root)?, path)));
            let marks = home.map(|(repo, path)| self.marks(repo, path)).unwrap_or_default();
            for mark in &marks {
                (&document.uri, mark.range.start.line, mark.lines, &mark.standing)
                    .hash(&mut hasher);
            }
            if !marks.is_empty() && document.notebook.is_none() {
                files.push(json!({"uri": document.uri, "marks": Value::from_iter(marks.iter().map(as_json))}));
            }
        }
        let last = self.announced.coverage.replace(hasher.finish());
        if last.unwrap_or(DefaultHasher::new().finish()) == hasher.finish() {
            return;
        }
        if self.editor.marks_coverage {
            self.outbox.notify::<CoverageChanged>(json!({"files": files}));
        }
        if self.editor.refreshes_lenses {
            drop(self.outbox.request::<CodeLensRefresh>(()));
        }
        if self.editor.kind.lacks_lenses() {
            for root in self.repos.keys().cloned().collect::<Vec<_>>() {
                self.publish_all(&root);
            }
        }
    }
}

fn as_json(mark: &Mark) -> Value {
    let line = mark.range.start.line;
    json!({"startLine": line, "endLine": line + mark.lines - 1, "state": mark.standing.stage, "label": mark.label()})
}
