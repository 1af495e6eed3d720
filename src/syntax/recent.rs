//! The outlines of the last few files that were asked for.
//!
//! The requests for one file, and the fixes in it, each need its outline. Keeping every file's
//! would take too much memory.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Outline;
use crate::text::{RepoPath, Source};

const KEPT: usize = 6;

/// The latest first.
static RECENT: Mutex<VecDeque<(RepoPath, Outline)>> = Mutex::new(VecDeque::new());

fn recent() -> MutexGuard<'static, VecDeque<(RepoPath, Outline)>> {
    RECENT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn outline(path: &RepoPath, source: &Source) -> Outline {
    let known = recent().iter().find(|(own, _)| own == path).map(|(_, outline)| outline.clone());
    let outline = match known {
        Some(known) if known.source() == source => known,
        Some(known) => known.after_edit(path, source),
        None => Outline::of(path, source),
    };
    let mut recent = recent();
    recent.retain(|(own, _)| own != path);
    recent.push_front((path.clone(), outline.clone()));
    recent.truncate(KEPT);
    outline
}

pub fn forget() {
    recent().clear();
}
