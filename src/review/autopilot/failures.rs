//! Units whose work failed: when each is tried again, and what the user has been told.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::Time;
use crate::finding::{Failure, FailureKind};
use crate::review::UnitId;
use crate::text::RepoPath;

/// After a provider was out of reach. Doubles with each failure in a row.
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(900);

#[derive(Default)]
pub struct Failures {
    /// Each with the time from which it may be tried again unasked.
    by_unit: HashMap<UnitId, (Failure, Option<Time>)>,
    in_a_row: u32,
    /// By cure, which names the kind of cause. The cause itself may hold a request's id.
    warned: HashSet<String>,
}

impl Failures {
    /// Returns those that the user has not heard of.
    pub fn note(
        &mut self,
        failed: Vec<(UnitId, Failure)>,
        now: Time,
        wall_clock: Timestamp,
    ) -> Vec<Failure> {
        let backoff = LONGEST_RETRY.min(FIRST_RETRY * (1 << self.in_a_row.min(8)));
        self.in_a_row += 1;
        let mut news = Vec::new();
        for (id, failure) in failed {
            let wait = match failure.kind {
                FailureKind::Unavailable => Some(backoff),
                FailureKind::Budget { resumes } => {
                    resumes.map(|at| wall_clock.duration_until(at).unsigned_abs())
                }
                _ => None,
            };
            if self.warned.insert(failure.cure.clone()) {
                news.push(failure.clone());
            }
            self.by_unit.insert(id, (failure, wait.map(|wait| now + wait)));
        }
        news
    }

    /// The provider is back, so what failed for want of it need not wait.
    pub fn note_success(&mut self) {
        self.in_a_row = 0;
        for (_, (failure, _)) in
            self.by_unit.extract_if(|_, (failure, _)| failure.kind == FailureKind::Unavailable)
        {
            self.warned.remove(&failure.cure);
        }
    }

    /// Lets every unit go again. If it fails again, the user hears of it again.
    pub fn clear(&mut self) {
        self.by_unit.clear();
        self.warned.clear();
    }

    /// Lets the file's units go again, unless their failure needs the user or the clock.
    pub fn retry_file(&mut self, path: &RepoPath) {
        let may_pass = |kind| {
            matches!(kind, FailureKind::Unavailable | FailureKind::BadReply | FailureKind::Internal)
        };
        self.by_unit.retain(|id, (failure, _)| id.path != *path || !may_pass(failure.kind));
    }

    /// Lets the units go again whose time has come. Returns whether there were any.
    pub fn retry_due(&mut self, now: Time) -> bool {
        let before = self.by_unit.len();
        self.by_unit.retain(|_, (_, retry)| retry.is_none_or(|at| at > now));
        self.by_unit.len() < before
    }

    pub fn next_retry(&self) -> Option<Time> {
        self.by_unit.values().filter_map(|(_, retry)| *retry).min()
    }

    pub fn keep(&mut self, is_kept: impl Fn(&UnitId) -> bool) {
        self.by_unit.retain(|id, _| is_kept(id));
    }

    pub fn of(&self, id: &UnitId) -> Option<&Failure> {
        self.by_unit.get(id).map(|(failure, _)| failure)
    }

    pub fn all(&self) -> impl Iterator<Item = (&UnitId, &Failure)> {
        self.by_unit.iter().map(|(id, (failure, _))| (id, failure))
    }
}
