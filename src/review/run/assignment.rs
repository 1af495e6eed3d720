//! What the agent is told about the units of a window.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::dependencies::Neighbours;
use crate::agent::{Assignment, Item, one_line};
use crate::finding::{Finding, Origin, State};
use crate::review::inputs::exact_line_hashes;
use crate::review::state::is_outdated;
use crate::review::{Changeset, UnitView, View};
use crate::store::UnitResult;
use crate::text::{RepoPath, clip};

const MAX_REJECTED: usize = 8;
const MAX_OTHER_SYMBOLS: usize = 15;
const MAX_COMMITS: usize = 8;

/// `units` must share a profile. `None` when there are none.
pub fn of(
    changeset: &Changeset,
    neighbours: &Neighbours,
    units: &[&UnitView],
    is_fresh: bool,
) -> Option<Assignment> {
    let view = &changeset.view;
    Some(Assignment {
        brief: view.file(&units.first()?.unit.path)?.brief()?.clone(),
        items: items(view, units, is_fresh),
        snapshot: changeset.snapshot.clone(),
        intent: intent(changeset, neighbours, units),
        rejected: rejected(view, units, is_fresh),
        is_pull_request: view.inputs.terms.is_pull_request,
    })
}

pub fn items(view: &View, units: &[&UnitView], is_fresh: bool) -> Vec<Item> {
    let item = |unit: &&UnitView| {
        let (earlier, edited) = if is_fresh {
            (Vec::new(), None)
        } else {
            (earlier_findings(view, unit), edited_lines(view, unit))
        };
        Item { unit: unit.unit.clone(), tier: unit.attention.tier(), earlier, edited }
    };
    units.iter().map(item).collect()
}

/// The findings that the model must repeat or drop: the unit's own, and others' that quote it.
fn earlier_findings(view: &View, unit: &UnitView) -> Vec<Finding> {
    let Some(file) = view.file(&unit.unit.path) else { return Vec::new() };
    let shown = view.findings_from(&unit.unit.path);
    let is_live = |finding: &&Finding| {
        let has_lens = |name: &String| file.brief().is_some_and(|brief| brief.has_lens(name));
        let placed = shown.iter().find(|placed| placed.finding.id == finding.id);
        matches!(&finding.origin, Origin::Lens(name) if has_lens(name))
            && placed.is_none_or(|placed| placed.state <= State::Outdated)
    };
    let guests = view.findings.iter().filter(|placed| {
        placed.finding.is_elsewhere()
            && placed.state == State::Open
            && placed.finding.path == unit.unit.path
            && file.holder(placed).is_some_and(|holder| holder.unit.key == unit.unit.key)
    });
    let own = unit.results().flat_map(|result| &result.findings);
    own.chain(guests.map(|placed| &placed.finding))
        .map(|finding| &**finding)
        .filter(is_live)
        .cloned()
        .collect()
}

/// Lines that no past review saw, and those on both sides of lines that are gone since. `None`
/// where old lines can have new findings: under new rules, in a new setting, or beside other code.
fn edited_lines(view: &View, unit: &UnitView) -> Option<BTreeSet<usize>> {
    let profile = view.file(&unit.unit.path)?.brief()?.profile;
    let is_comparable = |result: &Arc<UnitResult>| {
        (result.profile, result.setting) == (profile, unit.unit.setting)
            && !result.exact_lines.is_empty()
            && !is_outdated(result, &view.inputs, &view.stored)
    };
    if unit.earlier.is_empty() || !unit.earlier.iter().all(is_comparable) {
        return None;
    }
    let with_text = |hashes: &[u32]| -> Vec<(usize, u32)> {
        hashes.iter().copied().enumerate().filter(|(_, hash)| *hash != 0).collect()
    };
    let before: Vec<_> = unit.earlier.iter().map(|result| with_text(&result.exact_lines)).collect();
    let seen: HashSet<_> = before.iter().flatten().map(|(_, hash)| *hash).collect();
    let pairs = before.iter().flat_map(|lines| lines.windows(2));
    let neighbours: HashSet<_> = pairs.map(|pair| (pair[0].1, pair[1].1)).collect();
    let is_gap = |pair: &&[(usize, u32)]| {
        pair.iter().all(|(_, hash)| seen.contains(hash))
            && !neighbours.contains(&(pair[0].1, pair[1].1))
    };

    let now = with_text(&exact_line_hashes(&unit.unit));
    let new = now.iter().filter(|(_, hash)| !seen.contains(hash));
    let edited = new.chain(now.windows(2).filter(is_gap).flatten());
    let edited: BTreeSet<_> = edited.map(|(line, _)| unit.unit.new_lines.start + line).collect();
    // The key has changed, so something has. Its first or last lines may be gone.
    (!edited.is_empty()).then_some(edited)
}

