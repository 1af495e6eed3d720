//! Which units are sent, and which of them share a window. It asks nothing and stores nothing.

use std::collections::{HashMap, HashSet};

use crate::agent::Agent;
use crate::finding::{Failure, FailureKind};
use crate::review::{Coverage, UnitId, UnitView, View};

/// About 400 lines. Larger requests get shallower reviews; smaller ones repeat the instructions.
const WINDOW_TOKENS: usize = 7000;

/// The units that a review which was asked for sends.
pub fn wanted(view: &View, is_fresh: bool) -> Vec<UnitId> {
    let is_wanted =
        |unit: &&UnitView| unit.work.is_some() || is_fresh && unit.coverage > Coverage::Skipped;
    let units = view.units().filter(|_| view.has_model()).filter(is_wanted);
    let mut seen = HashSet::new();
    units.map(UnitView::id).filter(|id| seen.insert(id.clone())).collect()
}

/// The units that fit `max_diff_tokens`, and a failure for each of the rest.
pub fn within_limit(view: &View, ids: Vec<UnitId>) -> (Vec<UnitId>, HashMap<UnitId, Failure>) {
    let limit = view.inputs.terms.settings.max_diff_tokens;
    let failure = Failure::new(
        FailureKind::TooLarge,
        format!("The change is larger than {limit} tokens"),
        "Review again to go on, or raise `max_diff_tokens`",
    );
    let (mut within, mut over, mut size) = (Vec::new(), HashMap::new(), 0);
    for id in ids {
        if size <= limit {
            size += view.unit(&id).map_or(0, |view| Agent::unit_tokens(&view.unit) as u64);
        }
        if size <= limit {
            within.push(id);
        } else {
            over.insert(id, failure.clone());
        }
    }
    (within, over)
}

/// A window is what one conversation reads. Only units with the same rules and lenses share one.
pub fn windows(view: &View, ids: &[UnitId]) -> Vec<Vec<UnitId>> {
    let profile = |id: &UnitId| Some(view.file(&id.path)?.brief()?.profile);
    let mut units: Vec<_> =
        ids.iter().filter_map(|id| Some((profile(id)?, id, view.unit(id)?))).collect();
    units.sort_by_key(|(profile, id, view)| (*profile, &id.path, view.unit.new_lines.start));
    let (mut windows, mut size, mut last_profile) = (Vec::<Vec<UnitId>>::new(), 0, None);
    for (profile, id, view) in units {
        let tokens = Agent::unit_tokens(&view.unit);
        size += tokens;
        match windows.last_mut() {
            Some(window) if last_profile == Some(profile) && size <= WINDOW_TOKENS => {
                window.push(id.clone())
            }
            _ => {
                windows.push(vec![id.clone()]);
                (size, last_profile) = (tokens, Some(profile));
            }
        }
    }
    windows
}
