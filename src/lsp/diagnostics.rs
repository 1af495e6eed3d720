//! Findings as diagnostics, on the text as it is this moment.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use lsp_types::notification::PublishDiagnostics;
use lsp_types::*;
use serde_json::json;

use super::document::Document;
use super::repo::Repo;
use super::server::Server;
use crate::finding::{Severity, State};
use crate::report::{one_line, visible};
use crate::review::{Placed, View};
use crate::text::{RepoPath, Source, Span};

/// The file, text and span on which a finding is shown.
pub fn place_of<'a>(
    view: &'a View,
    placed: &'a Placed,
) -> Option<(&'a RepoPath, &'a Source, &'a Span)> {
    let Some(span) = &placed.shown_at else {
        // Its own file is gone, so it goes where that does harm.
        let harmed = placed.evidence.first().filter(|_| placed.spot.is_some());
        return harmed.map(|spot| (&spot.path, &spot.source, &spot.span));
    };
    let spot = placed.spot.as_ref()?;
    Some((&spot.path, view.file(&spot.path).map_or(&spot.source, |file| &file.change().new), span))
}

pub fn open_findings(view: &View) -> impl Iterator<Item = &Placed> {
    view.findings.iter().chain(&view.threads).filter(|placed| placed.state == State::Open)
}

impl Server {
    pub fn document_at(&self, repo: &Repo, path: &RepoPath) -> Option<&Document> {
        let is_it = |(root, own): &(std::path::PathBuf, RepoPath)| {
            own == path && root == repo.repository.root()
        };
        self.documents
            .values()
            .filter(|it| it.home.as_ref().is_some_and(is_it))
            .max_by_key(|it| it.now.number)
    }

    pub fn uri_of(&self, repo: &Repo, path: &RepoPath) -> Option<Url> {
        let open = self.document_at(repo, path).map(|document| document.uri.clone());
        open.or_else(|| Url::from_file_path(path.under(&repo.named_root)).ok())
    }

    /// `None` once the text there has been edited.
    pub fn range_of(
        &self,
        repo: &Repo,
        path: &RepoPath,
        text: &Source,
        span: &Span,
    ) -> Option<Range> {
        match self.document_at(repo, path) {
            Some(document) => document.range_of(text, span, self.encoding),
            None => Some(self.encoding.range_in(text, span)),
        }
    }

    pub fn diagnostic(&self, repo: &Repo, placed: &Placed, range: Range) -> Diagnostic {
        let finding = &placed.finding;
        let related = placed.evidence.iter().filter_map(|spot| {
            let range = self.range_of(repo, &spot.path, &spot.source, &spot.span)?;
            let location = Location::new(self.uri_of(repo, &spot.path)?, range);
            Some(DiagnosticRelatedInformation {
                location,
                message: format!("Evidence for: {}", one_line(&finding.title)),
            })
        });
        let related: Vec<_> = related.collect();
        let unverified = !finding.verified
            && repo.project.as_ref().is_some_and(|project| project.settings.verify);
        let title = one_line(&finding.title) + if unverified { " (unverified)" } else { "" };
        Diagnostic {
            range,
            severity: Some(match finding.severity {
                Severity::Critical => DiagnosticSeverity::ERROR,
                Severity::High | Severity::Medium => DiagnosticSeverity::WARNING,
                Severity::Low => DiagnosticSeverity::INFORMATION,
            }),
            code: Some(NumberOrString::String(finding.id.clone())),
            source: Some("sidelong".into()),
            message: format!("{title}\n{}", visible(&finding.detail)).trim_end().into(),
            related_information: (!related.is_empty()).then_some(related),
            data: Some(json!({"id": finding.id})),
            ..Diagnostic::default()
        }
    }