fn intent(changeset: &Changeset, neighbours: &Neighbours, units: &[&UnitView]) -> String {
    let (view, masks) = (&changeset.view, changeset.project().masks());
    let mut lines = Vec::new();
    let pull_request = view.stored.decisions.pulled.text.trim();
    if !pull_request.is_empty() {
        lines.push(format!("Pull request: {}", clip(&masks.mask(pull_request), 1200)));
    }
    let subjects = changeset.baseline.commit_subjects();
    for subject in &subjects[subjects.len().saturating_sub(MAX_COMMITS)..] {
        lines.push(format!("Commit: {}", one_line(&masks.mask(subject), 100)));
    }
    // Those that these units name come first.
    let named = units.iter().flat_map(|unit| neighbours.named_by(view, unit));
    let mut seen: HashSet<&str> = units.iter().map(|own| own.unit.name.as_str()).collect();
    let others =
        named.chain(neighbours.names.iter().map(String::as_str)).filter(|name| seen.insert(name));
    let others: Vec<_> = others.take(MAX_OTHER_SYMBOLS).collect();
    if !others.is_empty() {
        lines.push(format!("Also changed: {}", clip(&masks.mask(&others.join(" ")), 400)));
    }
    lines.join("\n")
}

/// What was turned down on this code, and with a reason on code beside it.
fn rejected(view: &View, units: &[&UnitView], is_fresh: bool) -> Vec<(Finding, Option<String>)> {
    let decisions = &view.stored.decisions;
    let decided = decisions.dismissals.iter().rev().chain(&decisions.pulled.dismissals);
    let decided =
        decided.chain(&view.inputs.terms.suppressions).filter(|own| !own.finding.is_check());
    let mut all: Vec<(&Finding, Option<&String>)> =
        decided.map(|decision| (&*decision.finding, decision.reason.as_deref())).collect();
    let past = units.iter().filter(|_| !is_fresh).flat_map(|unit| unit.results());
    let refuted =
        past.flat_map(|result| &result.findings).filter(|finding| finding.refuted.is_some());
    all.extend(refuted.map(|finding| (&**finding, finding.refuted.as_ref())));

    let distance = |finding: &Finding, has_reason: bool, own: &UnitView| {
        if own.unit.path == finding.path && own.unit.name == finding.symbol {
            Some(0)
        } else if own.unit.path == finding.path && has_reason {
            Some(1)
        } else {
            (has_reason && folder(&own.unit.path) == folder(&finding.path)).then_some(2)
        }
    };
    let mut related = Vec::new();
    for (finding, reason) in all {
        let nearest = units.iter().filter_map(|own| distance(finding, reason.is_some(), own)).min();
        related.extend(nearest.map(|distance| (distance, finding, reason)));
    }
    related.sort_by_key(|(distance, ..)| *distance);
    let nearest = related.into_iter().take(MAX_REJECTED);
    nearest.map(|(_, finding, reason)| (finding.clone(), reason.cloned())).collect()
}

fn folder(path: &RepoPath) -> &str {
    path.as_str().rsplit_once('/').map_or("", |(folder, _)| folder)
}
