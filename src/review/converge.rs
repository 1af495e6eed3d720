//! Makes reviews settle: a finding keeps its id, and old lines get no new minor ones.

use super::analysis::line_hash;
use super::{UnitView, View, place};
use crate::agent::Item;
use crate::finding::same::same_problem;
use crate::finding::{Finding, Severity, Side};

impl View {
    /// Takes what the agent found in one unit, and gives what is worth keeping, masked.
    pub(super) fn converge(&self, it: &UnitView, item: &Item, found: Vec<Finding>) -> Vec<Finding> {
        let project = self.project();
        let past: Vec<_> = it.result.iter().chain(&it.earlier).collect();
        let entries = project
            .store()
            .entries_of(&project.id, &self.basis.ledger, &it.unit.path)
            .unwrap_or_default();
        let mut kept: Vec<Finding> = Vec::new();
        for finding in found {
            let mut finding = place::masked(finding, project.masks());
            if let Some(quoted) = finding.evidence.first().filter(|_| finding.is_elsewhere) {
                let spot = self.spot(&quoted.path, &quoted.anchor);
                finding.holder = spot.and_then(|spot| Some(self.holder(&spot)?.unit.key));
            }
            let in_unit = past.iter().flat_map(|result| &result.findings);
            // The function may have been renamed, and the quoted line edited without being mended.
            let is_same = |old: &&Finding| {
                let here = Finding { symbol: finding.symbol.clone(), ..(*old).clone() };
                same_problem(&here, &finding)
                    || self.locate_in(&it.unit, old).is_none()
                        && same_problem(
                            &Finding { anchor: finding.anchor.clone(), ..here },
                            &finding,
                        )
            };
            let in_ledger = || {
                entries.iter().map(|entry| &entry.finding).find(|old| same_problem(old, &finding))
            };
            match in_unit.clone().find(is_same).or_else(in_ledger) {
                Some(old) => {
                    finding.id = old.id.clone();
                    // The same claim on the same text needs no second verdict.
                    let quotes =
                        [old, &finding].map(|it| it.anchor.as_ref().map(|anchor| &anchor.quote));
                    if old.verified
                        && old.refuted.is_none()
                        && quotes[0] == quotes[1]
                        && item.earlier.contains(old)
                    {
                        (finding.verified, finding.severity) =
                            (true, finding.severity.min(old.severity));
                    }
                }
                None if finding.severity < Severity::High
                    && !self.touches_edit(it, item, &finding) =>
                {
                    continue;
                }
                None => {}
            }
            // Two lenses, or a check and a lens, may see one problem.
            let span = self.locate_in(&it.unit, &finding);
            let is_twin = |other: &Finding| {
                same_problem(other, &finding) && self.locate_in(&it.unit, other) == span
            };
            match kept.iter_mut().find(|other| is_twin(other)) {
                Some(twin) => twin.severity = twin.severity.max(finding.severity),
                None => {
                    while kept.iter().any(|other| other.id == finding.id) {
                        finding.take_next_id();
                    }
                    kept.push(finding);
                }
            }
        }
        kept
    }

    fn touches_edit(&self, it: &UnitView, item: &Item, finding: &Finding) -> bool {
        let Some(edited) = &item.edited else { return true };
        let Some(span) = self.locate_in(&it.unit, finding) else { return false };
        match finding.side {
            Side::New => it.unit.new.lines_of(&span).iter().any(|line| edited.contains(&line)),
            // Newly removed, if the last review still saw it.
            Side::Old => it
                .unit
                .old
                .lines_of(&span)
                .iter()
                .map(|line| line_hash(it.unit.old.line(line)))
                .any(|hash| {
                    hash != 0 && it.earlier.iter().any(|result| result.lines.contains(&hash))
                }),
        }
    }
}
