//! Carries results over an edit, so that findings stay while their unit awaits review.

use std::collections::HashSet;
use std::sync::Arc;

use super::UnitView;
use crate::finding::UnitKind;
use crate::review::inputs::{Lookup, line_hashes};
use crate::store::UnitResult;

/// Gives each unit that has no result the `orphans` that were of its code. Those are results that
/// the file showed last and no unit has now, the newest first.
pub fn attach(units: &mut [UnitView], orphans: &[Arc<UnitResult>], lookup: &Lookup) {
    if orphans.is_empty() {
        return;
    }
    let names: HashSet<String> = units.iter().map(|view| view.unit.name.clone()).collect();
    for view in units.iter_mut().filter(|view| view.result.is_none() && view.is_unjudged()) {
        let lines = std::cell::LazyCell::new(|| line_hashes(&view.unit).into_iter().collect());
        let is_whole = view.unit.kind != UnitKind::Block;
        let mut earlier: Vec<Arc<UnitResult>> = Vec::new();
        for orphan in orphans {
            let has_quote = || {
                orphan.findings.iter().any(|found| lookup.locate_in(&view.unit, found).is_some())
            };
            let is_heir = if *orphan.name == view.unit.name {
                is_whole
                    || orphan.lines.len() < 3
                    || share(&orphan.lines, &lines) > 0.0
                    || has_quote()
            } else {
                let is_renamed = !names.contains(&*orphan.name);
                is_renamed && (share(&orphan.lines, &lines) >= 0.5 || has_quote())
            };
            if is_heir && !is_older_text(orphan, &earlier, is_whole) {
                earlier.push(orphan.clone());
            }
        }
        drop(lines);
        view.earlier = earlier;
    }
}

/// An older text of the code that `newer` results have adds nothing to them.
fn is_older_text(orphan: &UnitResult, newer: &[Arc<UnitResult>], is_whole: bool) -> bool {
    let covered = newer.iter().flat_map(|result| result.lines.iter().copied()).collect();
    is_whole && newer.iter().any(|result| result.name == orphan.name)
        || share(&orphan.lines, &covered) >= 0.5
}

/// The share of `part`'s telling lines that `whole` has too.
fn share(part: &[u32], whole: &HashSet<u32>) -> f32 {
    let telling = || part.iter().filter(|hash| **hash != 0);
    telling().filter(|hash| whole.contains(hash)).count() as f32 / telling().count().max(1) as f32
}
