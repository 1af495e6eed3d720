//! Carries results over an edit or a rename, so that findings stay while their unit awaits review.

use std::collections::HashSet;

use anyhow::Result;

use super::analysis::line_hashes;
use super::{UnitView, View};
use crate::finding::UnitKind;
use crate::store::UnitResult;
use crate::text::{Digest, RepoPath};
use crate::workspace::Change;

/// How many results that no unit shows are remembered for each file.
const MAX_ORPHANS: usize = 200;

/// `result` as if its file had always been at `path`.
pub fn moved(mut result: UnitResult, path: &RepoPath) -> UnitResult {
    let old = std::mem::replace(&mut result.path, path.clone());
    for finding in &mut result.findings {
        let edits = finding.fix.iter_mut().map(|edit| &mut edit.path);
        let evidence = finding.evidence.iter_mut().map(|evidence| &mut evidence.path);
        for named in edits.chain(evidence).chain([&mut finding.path]).filter(|named| **named == old)
        {
            *named = path.clone();
        }
    }
    result
}

/// The share of `part`'s telling lines that `whole` has too.
fn share(part: &[u32], whole: &HashSet<u32>) -> f32 {
    let telling = || part.iter().filter(|hash| **hash != 0);
    telling().filter(|hash| whole.contains(hash)).count() as f32 / telling().count().max(1) as f32
}

impl View {
    /// Also records which results the file shows now, for after the next edit.
    pub(super) fn attach_earlier(&self, change: &Change, units: &mut [UnitView]) -> Result<()> {
        let (project, ledger) = (self.project(), &self.basis.ledger);
        let mut latest = project.store().latest(&project.id, ledger, &change.path)?;
        let shown: Vec<Digest> =
            units.iter().filter_map(|it| Some(it.result.as_ref()?.key)).collect();
        let front: HashSet<_> = latest.iter().take(shown.len()).collect();
        if !shown.iter().all(|key| front.contains(key)) {
            let oldest = latest.get(shown.len() + MAX_ORPHANS..).unwrap_or_default();
            // Showing findings matters more than this, as on a full disk.
            let _ =
                project.store().change_latest(&project.id, ledger, &change.path, &shown, oldest);
        }
        if units.iter().all(|it| it.result.is_some()) {
            return Ok(());
        }
        if change.old_path != change.path {
            latest.extend(project.store().latest(&project.id, ledger, &change.old_path)?);
        }
        latest.retain(|key| !shown.contains(key));
        let mut orphans = self.results_of(change, &latest)?;
        let names: HashSet<_> = units.iter().map(|it| it.unit.name.clone()).collect();
        let waiting = units.iter_mut().filter(|it| it.result.is_none());
        let mut waiting: Vec<(HashSet<u32>, _)> =
            waiting.map(|it| (line_hashes(&it.unit).into_iter().collect(), it)).collect();

        for orphan in latest.iter().filter_map(|key| orphans.remove(key)) {
            let is_renamed = !names.contains(&orphan.name);
            for (lines, it) in &mut waiting {
                let has_quote = || {
                    orphan
                        .findings
                        .iter()
                        .any(|finding| self.locate_in(&it.unit, finding).is_some())
                };
                let is_whole = it.unit.kind != UnitKind::Block;
                let is_heir = match orphan.name == it.unit.name {
                    true => {
                        is_whole
                            || share(&orphan.lines, lines) > 0.0
                            || orphan.lines.len() < 3
                            || has_quote()
                    }
                    false => is_renamed && (share(&orphan.lines, lines) >= 0.5 || has_quote()),
                };
                // Newest first, so an older text of the same code adds nothing.
                let covered: HashSet<_> =
                    it.earlier.iter().flat_map(|newer| newer.lines.iter().copied()).collect();
                let is_older_text = is_whole
                    && it.earlier.iter().any(|newer| newer.name == orphan.name)
                    || share(&orphan.lines, &covered) >= 0.5;
                if is_heir && !is_older_text {
                    it.earlier.push(orphan.clone());
                }
            }
        }
        Ok(())
    }
}
