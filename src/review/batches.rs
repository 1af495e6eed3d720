//! Decides which units travel together, and what the agent is told about them.

use std::collections::{BTreeSet, HashSet};

use super::analysis::line_hashes;
use super::{Coverage, Placed, UnitId, UnitView, View};
use crate::agent::{Agent, Assignment, Item, one_line};
use crate::finding::{Finding, State};
use crate::store::UnitResult;
use crate::text::clip;

/// About 400 lines. Larger requests get shallower reviews; smaller ones repeat the instructions.
const BATCH_TOKENS: usize = 7000;
const MAX_REJECTED: usize = 8;
const MAX_OTHER_SYMBOLS: usize = 15;

impl View {
    /// The units that an explicit review sends.
    pub fn wanted(&self, is_fresh: bool) -> Vec<UnitId> {
        let is_wanted = |it: &&UnitView| {
            it.coverage > if is_fresh { Coverage::Skipped } else { Coverage::Reviewed }
                || self.lacks_verdicts(it)
        };
        let units = self.units().filter(|_| self.has_model()).filter(is_wanted);
        let mut seen = HashSet::new();
        units.map(|it| UnitId::of(&it.unit)).filter(|id| seen.insert(id.clone())).collect()
    }

    /// Whether its review worked and the verification did not.
    pub(super) fn lacks_verdicts(&self, it: &UnitView) -> bool {
        let mut findings = it.result.iter().flat_map(|result| &result.findings);
        self.project().settings.verify
            && it.coverage == Coverage::Cached
            && findings.any(|it| !it.verified && self.state_of(it) == Some(State::Open))
    }

    /// Only units with the same rules and lenses share a request.
    pub fn batches(&self, ids: &[UnitId]) -> Vec<Vec<UnitId>> {
        let profile =
            |id: &UnitId| self.file(&id.path).and_then(|file| Some(file.brief.as_ref()?.profile));
        let mut units: Vec<_> =
            ids.iter().filter_map(|id| Some((profile(id)?, id, self.unit(id)?))).collect();
        units.sort_by_key(|(profile, id, it)| (*profile, &id.path, it.unit.new_lines.start));
        let (mut batches, mut size, mut last) = (Vec::<Vec<UnitId>>::new(), 0, None);
        for (profile, id, it) in units {
            let tokens = Agent::unit_tokens(&it.unit);
            size += tokens;
            match batches.last_mut() {
                Some(batch) if last == Some(profile) && size <= BATCH_TOKENS => {
                    batch.push(id.clone())
                }
                _ => {
                    batches.push(vec![id.clone()]);
                    (size, last) = (tokens, Some(profile));
                }
            }
        }
        batches
    }

    /// `units` must share a profile. `None` when there are none.
    pub fn assignment(&self, units: &[&UnitView], is_fresh: bool) -> Option<Assignment> {
        let brief = self.file(&units.first()?.unit.path)?.brief.clone()?;
        let item = |it: &&UnitView| {
            let past: Vec<_> = it.result.iter().chain(&it.earlier).filter(|_| !is_fresh).collect();
            let is_live = |finding: &&Finding| {
                brief.has_lens(&finding.lens)
                    && self.state_of(finding).is_none_or(|it| it <= State::Outdated)
            };
            let is_guest = |placed: &&Placed| {
                let holder = || self.holder(placed.spot.as_ref()?);
                !is_fresh
                    && placed.finding.is_elsewhere
                    && holder().is_some_and(|own| own.unit.key == it.unit.key)
            };
            let guests = self.findings.iter().filter(is_guest).map(|placed| &placed.finding);
            let own = past.iter().flat_map(|result| &result.findings);
            let earlier = own.chain(guests).filter(is_live).cloned().collect();
            // Under new rules, old lines can have new findings.
            let is_comparable =
                !past.is_empty() && past.iter().all(|result| result.profile == brief.profile);
            Item {
                unit: it.unit.clone(),
                tier: it.attention.tier(),
                earlier,
                edited: is_comparable.then(|| edited_lines(it, &past)),
            }
        };
        Some(Assignment {
            items: units.iter().map(item).collect(),
            snapshot: self.snapshot.clone(),
            intent: self.intent(units),
            rejected: self.rejected(units, is_fresh),
            is_pull_request: self.basis.subject.pull_request.is_some(),
            brief,
        })
    }

    fn state_of(&self, finding: &Finding) -> Option<State> {
        self.findings
            .iter()
            .find(|placed| placed.finding.id == finding.id)
            .map(|placed| placed.state)
    }

