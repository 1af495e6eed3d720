//! Puts stored findings on the present text, and gives each its state.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use super::{Coverage, FileView, Placed, PlacedEdit, Spot, UnitView, View};
use crate::finding::same::same_problem;
use crate::finding::{Anchor, Finding, Side, State, Unit};
use crate::store::Recheck;
use crate::syntax::Outline;
use crate::text::secrets::{Masks, has_mask};
use crate::text::{Digest, Globs, RepoPath, Source, Span, quote};

/// Every text of a finding that could hold a secret. The id is minted from the masked ones.
pub fn masked(mut finding: Finding, masks: &Masks) -> Finding {
    let edits = finding.fix.iter_mut().flat_map(|edit| [&mut edit.old.quote, &mut edit.new]);
    let evidence = finding.evidence.iter_mut().map(|evidence| &mut evidence.anchor.quote);
    let own = [&mut finding.title, &mut finding.detail, &mut finding.symbol];
    let quote = finding.anchor.as_mut().map(|anchor| &mut anchor.quote);
    for text in edits.chain(evidence).chain(own).chain(quote).chain(&mut finding.refuted) {
        *text = masks.mask(text);
    }
    finding.with_minted_id()
}

fn whole(text: &Source) -> Span {
    0..text.as_str().len()
}

impl View {
    pub(super) fn locate(&self, anchor: &Anchor, text: &Source, within: Span) -> Option<Span> {
        Anchor { quote: self.project().masks().unmask(&anchor.quote), place: anchor.place }
            .locate(text, within)
    }

    pub(super) fn locate_in(&self, unit: &Unit, finding: &Finding) -> Option<Span> {
        let (text, lines) = match finding.side {
            Side::New => (&unit.new, &unit.new_lines),
            Side::Old => (&unit.old, &unit.old_lines),
        };
        let Anchor { quote, place } = finding.anchor.as_ref()?;
        let anchor = Anchor { quote: self.project().masks().unmask(quote), place: *place };
        anchor.locate_loosely(text, text.span_of(*lines))
    }

    /// Anywhere in a file, under its present name.
    pub(super) fn spot(&self, path: &RepoPath, anchor: &Anchor) -> Option<Spot> {
        let renamed = self.files.iter().map(FileView::change).find(|it| it.old_path == *path);
        let path = renamed.map_or(path, |change| &change.path);
        let source = self.text(path)?;
        Some(Spot {
            span: self.locate(anchor, &source, whole(&source))?,
            path: path.clone(),
            source,
        })
    }

    pub(super) fn place_findings(&mut self) -> Result<()> {
        let removals: Vec<_> = (self.files.iter())
            .filter_map(|file| Some((file.change(), file.analysis.lost.as_ref()?)))
            .collect();
        let dangling = self.basis.dangling.check(&removals, &self.snapshot)?;
        let (mut findings, mut rechecks) = (Vec::new(), Vec::new());
        for file in &self.files {
            findings.extend(
                self.checks_of(file, dangling.get(&file.change().path).map(|found| &found[..])),
            );
            for it in &file.units {
                let mut due = Vec::new();
                findings.extend(self.findings_of(file, it, &mut due));
                rechecks.push(due);
            }
        }
        // A split unit hands its findings to each part. Only one part can hold the quote.
        let found: HashSet<_> = findings
            .iter()
            .filter(|it| it.state != State::Outdated)
            .map(|it| it.finding.id.clone())
            .collect();
        let mut lost = HashSet::new();
        findings.retain(|it| {
            it.state != State::Outdated
                || !found.contains(&it.finding.id) && lost.insert(it.finding.id.clone())
        });
        let (elsewhere, mut findings): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|it| it.finding.is_elsewhere);
        for placed in elsewhere {
            let is_twin = |it: &Placed| {
                it.finding.path == placed.finding.path && same_problem(&it.finding, &placed.finding)
            };
            if !findings.iter().any(is_twin) {
                findings.push(placed);
            }
        }
        make_ids_unique(&mut findings);

        findings.iter_mut().for_each(|placed| self.apply_decisions(placed));
        let entries = self.project().store().entries(&self.project().id, &self.basis.ledger)?;
        if self.basis.has_history() {
            findings.extend(self.fixed(&findings, &entries));
        }
        self.record(&findings, &entries);
        findings.iter_mut().for_each(|placed| self.tune(&mut placed.finding));
        findings.retain(|placed| placed.finding.severity >= self.project().settings.min_severity);
        findings.sort_by_cached_key(|it| {
            (
                it.state,
                Reverse(it.finding.severity),
                it.finding.path.clone(),
                it.spot.as_ref().map(|it| it.span.start),
            )
        });

