//! Code actions, hover, and the list of findings for an editor's own views.

use std::collections::HashMap;
use std::sync::Arc;

use lsp_types::*;
use serde_json::{Value, json};

use super::diagnostics::{open_findings, place_of};
use super::document::path_of;
use super::repo::Repo;
use super::server::Server;
use crate::report::{self, one_line};
use crate::review::{Placed, View};
use crate::text::{Source, clip, encoding};

pub const SOURCE: CodeActionKind = CodeActionKind::new("source.sidelong");

/// An action, and for a fix what must still be made sure of off the loop.
pub struct Offer {
    action: CodeAction,
    fix: Option<Fix>,
}

struct Fix {
    view: Arc<View>,
    placed: Placed,
    /// The edits of files that are not open, whose text only the disk knows.
    closed: Vec<(Url, Source)>,
}

fn command(title: String, kind: CodeActionKind, name: &str, arguments: Vec<Value>) -> CodeAction {
    let command = Command::new(title.clone(), format!("sidelong.{name}"), Some(arguments));
    CodeAction { title, kind: Some(kind), command: Some(command), ..CodeAction::default() }
}

impl Server {
    /// The open findings on the lines of `range`, each with its own range.
    fn findings_at(&self, uri: &Url, range: Range) -> Option<(&Repo, Vec<(&Placed, Range)>)> {
        let (root, path) = self.documents.get(&path_of(uri)?)?.home.as_ref()?;
        let repo = self.repos.get(root)?;
        let found = repo
            .view
            .iter()
            .flat_map(|view| open_findings(view).map(move |it| (view, it)))
            .filter_map(|(view, placed)| {
                let (_, text, span) = place_of(view, placed).filter(|(own, ..)| *own == path)?;
                let own = self.range_of(repo, path, text, span)?;
                (own.start.line <= range.end.line && range.start.line <= own.end.line)
                    .then_some((placed, own))
            });
        Some((repo, found.collect()))
    }

    pub fn hover(&mut self, at: TextDocumentPositionParams) -> Option<Hover> {
        let (_, mut found) =
            self.findings_at(&at.text_document.uri, Range::new(at.position, at.position))?;
        found.retain(|(_, range)| range.start <= at.position && at.position <= range.end);
        let texts: Vec<_> =
            found.iter().map(|(placed, _)| report::hover(placed, &self.engine.masks)).collect();
        let (id, range) =
            found.first().map(|(placed, range)| (placed.finding.id.clone(), *range))?;
        self.under_cursor = Some(id);
        let contents =
            MarkupContent { kind: MarkupKind::Markdown, value: texts.join("\n\n---\n\n") };
        Some(Hover { contents: HoverContents::Markup(contents), range: Some(range) })
    }

