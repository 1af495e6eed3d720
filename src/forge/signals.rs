//! What a pull request shows beside its comments.

use super::{CheckState, Session};
use crate::config::Settings;
use crate::report::{self, Gate, Outcome};
use crate::review::Review;

/// The reaction, the commit status and the verdict. Each may be refused without harm to the others.
pub(super) struct Signals<'a> {
    pub session: &'a Session,
    pub settings: &'a Settings,
    pub is_quiet: bool,
    pub warn: &'a (dyn Fn(String) + Send + Sync),
}

impl Signals<'_> {
    pub async fn working(&self, is_on: bool) {
        let Session { forge, pr, me, .. } = self.session;
        if self.settings.reaction
            && !self.is_quiet
            && let Err(error) = forge.react(pr, me, is_on).await
        {
            tracing::debug!("no reaction: {error:#}");
        }
    }

    pub async fn status(&self, state: CheckState, text: &str) {
        let Session { forge, pr, .. } = self.session;
        if self.settings.commit_status
            && !self.is_quiet
            && let Err(error) = forge.status(pr, &self.settings.tag, state, text).await
        {
            (self.warn)(format!("The commit status was not set: {error:#}"));
        }
    }

    /// A status is tied to its commit, but on some forges a verdict would cover a newer one.
    pub async fn conclude(&self, review: &Review, gate: &Gate, is_current: bool) {
        let (Session { forge, pr, me, .. }, decision) = (self.session, gate.decide(review));
        let state = match decision.outcome {
            Outcome::Passed => CheckState::Passed,
            Outcome::Failed => CheckState::Failed,
            Outcome::Incomplete => CheckState::Broken,
        };
        self.status(state, &report::one_line(&decision.rationale)).await;
        if self.settings.submit_verdict
            && is_current
            && !forge.has_draft(pr, me).await.unwrap_or(true)
        {
            let approves = (decision.verdict != "comment").then_some(decision.verdict == "approve");
            let body = format!("The summary comment of {} has the review.", self.settings.tag);
            if let Err(error) = forge.verdict(pr, me, approves, &body).await {
                (self.warn)(format!("The verdict is only in the summary comment: {error:#}"));
            }
        }
    }
}