        let has_model = self.has_model();
        let open: HashSet<_> =
            findings.iter().filter(|it| it.state == State::Open).map(|it| &it.finding.id).collect();
        for (it, mut due) in self.files.iter_mut().flat_map(|file| &mut file.units).zip(rechecks) {
            due.retain(|recheck| has_model && open.contains(&recheck.id));
            if !due.is_empty() && it.coverage == Coverage::Cached {
                (it.coverage, it.reason) =
                    (Coverage::Pending, Some("a finding's evidence changed"));
                it.rechecks = due;
            }
        }
        self.findings = findings;
        self.threads = self.place_threads();
        Ok(())
    }

    fn tune(&self, finding: &mut Finding) {
        let rule = self.project().settings.severity.iter().rfind(|rule| {
            rule.category
                .as_ref()
                .is_none_or(|category| category.eq_ignore_ascii_case(&finding.category))
                && Globs::new(&rule.paths).is_ok_and(|globs| globs.allows(&finding.path))
        });
        finding.severity = rule.map_or(finding.severity, |rule| rule.severity);
    }

    fn checks_of(&self, file: &FileView, dangling: Option<&[(Finding, Span)]>) -> Vec<Placed> {
        let found = [&file.analysis.checks, dangling.unwrap_or_default()].concat();
        let masks = self.project().masks();
        found
            .into_iter()
            .map(|(finding, span)| self.placed(file, masked(finding, masks), Some(span)))
            .collect()
    }

    fn findings_of(&self, file: &FileView, it: &UnitView, due: &mut Vec<Recheck>) -> Vec<Placed> {
        let results = it.result.iter().chain(&it.earlier);
        let all =
            results.flat_map(|result| result.findings.iter().map(move |finding| (result, finding)));
        let place = |(result, finding): (&crate::store::UnitResult, &Finding)| {
            let mut placed = match finding.is_elsewhere {
                true => self.placed_elsewhere(finding)?,
                false => self.placed_in(file, &it.unit, finding),
            };
            let recheck = self.recheck_of(finding);
            let ruled = recheck.as_ref().and_then(|now| {
                let is_same = |it: &&Recheck| {
                    (&it.id, &it.missing, it.replaced_by)
                        == (&now.id, &now.missing, now.replaced_by)
                };
                result.rechecks.iter().find(is_same)
            });
            (placed.state, placed.reason) =
                match (&finding.refuted, ruled.and_then(|it| it.cleared.clone())) {
                    (Some(reason), _) => (State::Refuted, Some(reason.clone())),
                    (_, Some(reason)) => (State::Fixed, Some(reason)),
                    _ if it.result.is_none() && placed.spot.is_none() => {
                        (State::Outdated, Some("Its text was edited.".into()))
                    }
                    _ => (State::Open, None),
                };
            due.extend(recheck.filter(|_| ruled.is_none() && it.result.is_some()));
            Some(placed)
        };
        all.filter_map(place).collect()
    }

    fn placed_in(&self, file: &FileView, unit: &Unit, finding: &Finding) -> Placed {
        let span = self.locate_in(unit, finding).filter(|span| !is_restored(unit, finding, span));
        let mut placed = self.placed(file, finding.clone(), span);
        if placed.spot.is_some() {
            placed.finding.symbol = self.project().masks().mask(&unit.name);
        }
        placed
    }

    /// The unit whose present lines have the start of `spot`.
    pub(super) fn holder(&self, spot: &Spot) -> Option<&UnitView> {
        let line = spot.lines().start;
        self.file(&spot.path)?.units.iter().find(|it| it.unit.new_lines.contains(line))
    }

    /// It has a place if another unit holds its quote. It goes when the quote does, or when that
    /// unit has been edited and reviewed: that review keeps it or closes it.
    fn placed_elsewhere(&self, finding: &Finding) -> Option<Placed> {
        let mut finding = finding.clone();
        let quoted = (!finding.evidence.is_empty()).then(|| finding.evidence.remove(0))?;
        let spot = self.spot(&quoted.path, &quoted.anchor)?;
        (finding.path, finding.anchor) = (spot.path.clone(), Some(quoted.anchor));
        let Some((file, it)) = self.file(&spot.path).zip(self.holder(&spot)) else {
            let outline = Outline::of(&spot.path, &spot.source);
            let symbol = outline.symbol_at(spot.lines().start).map_or("", |it| &it.name);
            finding.symbol = self.project().masks().mask(symbol);
            let others = finding.evidence.iter().filter_map(|it| self.spot(&it.path, &it.anchor));
            let evidence = [spot].into_iter().chain(others).collect();
            return Some(Placed { evidence, ..Placed::nowhere(finding, State::Open, None) });
        };
        finding.symbol = self.project().masks().mask(&it.unit.name);
        (it.result.is_none() || finding.holder == Some(it.unit.key))
            .then(|| self.placed(file, finding, Some(spot.span)))
    }

    /// For a finding that this view does not have: its quote, if the file has that just once.
    pub(super) fn sole_spot(&self, finding: &Finding) -> Option<Spot> {
        let anchor = finding.anchor.as_ref().filter(|_| finding.side == Side::New)?;
        let (spot, quote) =
            (self.spot(&finding.path, anchor)?, self.project().masks().unmask(&anchor.quote));
        (quote::find(&spot.source, whole(&spot.source), &quote).len() == 1).then_some(spot)
    }

    /// `Some` when part of a finding's evidence is no longer there.
    pub(super) fn recheck_of(&self, finding: &Finding) -> Option<Recheck> {
        let is_gone = |index: &usize| {
            self.spot(&finding.evidence[*index].path, &finding.evidence[*index].anchor).is_none()
        };
        let missing: Vec<_> = (0..finding.evidence.len()).filter(is_gone).collect();
        let name = finding.symbol.rsplit('.').next().filter(|name| !name.is_empty());
        let files = missing.iter().filter_map(|index| self.file(&finding.evidence[*index].path));
        let users = files
            .flat_map(|file| &file.units)
            .filter(|it| name.is_some_and(|name| it.unit.new_text().contains(name)));
        let replaced_by = Digest::of(users.map(|it| it.unit.key.to_string()));
        (!missing.is_empty()).then(|| Recheck {
            id: finding.id.clone(),
            missing,
            replaced_by,
            cleared: None,
        })
    }

    /// An open finding whose quote is at `span`, on its own side of `file`.
    fn placed(&self, file: &FileView, finding: Finding, span: Option<Span>) -> Placed {
        let change = file.change();
        let source = if finding.side == Side::New { &change.new } else { &change.old };
        let spot =
            span.map(|span| Spot { path: change.path.clone(), source: source.clone(), span });
        let shown_at = spot.as_ref().and_then(|spot| match finding.side {
            Side::New => Some(spot.span.clone()),
            Side::Old => where_removed(&change.old, &change.new, spot.lines().start),
        });
        let evidence =
            finding.evidence.iter().filter_map(|it| self.spot(&it.path, &it.anchor)).collect();
        let fix =
            spot.as_ref().and_then(|spot| self.placed_fix(&finding, spot)).unwrap_or_default();
        Placed { finding, state: State::Open, reason: None, spot, fix, evidence, shown_at }
    }

    /// `None` unless every edit meets exactly the text that was reviewed.
    pub(super) fn placed_fix(&self, finding: &Finding, own: &Spot) -> Option<Vec<PlacedEdit>> {
        let masks = self.project().masks();
        let edits = finding.fix.iter().map(|edit| {
            let (old, new) = (masks.unmask(&edit.old.quote), masks.unmask(&edit.new));
            // Of equal texts, the one on the finding's own lines is meant.
            let around = own.source.span_of(own.lines());
            let mut here = own.source.as_str()[around.clone()]
                .match_indices(&old)
                .map(|(at, _)| around.start + at);
            let spot = match (here.next(), here.next()) {
                (Some(start), None) if edit.path == own.path && finding.side == Side::New => {
                    Spot { span: start..start + old.len(), ..own.clone() }
                }
                _ => {
                    // Locating ignores the space at a quote's ends, which the edit replaces too.
                    let found = self.spot(&edit.path, &edit.old)?;
                    let start = found.span.start.checked_sub(old.len() - old.trim_start().len())?;
                    Spot { span: start..start + old.len(), ..found }
                }
            };
            let is_exact = spot.source.as_str().get(spot.span.clone()) == Some(&old);
            (is_exact && (!has_mask(&new) || has_mask(&old))).then_some(PlacedEdit { spot, new })
        });
        edits.collect()
    }
}

