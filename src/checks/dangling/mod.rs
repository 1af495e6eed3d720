//! A function that the branch removed or moved, and that another file still uses.
//!
//! The saved files are searched once for each removed function, and a buffer is read again only
//! when its text changes. So a keystroke costs what the edited file costs.

mod family;
mod findings;
mod go;
mod javascript;
mod mentions;
mod parsed;
mod python;
mod removed;
mod rust;
#[cfg(test)]
mod tests;
mod texts;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::finding::Finding;
use crate::text::{RepoPath, Span};
use crate::workspace::{Change, Snapshot};
use findings::Breakage;
use mentions::Mentions;
pub use removed::Removed;

/// Each finding with its span in the file's old text. Quotes are not masked yet.
type DanglingFindings = Arc<[(Finding, Span)]>;

/// Remembers what it has read, so it serves one reading of git and the disk. Buffers may change.
#[derive(Default)]
pub struct Dangling(Mutex<DanglingState>);

#[derive(Default)]
struct DanglingState {
    mentions: Mentions,
    /// The last answer, and what each part of it was made from.
    answer: HashMap<RepoPath, (Breakage, DanglingFindings)>,
}

impl Dangling {
    /// `removals` holds every file that loses a function. Only files with findings get an entry,
    /// which is the same `Arc` as last time unless something that it depends on has changed.
    pub fn check(
        &self,
        removals: &[(&Change, &Arc<Removed>)],
        snapshot: &Snapshot,
    ) -> Result<HashMap<RepoPath, DanglingFindings>> {
        if removals.is_empty() {
            return Ok(HashMap::new());
        }
        let mut state = self.0.lock().unwrap_or_else(|poisoned| {
            // A panic may have left a search half done.
            self.0.clear_poison();
            let mut state = poisoned.into_inner();
            *state = DanglingState::default();
            state
        });
        state.mentions.update(removals, snapshot)?;

        let mut earlier = std::mem::take(&mut state.answer);
        let mut found = HashMap::new();
        for (change, removed) in removals {
            let Some(breakage) = Breakage::of(change, removed, &state.mentions, snapshot) else {
                continue;
            };
            let findings = match earlier.remove(&change.path) {
                Some((before, findings)) if before == breakage => findings,
                _ => breakage.findings(change).into(),
            };
            found.insert(change.path.clone(), findings.clone());
            state.answer.insert(change.path.clone(), (breakage, findings));
        }
        Ok(found)
    }
}
