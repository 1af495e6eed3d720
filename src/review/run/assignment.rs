//! What the agent is told about the units of a window.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::agent::Item;
use crate::finding::{Anchor, Finding, State};
use crate::review::inputs::{Lookup, exact_line_hashes};
use crate::review::state::is_outdated;
use crate::review::{UnitView, View};
use crate::store::UnitResult;
use crate::text::{Lines, RepoPath, Source};

const MAX_REJECTED: usize = 8;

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
    let has_lens = |finding: &Finding| file.brief().is_some_and(|brief| brief.answers_for(finding));
    let is_live = |finding: &Finding| {
        let placed = shown.iter().find(|placed| placed.finding.id == finding.id);
        placed.is_none_or(|placed| placed.state <= State::Outdated)
    };
    let guests = view.findings.iter().filter(|placed| {
        placed.finding.is_elsewhere()
            && placed.state == State::Open
            && placed.finding.path == unit.unit.path
            && file.holder(placed).is_some_and(|holder| holder.unit.key == unit.unit.key)
    });
    let own = unit.results().flat_map(|result| &result.findings);
    let present = own.chain(guests.map(|placed| &placed.finding)).map(|finding| &**finding);
    let present = present.filter(|finding| has_lens(finding) && is_live(finding)).cloned();
    present.chain(edited_away(view, unit).into_iter().filter(has_lens)).collect()
}

/// Findings on this code from when it was unchanged, whose quote the edit has taken away. Whether
/// that mended them is for this review to say.
fn edited_away(view: &View, UnitView { unit, .. }: &UnitView) -> Vec<Finding> {
    let lookup = Lookup::new(&view.inputs);
    let holds = |text: &Source, lines: Lines, finding: &Finding| {
        let places = |anchor: &Anchor| lookup.occurrences(anchor, text, text.span_of(lines));
        finding.anchor().is_some_and(|anchor| !places(anchor).is_empty())
    };
    let is_lost = |finding: &Finding| {
        finding.is_on_broken_code()
            && finding.refuted.is_none()
            && holds(&unit.old, unit.old_lines, finding)
            && !holds(&unit.new, unit.new_lines, finding)
    };
    let mut entries = view.stored.entries_of(&unit.path, &view.inputs.terms.masks);
    entries.retain(|entry| !entry.was_fixed && !entry.fix_applied && is_lost(&entry.finding));
    entries.iter().map(|entry| (*entry.finding).clone()).collect()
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

/// What was turned down on this code, and with a reason on code beside it.
pub fn rejected(
    view: &View,
    units: &[&UnitView],
    is_fresh: bool,
) -> Vec<(Finding, Option<String>)> {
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