    fn intent(&self, units: &[&UnitView]) -> String {
        let masks = self.project().masks();
        let mut lines = Vec::new();
        if !self.pulled.text.is_empty() {
            lines.push(format!(
                "Pull request: {}",
                clip(&masks.mask(self.pulled.text.trim()), 1200)
            ));
        }
        let subjects = self.basis.commit_subjects();
        let recent = &subjects[subjects.len().saturating_sub(8)..];
        lines.extend(
            recent.iter().map(|subject| format!("Commit: {}", one_line(&masks.mask(subject), 100))),
        );
        let is_other = |it: &&UnitView| {
            it.coverage != Coverage::Skipped
                && !it.unit.name.is_empty()
                && units.iter().all(|own| own.unit.name != it.unit.name)
        };
        // Those that these units name come first.
        let mut others: Vec<_> = self.units().filter(is_other).map(|it| &it.unit.name).collect();
        others.dedup();
        others.sort_by_cached_key(|name| !units.iter().any(|it| mentions(it, name)));
        let others: Vec<_> =
            others.into_iter().take(MAX_OTHER_SYMBOLS).map(String::as_str).collect();
        lines.extend(
            (!others.is_empty())
                .then(|| format!("Also changed: {}", clip(&masks.mask(&others.join(" ")), 400))),
        );
        lines.join("\n")
    }

    /// What was turned down on this code, and with a reason on code beside it.
    fn rejected(&self, units: &[&UnitView], is_fresh: bool) -> Vec<(Finding, Option<String>)> {
        let project = self.project();

        let decided = self
            .dismissals
            .iter()
            .rev()
            .chain(&self.pulled.dismissals)
            .chain(&self.basis.suppressions);
        let decided = decided
            .filter(|it| !it.finding.is_check())
            .map(|it| (it.finding.clone(), it.reason.clone()));
        let past =
            units.iter().filter(|_| !is_fresh).flat_map(|it| it.result.iter().chain(&it.earlier));
        let refuted =
            past.flat_map(|result| &result.findings).filter(|finding| finding.refuted.is_some());
        let folder = |path: &crate::text::RepoPath| {
            path.under(project.repository.root()).parent().map(Into::<std::path::PathBuf>::into)
        };
        let distance = |(finding, reason): &(Finding, Option<String>)| {
            let of_unit = |it: &&UnitView| match (it.unit.path == finding.path, reason) {
                (true, _) if it.unit.name == finding.symbol => Some(0),
                (true, Some(_)) => Some(1),
                (false, Some(_)) if folder(&it.unit.path) == folder(&finding.path) => Some(2),
                _ => None,
            };
            units.iter().filter_map(of_unit).min()
        };
        let all = decided.chain(refuted.map(|finding| (finding.clone(), finding.refuted.clone())));
        let mut related: Vec<_> = all.filter_map(|it| Some((distance(&it)?, it))).collect();
        related.sort_by_key(|(distance, _)| *distance);
        related.into_iter().take(MAX_REJECTED).map(|(_, it)| it).collect()
    }
}

/// Whether a unit's code names the symbol.
pub(super) fn mentions(it: &UnitView, symbol: &str) -> bool {
    let name = symbol.rsplit('.').next().unwrap_or(symbol);
    !name.is_empty()
        && it
            .unit
            .new_text()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == name)
}

/// Lines that no past review saw, and those on both sides of lines that are gone since.
fn edited_lines(it: &UnitView, past: &[&UnitResult]) -> BTreeSet<usize> {
    let telling = |hashes: &[u32]| -> Vec<(usize, u32)> {
        hashes.iter().copied().enumerate().filter(|(_, hash)| *hash != 0).collect()
    };
    let before: Vec<_> = past.iter().map(|result| telling(&result.lines)).collect();
    let seen: HashSet<_> = before.iter().flatten().map(|(_, hash)| *hash).collect();
    let neighbours: HashSet<_> =
        before.iter().flat_map(|lines| lines.windows(2)).map(|it| (it[0].1, it[1].1)).collect();
    let now = telling(&line_hashes(&it.unit));
    let new = now.iter().filter(|(_, hash)| !seen.contains(hash));
    let is_gap = |it: &&[(usize, u32)]| {
        it.iter().all(|(_, hash)| seen.contains(hash)) && !neighbours.contains(&(it[0].1, it[1].1))
    };
    new.chain(now.windows(2).filter(is_gap).flatten())
        .map(|(line, _)| it.unit.new_lines.start + line)
        .collect()
}
