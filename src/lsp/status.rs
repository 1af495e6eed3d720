//! `sidelong/status`, `sidelong/findingsChanged` and `$/progress`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use lsp_types::notification::Notification;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::repo::Repo;
use super::server::Server;
use crate::finding::{FailureKind, State};
use crate::report::words;
use crate::review::autopilot::awaited;
use crate::review::{Changeset, Coverage, FileView, View};

const MAX_WAITING_FILES: usize = 50;

enum StatusChanged {}

impl Notification for StatusChanged {
    type Params = Value;
    const METHOD: &str = "sidelong/status";
}

/// The findings changed, although their number may not have.
enum FindingsChanged {}

impl Notification for FindingsChanged {
    type Params = Value;
    const METHOD: &str = "sidelong/findingsChanged";
}

/// What the editor was last told.
#[derive(Default)]
pub struct Announced {
    status: Value,
    findings: Option<u64>,
    pub coverage: Option<u64>,
    /// Progress is shown until this is dropped.
    progress: Option<oneshot::Sender<()>>,
}

/// Ordered so that the most telling of several repositories wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Condition {
    ChecksOnly,
    Idle,
    Paused,
    Failed,
    Reviewing,
}

fn count(view: &View, coverage: Coverage) -> usize {
    view.files.iter().map(|file| file.count(coverage)).sum()
}

fn condition(repo: &Repo) -> (Condition, String) {
    let Some(Changeset { baseline, view, .. }) = &repo.changeset else {
        return match &repo.error {
            Some(error) => (Condition::Failed, error.clone()),
            None => (Condition::ChecksOnly, "Starting".into()),
        };
    };
    let (project, base) = (&baseline.project, &baseline.comparison.base);
    if let Some(error) = project.loaded.errors.first().or(baseline.guidance.as_ref().err()) {
        return (Condition::Failed, error.clone());
    }
    if !view.has_model() {
        return (Condition::ChecksOnly, format!("Checks only, against {}", words::base(base)));
    }
    let running = repo.pilot.running_units();
    if running > 0 {
        return (Condition::Reviewing, format!("Reviewing {}", words::count(running, "change")));
    }
    if repo.pilot.is_thorough() {
        return (Condition::Reviewing, "Reviewing thoroughly".into());
    }
    if repo.pilot.is_paused() {
        return (Condition::Paused, "Paused".into());
    }
    if let Some(failure) =
        repo.pilot.failed().map(|(_, failure)| failure).min_by_key(|failure| &failure.cause)
    {
        let is_budget = matches!(failure.kind, FailureKind::Budget { .. });
        return (
            if is_budget { Condition::Paused } else { Condition::Failed },
            failure.to_string(),
        );
    }
    if let Some(hold) = repo.pilot.hold().filter(|_| count(view, Coverage::Pending) > 0) {
        return (Condition::Paused, hold);
    }
    let mut message = format!("{} against {}", project.reviewer(), words::base(base));
    if let Some(nearer) = &base.nearer {
        message += &format!("; {nearer} is nearer");
    }
    if repo.proving.is_running() {
        message += "; proving a finding";
    }
    let stale = count(view, Coverage::Stale);
    if stale > 0 {
        message += &format!("; {} stale until you ask for a review", words::count(stale, "change"));
    }
    (Condition::Idle, message)
}

impl Server {
    pub fn status(&self) -> Value {
        let is_all_paused = self.repos.values().all(|repo| repo.pilot.is_paused());
        let named = |repo: &Repo| match condition(repo) {
            // The others go on sending.
            (Condition::Paused, message) if repo.pilot.is_paused() && !is_all_paused => {
                let name = repo.named_root.file_name().unwrap_or_default().display();
                (Condition::Paused, format!("{message} in {name} only"))
            }
            other => other,
        };
        let worst = self.repos.values().map(named).max();
        let fault = self.fault.clone().map(|fault| (Condition::Failed, fault));
        let (condition, message) =
            fault.or(worst).unwrap_or((Condition::Idle, "No git repository is open".into()));
        let views = || self.repos.values().filter_map(Repo::view);
        let state = ["checks-only", "idle", "paused", "failed", "reviewing"][condition as usize];
        let usage =
            self.repos.values().map(|repo| repo.spent_today).max_by_key(|usage| usage.requests);
        let is_waiting =
            |file: &&Arc<FileView>| file.count(Coverage::Pending) + file.count(Coverage::Stale) > 0;
        let gaps = views().flat_map(|view| view.files.iter().filter_map(|file| view.gap_in(file)));
        let waiting = views().flat_map(|view| &view.files).filter(is_waiting);
        json!({
            "state": state,
            "open": views().flat_map(|view| &view.findings).filter(|placed| placed.state == State::Open).count(),
            "pending": views().map(|view| count(view, Coverage::Pending)).sum::<usize>(),
            "stale": views().map(|view| count(view, Coverage::Stale)).sum::<usize>(),
            "skipped": gaps.count(),
            "usage": usage.unwrap_or_default(),
            "message": self.editor.kind.reword(&message),
            "waiting": waiting.map(|file| &file.change().path).take(MAX_WAITING_FILES).collect::<Vec<_>>(),
            "waitingFor": self.repos.values().find_map(|repo| Some(awaited(repo.project.as_ref()?.settings.trigger))),
            "comments": views().flat_map(|view| &view.threads).filter(|placed| placed.state == State::Open).count(),
            "paused": self.repos.values().any(|repo| repo.pilot.is_paused()),
            "repositories": self.repos.len(),
        })
    }

    pub fn send_status(&mut self) {
        let status = self.status();
        if status["state"] != "reviewing" {
            self.announced.progress = None;
        } else if self.editor.shows_progress && self.announced.progress.is_none() {
            let message = status["message"].as_str().unwrap_or_default().to_string();
            self.announced.progress = Some(self.outbox.progress(message));
        }
        if status != self.announced.status {
            self.announced.status = status.clone();
            self.outbox.notify::<StatusChanged>(status);
        }
        self.send_coverage();
        if self.editor.lists_findings {
            let findings = Some(self.hash_of_findings());
            if std::mem::replace(&mut self.announced.findings, findings) != findings {
                self.outbox.notify::<FindingsChanged>(json!({}));
            }
        }
    }

    /// Of all that the editor's list shows.
    fn hash_of_findings(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for placed in self.repos.values().filter_map(Repo::view).flat_map(|view| view.remarks()) {
            let finding = &placed.finding;
            (&finding.id, &finding.path, &finding.title, &finding.detail).hash(&mut hasher);
            (finding.severity, finding.verified, placed.state as u8, &placed.reason)
                .hash(&mut hasher);
            let proofs = [&placed.proof, &placed.stale_proof]
                .map(|it| it.as_ref().map(|proof| &proof.summary));
            (&placed.replies, proofs, placed.dismissed_by).hash(&mut hasher);
            for spot in placed.shown_at.iter().chain(&placed.evidence) {
                let (line, before) = spot.source.position(spot.span.start);
                (&spot.path, line, before.len(), spot.span.len()).hash(&mut hasher);
            }
            for edit in placed.fix.candidates() {
                edit.new.hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
