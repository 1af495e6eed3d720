//! Applies suggested fixes, and sees to it that applying one costs no request.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::analysis::line_hashes;
use super::{Coverage, Placed, UnitView, View};
use crate::finding::{Anchor, Finding, Side, Unit};
use crate::store::{Entry, UnitResult};
use crate::text::{Digest, RepoPath, Source, Span, encoding, spans_overlap};
use crate::workspace::{Change, ChangeKind, write_file};

/// One file's part of a fix.
struct Edits<'a> {
    before: &'a Source,
    edits: Vec<(Span, &'a str)>,
}

impl Edits<'_> {
    /// Where a span is after the edits. One that an edit touches grows to cover it.
    fn moved(&self, span: &Span) -> Span {
        let growth = |is_before: &dyn Fn(&Span) -> bool| -> isize {
            let earlier = self.edits.iter().filter(|(old, _)| is_before(old));
            earlier.map(|(old, new)| new.len() as isize - old.len() as isize).sum()
        };
        let touching = self.edits.iter().map(|(old, _)| old).filter(|old| spans_overlap(old, span));
        let Span { start, end } =
            touching.fold(span.clone(), |all, old| all.start.min(old.start)..all.end.max(old.end));
        start.saturating_add_signed(growth(&|old| old.end <= start))
            ..end.saturating_add_signed(growth(&|old| old.end <= end))
    }
}

fn by_file(placed: &Placed) -> BTreeMap<&RepoPath, Edits<'_>> {
    let mut files = BTreeMap::new();
    for edit in &placed.fix {
        let file = files
            .entry(&edit.spot.path)
            .or_insert(Edits { before: &edit.spot.source, edits: Vec::new() });
        file.edits.push((edit.spot.span.clone(), edit.new.as_str()));
    }
    files
}

