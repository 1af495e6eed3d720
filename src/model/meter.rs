//! What one review has spent.

use std::sync::{Arc, Mutex, PoisonError};

use crate::finding::Usage;

/// Whom a request is charged to.
#[derive(Clone, Debug, Default)]
pub struct Charge {
    pub repo: String,
    pub branch: String,
    pub review: String,
    /// Work that nobody asked for stops early, to leave room for a review that somebody does.
    pub background: bool,
}

/// Clones share one total, and one review's budget.
#[derive(Clone)]
pub struct Meter {
    pub(super) charge: Arc<Charge>,
    /// Tells this review's rows in the store from those of another with the same name.
    pub(super) id: i64,
    usage: Arc<Mutex<Usage>>,
}

impl Meter {
    pub fn new(charge: Charge) -> Self {
        let now = jiff::Timestamp::now().as_nanosecond() as i64;
        let id = fastrand::i64(..) ^ now ^ (i64::from(std::process::id()) << 32);
        Self { charge: Arc::new(charge), id, usage: Arc::default() }
    }

    pub fn usage(&self) -> Usage {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, usage: Usage) {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner) += usage;
    }
}
