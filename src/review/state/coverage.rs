//! How far each unit of a file is reviewed.

use super::{Coverage, UnitView, Work, earlier};
use crate::agent::{Tier, is_guidance};
use crate::review::inputs::words::word_hash;
use crate::review::inputs::{AnalysedUnit, ChangedFile, Lookup};
use crate::review::ledger::Stored;
use crate::store::{Dependency, UnitResult};
use crate::workspace::Scope;

/// `outdated` is what [`outdated_units`] gave.
pub fn units(
    file: &ChangedFile,
    stored: &Stored,
    outdated: &[bool],
    lookup: &Lookup,
) -> Vec<UnitView> {
    let terms = lookup.terms();
    let withheld = match &file.brief {
        _ if Scope::holds_credentials(file.path()) => {
            Some("holds credentials, so it is never sent")
        }
        // A pull request's own rules are reviewed as data.
        _ if is_guidance(file.path()) && !terms.is_pull_request => {
            Some("instructions for reviewers")
        }
        Some(brief) if brief.lenses.is_empty() => Some("no lens covers it"),
        _ => None,
    };
    let profile = file.brief.as_ref().map(|brief| brief.profile);
    let mut units = Vec::new();
    for (AnalysedUnit { unit, attention, .. }, is_outdated) in
        file.analysis.units.iter().zip(outdated)
    {
        let result = stored.result(file.path(), unit.key).cloned();
        let skipped = withheld.or((attention.tier() == Tier::Skip).then_some(attention.reason()));
        let stale = |reason| (Coverage::Stale, Some(reason), Some(Work::Review));
        let (coverage, reason, work) = match &result {
            _ if skipped.is_some() => (Coverage::Skipped, skipped, None),
            None if !terms.has_model => (Coverage::Skipped, Some("checks only"), None),
            None => (Coverage::Pending, None, Some(Work::Review)),
            Some(_) if !terms.has_model => (Coverage::Cached, None, None),
            Some(result) if result.has_old_key => stale("an earlier release reviewed it"),
            Some(result) if Some(result.profile) != profile => {
                stale("the model, rules or lenses changed since")
            }
            Some(_) if *is_outdated => stale("code that it was reviewed with has changed"),
            Some(result) if result.awaits_verdicts => {
                (Coverage::Pending, Some("its findings await verification"), Some(Work::Verify))
            }
            Some(_) => (Coverage::Cached, None, None),
        };
        let (unit, attention) = (unit.clone(), *attention);
        let (earlier, rechecks) = (Vec::new(), Vec::new());
        units.push(UnitView { unit, attention, coverage, reason, work, result, earlier, rechecks });
    }
    earlier::attach(&mut units, stored.orphans(file.path()), lookup);
    units
}

/// For each unit, whether something that its result depends on has changed.
pub fn outdated_units(file: &ChangedFile, stored: &Stored, lookup: &Lookup) -> Vec<bool> {
    let results = file.analysis.units.iter().map(|unit| stored.result(file.path(), unit.unit.key));
    results.map(|result| result.is_some_and(|result| is_outdated(result, stored, lookup))).collect()
}

pub fn is_outdated(result: &UnitResult, stored: &Stored, lookup: &Lookup) -> bool {
    !result.dependencies.iter().all(|dependency| holds(dependency, stored, lookup))
}

fn holds(dependency: &Dependency, stored: &Stored, lookup: &Lookup) -> bool {
    let files = [lookup.file(&dependency.path), lookup.renamed(&dependency.path)];
    if files.iter().flatten().any(|file| is_in(file, dependency, stored)) {
        return true;
    }
    // A file that the branch added and then renamed leaves no trace of its first name.
    let heir = stored.present_path(&dependency.path).and_then(|path| lookup.file(path));
    heir.is_some_and(|file| is_in(file, dependency, stored))
}

fn is_in(file: &ChangedFile, dependency: &Dependency, stored: &Stored) -> bool {
    if file.analysis.index_of(dependency.key).is_some()
        || file.branch_keys.values().any(|key| *key == dependency.key)
        || stored.is_replaced(file.path(), dependency.key)
    {
        return true;
    }
    let Some((name, words)) = dependency.marks.as_deref().and_then(<[u32]>::split_first) else {
        return false;
    };
    let units = file.analysis.units.iter();
    let namesakes: Vec<_> =
        units.filter(|unit| unit.changes_code() && word_hash(&unit.unit.name) == *name).collect();
    let is_altered = |word: &u32| namesakes.iter().any(|unit| unit.words().altered.contains(word));
    !namesakes.is_empty() && words.iter().all(is_altered)
}