impl View {
    /// Writes every file of the fix, or none.
    pub fn apply_fix(&self, placed: &Placed) -> Result<()> {
        ensure!(
            !placed.fix.is_empty(),
            "{} has no fix that fits the text as it is now",
            placed.finding.id
        );
        let root = self.project().repository.root();
        let mut contents = Vec::new();
        for (path, file) in by_file(placed) {
            let bytes =
                std::fs::read(path.under(root)).with_context(|| format!("cannot read {path}"))?;
            let now = encoding::decode(&bytes).map(|text| Source::new(&text));
            ensure!(now.as_ref() == Some(file.before), "{path} changed meanwhile. Try again");
            let fixed = encoding::edit(&bytes, &file.edits);
            contents.push((path, fixed.with_context(|| format!("cannot fix {path}"))?, bytes));
        }
        self.expect_fix(placed)?;
        for (done, (path, fixed, _)) in contents.iter().enumerate() {
            if let Err(error) = write_file(root, path, fixed) {
                contents[..done]
                    .iter()
                    .try_for_each(|(path, _, before)| write_file(root, path, before))?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Stores results for the text as it will be if this fix is applied. An editor does not say when it is.
    pub fn expect_fix(&self, placed: &Placed) -> Result<()> {
        let (project, ledger) = (self.project(), &self.basis.ledger);
        let mut results = Vec::new();
        for (path, file) in by_file(placed) {
            let after = file.before.edited(&file.edits).context("the fix's edits overlap")?;
            if *path == placed.finding.path && placed.finding.lens != super::pulled::THREAD_LENS {
                let known = project.store().entries_of(&project.id, ledger, path)?;
                let entry = self.entry(
                    &placed.finding,
                    known.iter().find(|it| it.finding.id == placed.finding.id),
                );
                let entry = Entry { fixed_text: Some(Digest::of([after.as_str()])), ..entry };
                project.store().change_entries(&project.id, ledger, &[entry], &[])?;
            }
            // A teammate's suggestion, or a fix from another review, makes code that this one has not seen.
            if self.has_model() && self.findings.iter().any(|it| it.finding.id == placed.finding.id)
            {
                results.extend(self.results_after(&placed.finding, path, &file, after)?);
            }
        }
        if results.is_empty() { Ok(()) } else { project.store().put_results(&project.id, &results) }
    }

    fn results_after(
        &self,
        fixed: &Finding,
        path: &RepoPath,
        file: &Edits,
        after: Source,
    ) -> Result<Vec<UnitResult>> {
        let (old_path, old, kind) = match self.file(path).map(|it| it.change()) {
            Some(change) => (change.old_path.clone(), change.old.clone(), change.kind),
            None => (path.clone(), file.before.clone(), ChangeKind::Modified),
        };
        let analysis = self.project().analyse_edit(Change {
            path: path.clone(),
            old_path,
            kind,
            old,
            new: after,
            skipped: None,
        });
        let keys: Vec<_> = analysis.units.iter().map(|(unit, _)| unit.key).collect();
        let known = self.results_of(&analysis.change, &keys)?;
        let before = self.file(path).map_or(&[][..], |it| &it.units);
        let Some(brief) = self.basis.brief(path) else { return Ok(Vec::new()) };

        let is_new = |unit: &&Unit| {
            !known.contains_key(&unit.key) && before.iter().all(|it| it.unit.key != unit.key)
        };
        let derive = |unit: &Unit| {
            let is_parent = |it: &&UnitView| {
                let span = file.moved(&it.unit.new.span_of(it.unit.new_lines));
                !keys.contains(&it.unit.key)
                    && (spans_overlap(&span, &unit.new.span_of(unit.new_lines))
                        || it.unit.old_lines.overlaps(unit.old_lines))
            };
            let parents =
                before.iter().filter(is_parent).filter(|it| it.coverage != Coverage::Skipped);
            // Code that awaits review still does after the fix.
            let parents: Vec<_> =
                parents.map(|it| Some((it, it.result.as_ref()?))).collect::<Option<_>>()?;
            let kept = parents.iter().flat_map(|(it, result)| {
                let others = result.findings.iter().filter(|finding| finding.id != fixed.id);
                others.filter_map(|finding| self.follow(finding, &it.unit, file, unit))
            });
            let first = parents.first().map(|(_, result)| *result);
            Some(UnitResult {
                key: unit.key,
                path: path.clone(),
                name: self.project().masks().mask(&unit.name),
                profile: first.map_or(brief.profile, |it| it.profile),
                lines: line_hashes(unit),
                findings: kept.collect(),
                reads: first.map(|it| it.reads.clone()).unwrap_or_default(),
                rechecks: first.map(|it| it.rechecks.clone()).unwrap_or_default(),
                summary: first.map(|it| it.summary.clone()).unwrap_or_default(),
                review: first.map(|it| it.review.clone()).unwrap_or_default(),
                tokens: first.map_or(0, |it| it.tokens),
            })
        };
        Ok(analysis.units.iter().map(|(unit, _)| unit).filter(is_new).filter_map(derive).collect())
    }

    /// Another finding of `from`, anchored in `to`. If the fix rewrites its line, it stays on that line.
    fn follow(&self, finding: &Finding, from: &Unit, file: &Edits, to: &Unit) -> Option<Finding> {
        let masks = self.project().masks();
        let anchor = |within: Span, span: &Span| {
            let anchor = Anchor::new(&to.new, within, span);
            Anchor { quote: masks.mask(&anchor.quote), ..anchor }
        };
        let mut finding = finding.clone();
        // Our own fix is no reason to verify it again.
        for evidence in finding.evidence.iter_mut().filter(|it| it.path == to.path) {
            let span =
                self.spot(&evidence.path, &evidence.anchor).map(|spot| file.moved(&spot.span));
            if let Some(span) = span.filter(|span| !span.is_empty()) {
                evidence.anchor = anchor(0..to.new.as_str().len(), &span);
            }
        }
        let Some(span) = self.locate_in(from, &finding) else { return Some(finding) };
        if finding.side == Side::Old {
            return self.locate_in(to, &finding).map(|_| finding);
        }
        let (span, within) = (file.moved(&span), to.new.span_of(to.new_lines));
        let has_text =
            to.new.as_str().get(span.clone()).is_some_and(|text| !text.trim().is_empty());
        (has_text && within.contains(&span.start))
            .then(|| Finding { anchor: Some(anchor(within, &span)), ..finding })
    }
}