/// A finding on removed text no longer holds once that text is back.
fn is_restored(unit: &Unit, finding: &Finding, span: &Span) -> bool {
    let is_removed = |hunk: &crate::text::diff::Hunk| hunk.old.overlaps(unit.old.lines_of(span));
    finding.side == Side::Old && !crate::agent::unit_hunks(unit).iter().any(is_removed)
}

/// The line with text that is nearest to where an old line stood.
fn where_removed(old: &Source, new: &Source, old_line: usize) -> Option<Span> {
    let hunks = crate::text::diff::hunks(old.as_str(), new.as_str());
    let hunk = hunks.iter().rfind(|hunk| hunk.old.start <= old_line);
    let line = hunk.map_or(old_line, |it| match old_line.checked_sub(it.old.end) {
        Some(after) => it.new.end + after,
        None => (it.new.start + old_line - it.old.start)
            .min(it.new.end.saturating_sub(1))
            .max(it.new.start),
    });
    let mut near = (line..new.line_count()).chain((0..line.min(new.line_count())).rev());
    near.find(|&line| !new.line(line).trim().is_empty()).map(|line| new.trimmed(line))
}

/// Equal quotes in one symbol mint equal ids. The first in the file keeps its own.
fn make_ids_unique(findings: &mut [Placed]) {
    let mut taken = HashSet::new();
    for Placed { finding, .. } in findings {
        while !taken.insert(finding.id.clone()) {
            finding.take_next_id();
        }
    }
}
