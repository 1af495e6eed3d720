//! What has been found so far, so that one defect is not reported from several windows.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::finding::{Finding, Origin, State};
use crate::review::{Spot, View};
use crate::text::RepoPath;

/// How many go into one request.
const MOST: usize = 25;

#[derive(Clone)]
pub struct ReportedFinding {
    pub finding: Finding,
    pub spot: Option<Spot>,
}

/// In the order in which they were found. Windows that run side by side share it.
#[derive(Default)]
pub struct Reported(Mutex<Vec<ReportedFinding>>);

impl Reported {
    /// Starts with the open findings of `view`. One from a lens that is now off is soon gone, so
    /// it must not keep the reviewer from reporting that defect.
    pub fn of(view: &View) -> Self {
        let is_on = |finding: &Finding| {
            let brief = view.file(&finding.path).and_then(|file| file.brief());
            matches!(finding.origin, Origin::Lens(_))
                && brief.is_none_or(|brief| brief.answers_for(finding))
        };
        let mut all = Vec::new();
        for placed in view.findings.iter().chain(&view.unlisted) {
            if placed.state == State::Open && is_on(&placed.finding) {
                let (finding, spot) = ((*placed.finding).clone(), placed.spot.clone());
                all.push(ReportedFinding { finding, spot });
            }
        }
        Self(Mutex::new(all))
    }

    fn all(&self) -> MutexGuard<'_, Vec<ReportedFinding>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those in the files `near` come first.
    pub fn nearest(&self, near: &HashSet<&RepoPath>) -> Vec<ReportedFinding> {
        nearest(self.all().clone(), near)
    }

    /// Adds findings, and gives the nearest of those that came before. Of two windows that end at
    /// once, one thus sees the other's findings.
    pub fn add(
        &self,
        new: Vec<ReportedFinding>,
        near: &HashSet<&RepoPath>,
    ) -> Vec<ReportedFinding> {
        let mut all = self.all();
        all.retain(|old| new.iter().all(|new| new.finding.id != old.finding.id));
        let before = all.clone();
        all.extend(new);
        nearest(before, near)
    }

    pub fn withdraw(&self, id: &str) {
        self.all().retain(|reported| reported.finding.id != id);
    }
}

fn nearest(mut all: Vec<ReportedFinding>, near: &HashSet<&RepoPath>) -> Vec<ReportedFinding> {
    all.reverse();
    all.sort_by_key(|reported| !near.contains(&reported.finding.path));
    all.truncate(MOST);
    all
}
