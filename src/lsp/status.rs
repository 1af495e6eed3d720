//! `sidelong/status` and `$/progress`.

use lsp_types::notification::Notification;
use serde_json::{Value, json};

use super::repo::Repo;
use super::server::Server;
use crate::finding::{FailureKind, State};
use crate::report::words;
use crate::review::Coverage;
use crate::text::Digest;

enum Status {}

impl Notification for Status {
    type Params = Value;
    const METHOD: &str = "sidelong/status";
}

/// The findings changed, although their number may not have.
enum FindingsChanged {}

impl Notification for FindingsChanged {
    type Params = Value;
    const METHOD: &str = "sidelong/findingsChanged";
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

fn condition(repo: &Repo, is_paused: bool) -> (Condition, String) {
    let Some(view) = &repo.view else {
        return repo.error.clone().map_or((Condition::ChecksOnly, "Starting".into()), |error| {
            (Condition::Failed, error)
        });
    };
    let (project, against) = (view.project(), words::base(&view.basis.comparison.base));
    let error = project.loaded.errors.first().or(view.basis.guidance.as_ref().err());
    let failure =
        repo.failed.values().map(|(failure, _)| failure).min_by_key(|failure| &failure.cause);
    let is_waiting = view.units().any(|it| it.coverage == Coverage::Pending);
    match (error, failure, &repo.hold) {
        (Some(error), ..) => (Condition::Failed, error.clone()),
        _ if !view.has_model() => {
            (Condition::ChecksOnly, format!("Checks only, against {against}"))
        }
        _ if !repo.jobs.is_empty() => {
            let units = repo.jobs.values().map(|job| job.units.len()).sum();
            (Condition::Reviewing, format!("Reviewing {}", words::count(units, "change")))
        }
        _ if is_paused => (Condition::Paused, "Paused".into()),
        (_, Some(failure), _) if matches!(failure.kind, FailureKind::Budget { .. }) => {
            (Condition::Paused, failure.to_string())
        }
        (_, Some(failure), _) => (Condition::Failed, failure.to_string()),
        (_, _, Some(hold)) if is_waiting => (Condition::Paused, hold.clone()),
        _ => {
            let nearer =
                view.basis.comparison.base.nearer.as_ref().map(|it| format!("; {it} is nearer"));
            (
                Condition::Idle,
                format!("{} against {against}{}", project.reviewer(), nearer.unwrap_or_default()),
            )
        }
    }
}

impl Server {
    pub fn status(&self) -> Value {
        let worst = self.repos.values().map(|repo| condition(repo, self.is_paused)).max();
        let (condition, message) =
            worst.unwrap_or((Condition::Idle, "No git repository is open".into()));
        let views = || self.repos.values().flat_map(|repo| &repo.view);
        let state = ["checks-only", "idle", "paused", "failed", "reviewing"][condition as usize];
        json!({
            "state": state,
            "open": views().flat_map(|view| &view.findings).filter(|it| it.state == State::Open).count(),
            "pending": views().flat_map(|view| view.units()).filter(|it| it.coverage == Coverage::Pending).count(),
            "usage": self.repos.values().map(|repo| repo.spent_today).max_by_key(|usage| usage.requests).unwrap_or_default(),
            "message": message,
        })
    }

    pub fn send_status(&mut self) {
        let status = self.status();
        let can_show =
            self.capabilities.window.as_ref().and_then(|it| it.work_done_progress) == Some(true);
        self.progress = (status["state"] == "reviewing" && can_show).then(|| {
            let message = status["message"].as_str().unwrap_or_default().to_string();
            self.progress.take().unwrap_or_else(|| self.outbox.progress(message))
        });
        if status != self.last_status {
            self.last_status = status.clone();
            self.outbox.notify::<Status>(status);
        }
        if self.capabilities.experimental.as_ref().is_some_and(|it| it["sidelongFindings"] == true)
        {
            let digest = Some(Digest::of([self.findings().to_string()]));
            if std::mem::replace(&mut self.last_findings, digest) != digest {
                self.outbox.notify::<FindingsChanged>(json!({}));
            }
        }
    }
}