    /// Of one file, or of all.
    fn diagnostics<'a>(
        &self,
        repo: &'a Repo,
        only: Option<&RepoPath>,
    ) -> BTreeMap<&'a RepoPath, Vec<Diagnostic>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        let Some(view) = &repo.view else { return all };
        let is_wanted = |path: &RepoPath| only.is_none_or(|only| only == path);
        for placed in open_findings(view) {
            if let Some((path, text, span)) =
                place_of(view, placed).filter(|(path, ..)| is_wanted(path))
                && let Some(range) = self.range_of(repo, path, text, span)
            {
                all.entry(path).or_default().push(self.diagnostic(repo, placed, range));
            }
        }
        let mut failed: Vec<_> = repo.failed.iter().filter(|(id, _)| is_wanted(&id.path)).collect();
        failed.sort_by_key(|(id, _)| (&id.path, view.unit(id).map(|it| it.unit.new_lines.start)));
        failed.dedup_by_key(|(id, _)| &id.path);
        for (id, (failure, _)) in failed {
            let Some(unit) =
                view.unit(id).map(|it| &it.unit).filter(|unit| unit.new.line_count() > 0)
            else {
                continue;
            };
            let span = unit.new.trimmed(unit.new_lines.start.min(unit.new.line_count() - 1));
            all.entry(&id.path).or_default().push(Diagnostic {
                range: self.range_of(repo, &id.path, &unit.new, &span).unwrap_or_default(),
                severity: Some(DiagnosticSeverity::INFORMATION),
                code: Some(NumberOrString::String("not-reviewed".into())),
                source: Some("sidelong".into()),
                message: format!("Not reviewed: {}.\n{}.", one_line(&failure.cause), failure.cure),
                ..Diagnostic::default()
            });
        }
        all
    }

    /// After a keystroke. Sent even if nothing moved, since Helix drops those of an older version.
    pub fn publish_edited(&mut self, root: &Path, path: &RepoPath) {
        let Some(repo) = self.repos.get(root) else { return };
        let Some(document) =
            self.document_at(repo, path).filter(|it| repo.published.contains_key(&it.uri))
        else {
            return;
        };
        let diagnostics = self.diagnostics(repo, Some(path)).remove(path).unwrap_or_default();
        let params = PublishDiagnosticsParams::new(
            document.uri.clone(),
            diagnostics,
            Some(document.version),
        );
        self.publish(root, params);
    }

    pub fn publish_all(&mut self, root: &Path) {
        let Some(repo) = self.repos.get(root) else { return };
        let by_uri = self
            .diagnostics(repo, None)
            .into_iter()
            .filter_map(|(path, all)| Some((self.uri_of(repo, path)?, all)));
        let mut now: HashMap<_, _> = by_uri.collect();
        for uri in repo.published.keys() {
            now.entry(uri.clone()).or_default();
        }
        let mut changed = Vec::new();
        for (uri, diagnostics) in now {
            let document = self.documents.values().find(|document| document.uri == uri);
            // A buffer that was opened after this view was begun keeps what it has until the next.
            let is_waiting =
                document.is_some_and(|it| !it.is_seen() && !it.is_behind && repo.view.is_some());
            let is_new_here =
                document.is_some_and(|it| !it.is_published) && !diagnostics.is_empty();
            if !is_waiting && (repo.published.get(&uri) != Some(&diagnostics) || is_new_here) {
                changed.push(PublishDiagnosticsParams::new(
                    uri,
                    diagnostics,
                    document.map(|it| it.version),
                ));
            }
        }
        // Two spellings may be one file to the editor, so the old one is cleared first.
        changed.sort_by_key(|params| !params.diagnostics.is_empty());
        changed.into_iter().for_each(|params| self.publish(root, params));
    }

    fn publish(&mut self, root: &Path, params: PublishDiagnosticsParams) {
        let Some(repo) = self.repos.get_mut(root) else { return };
        self.documents
            .values_mut()
            .filter(|it| it.uri == params.uri)
            .for_each(|it| it.is_published = true);
        match params.version.is_none() && params.diagnostics.is_empty() {
            true => repo.published.remove(&params.uri),
            false => repo.published.insert(params.uri.clone(), params.diagnostics.clone()),
        };
        self.outbox.notify::<PublishDiagnostics>(params);
    }
}