    pub fn offers(&mut self, params: CodeActionParams) -> Vec<Offer> {
        let Some((repo, found)) = self.findings_at(&params.text_document.uri, params.range) else {
            return Vec::new();
        };
        let mut offers: Vec<_> = found
            .iter()
            .flat_map(|(placed, range)| self.offers_for(repo, placed, *range))
            .collect();
        let (root, first) = (
            repo.repository.root().to_path_buf(),
            found.first().map(|(it, _)| it.finding.id.clone()),
        );
        if params.context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC) {
            let pause = if self.is_paused {
                ("Resume reviews", "resume")
            } else {
                ("Pause reviews", "pause")
            };
            let all = [
                ("Review this branch now", "review"),
                ("Export the review", "export"),
                pause,
                ("Show status", "status"),
            ];
            let actions = all.map(|(title, name)| {
                command(format!("sidelong: {title}"), SOURCE, name, Vec::new())
            });
            offers.extend(actions.map(|action| Offer { action, fix: None }));
        }
        let is_within = |kind: &str, wanted: &str| {
            wanted.is_empty() || kind == wanted || kind.starts_with(&format!("{wanted}."))
        };
        if let Some(only) = &params.context.only {
            offers.retain(|it| {
                it.action
                    .kind
                    .iter()
                    .any(|kind| only.iter().any(|wanted| is_within(kind.as_str(), wanted.as_str())))
            });
        }
        (self.active, self.under_cursor) = (Some(root), first);
        offers.iter().flat_map(|offer| &offer.fix).for_each(|fix| self.expect(fix));
        offers
    }

    /// Once for each text, since Zed asks at each move of the cursor. It starts here and not with
    /// the answer, which the editor may cancel.
    fn expect(&mut self, Fix { view, placed, .. }: &Fix) {
        let texts: Vec<_> = placed.fix.iter().map(|edit| edit.spot.source.clone()).collect();
        if self.offered.insert(placed.finding.id.clone(), texts.clone()) == Some(texts) {
            return;
        }
        let (view, placed) = (view.clone(), placed.clone());
        tokio::task::spawn_blocking(move || {
            view.expect_fix(&placed).inspect_err(|error| tracing::warn!("{error:#}"))
        });
        let shown = |id: &String| {
            self.repos
                .values()
                .flat_map(|repo| &repo.view)
                .flat_map(|it| open_findings(it))
                .any(|it| it.finding.id == *id)
        };
        self.offered.retain(|id, _| shown(id));
    }

    fn offers_for(&self, repo: &Repo, placed: &Placed, range: Range) -> Vec<Offer> {
        let (title, id) = (clip(&one_line(&placed.finding.title), 70), &placed.finding.id);
        let diagnostics = Some(vec![self.diagnostic(repo, placed, range)]);
        let fix =
            self.edit_of(repo, placed).zip(repo.view.clone()).map(|((edit, closed), view)| Offer {
                action: CodeAction {
                    title: format!("Fix: {title}"),
                    kind: Some(CodeActionKind::QUICKFIX),
                    diagnostics: diagnostics.clone(),
                    edit: Some(edit),
                    is_preferred: Some(true),
                    ..CodeAction::default()
                },
                fix: Some(Fix { view, placed: placed.clone(), closed }),
            });
        let commands =
            [("Dismiss", "dismiss"), ("Dismiss for the team", "suppress"), ("Explain", "explain")];
        let others = commands.map(|(verb, name)| {
            let action = command(
                format!("{verb}: {title}"),
                CodeActionKind::QUICKFIX,
                name,
                vec![json!(id)],
            );
            Offer { action: CodeAction { diagnostics: diagnostics.clone(), ..action }, fix: None }
        });
        fix.into_iter().chain(others).collect()
    }

    /// `None` if there is no fix, or any text that it replaces has been edited.
    fn edit_of(&self, repo: &Repo, placed: &Placed) -> Option<(WorkspaceEdit, Vec<(Url, Source)>)> {
        let (mut changes, mut closed) = (HashMap::<Url, Vec<TextEdit>>::new(), Vec::new());
        for edit in &placed.fix {
            let (spot, uri) = (&edit.spot, self.uri_of(repo, &edit.spot.path)?);
            let ending = self.document_at(repo, &spot.path).map(|document| document.line_ending());
            closed.extend(ending.is_none().then(|| (uri.clone(), spot.source.clone())));
            let range = self.range_of(repo, &spot.path, &spot.source, &spot.span)?;
            changes
                .entry(uri)
                .or_default()
                .push(TextEdit::new(range, edit.new.replace('\n', ending.unwrap_or("\n"))));
        }
        (!changes.is_empty()).then(|| (WorkspaceEdit::new(changes), closed))
    }

    pub fn findings(&self) -> Value {
        let views = self.repos.values().filter_map(|repo| Some((repo, repo.view.as_ref()?)));
        let all = views.flat_map(|(repo, view)| {
            view.findings.iter().chain(&view.threads).map(move |it| (repo, view, it))
        });
        let entry = |(repo, view, placed): (&Repo, &Arc<View>, &Placed)| {
            let (finding, place) = (&placed.finding, place_of(view, placed));
            let path = place.map_or(&finding.path, |(path, ..)| path);
            json!({
                "id": finding.id,
                "state": placed.state,
                "reason": placed.reason,
                "severity": finding.severity,
                "category": finding.category,
                "title": one_line(&finding.title),
                "path": path,
                "uri": self.uri_of(repo, path),
                "range": place.and_then(|(path, text, span)| self.range_of(repo, path, text, span)),
                "markdown": report::hover(placed, &self.engine.masks),
                "hasFix": !placed.fix.is_empty(),
            })
        };
        all.map(entry).collect()
    }
}

/// Drops the fixes that a closed file has outdated.
pub async fn confirm(offers: Vec<Offer>) -> CodeActionResponse {
    let mut actions = Vec::new();
    for Offer { mut action, fix } in offers {
        if let Some(Fix { closed, .. }) = fix {
            for (uri, reviewed) in closed {
                let bytes =
                    tokio::fs::read(path_of(&uri).unwrap_or_default()).await.unwrap_or_default();
                let raw = encoding::decode(&bytes).unwrap_or_default();
                action.edit = action.edit.filter(|_| Source::new(&raw) == reviewed);
                let edits = action
                    .edit
                    .iter_mut()
                    .filter_map(|edit| edit.changes.as_mut()?.get_mut(&uri))
                    .flatten();
                edits.for_each(|edit| {
                    edit.new_text = Source::new(&edit.new_text)
                        .as_str()
                        .replace('\n', encoding::line_ending(&raw))
                });
            }
            if action.edit.is_none() {
                continue;
            }
        }
        actions.push(action.into());
    }
    actions
}
