//! What one review has spent.

use std::sync::{Arc, Mutex, PoisonError};

use crate::finding::Usage;
use crate::store::Payer;

/// Clones share one total, and one review's budget.
#[derive(Clone)]
pub struct Meter {
    pub(super) payer: Payer,
    /// Work that nobody asked for stops early, to leave room for a review that somebody does.
    pub(super) is_background: bool,
    /// The whole review's total, then those of its parts.
    totals: Vec<Arc<Mutex<Usage>>>,
}

impl Meter {
    pub fn new(repo: &str, branch: &str, is_background: bool) -> Self {
        let now = jiff::Timestamp::now().as_nanosecond() as i64;
        let review = fastrand::i64(..) ^ now ^ (i64::from(std::process::id()) << 32);
        let payer = Payer { repo: repo.into(), branch: branch.into(), review, lens: String::new() };
        Self { payer, is_background, totals: vec![Arc::default()] }
    }

    /// A meter for one part of the review, which also counts toward the whole.
    pub fn part(&self, lens: &str) -> Self {
        let mut part = self.clone();
        part.payer.lens = lens.into();
        part.totals.push(Arc::default());
        part
    }

    pub fn usage(&self) -> Usage {
        let own = self.totals.last();
        own.map(|total| *total.lock().unwrap_or_else(PoisonError::into_inner)).unwrap_or_default()
    }

    pub(super) fn add(&self, usage: Usage) {
        for total in &self.totals {
            *total.lock().unwrap_or_else(PoisonError::into_inner) += usage;
        }
    }
}
