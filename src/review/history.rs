//! The ledger: which findings a branch has had, and which of them were fixed.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::basis::NO_HISTORY;
use super::{Basis, Placed, Project, Spot, View};
use crate::finding::{Finding, Side, State};
use crate::git::Head;
use crate::store::{Entry, SeenIn, UnitResult};
use crate::text::{Digest, Lines};

/// What a machine with an empty store needs to go on where this review stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    pub results: Vec<UnitResult>,
    pub entries: Vec<Entry>,
}

impl Project {
    /// If the branch was deleted and another has its name, its ledger and its base go.
    pub(super) fn forget_namesake(&self, head: &Head) -> Result<()> {
        let (store, id, Some(branch)) = (self.store(), &self.id, &head.branch) else {
            return Ok(());
        };
        let last =
            store.ledgers(id)?.into_iter().find(|(name, _)| name == branch).and_then(|it| it.1);
        if last != head.commit && last.is_some_and(|it| self.repository.was_never_at(branch, &it)) {
            self.retire(branch, store.entries(id, branch)?)?;
            store.set_chosen_base(id, branch, None)?;
            store.remove_ledger(id, branch)?;
        }
        Ok(())
    }

    /// Out of a ledger, but still found by id: a review against another base may have shown them.
    fn retire(&self, ledger: &str, entries: Vec<Entry>) -> Result<()> {
        let (store, id) = (self.store(), &self.id);
        if entries.is_empty() {
            return Ok(());
        }
        store.use_ledger(id, NO_HISTORY, None, None)?;
        store.change_entries(id, NO_HISTORY, &entries, &[])?;
        let ids: Vec<_> = entries.into_iter().map(|entry| entry.finding.id).collect();
        store.change_entries(id, ledger, &[], &ids)
    }
}

impl Basis {
    /// A new branch starts from the ledger of the one it was made from. What was merged is dropped.
    pub(super) fn open_ledger(&self) -> Result<()> {
        let (project, store) = (&self.project, self.project.store());
        let (head, base) = (&self.comparison.head, self.comparison.base.commit.as_deref());
        let known = store.ledgers(&project.id)?;
        let last_head = known.iter().find(|(name, _)| *name == self.ledger).map(|(_, head)| head);
        let parent = match (last_head, &head.branch) {
            (None, Some(branch)) if !known.is_empty() && self.has_history() => {
                project.repository.parent_branch(branch)
            }
            _ => None,
        };
        if last_head != Some(&head.commit) {
            store.use_ledger(
                &project.id,
                &self.ledger,
                head.commit.as_deref(),
                parent.as_deref(),
            )?;
        }

        let Some(base) = base.filter(|_| self.has_history()) else { return Ok(()) };
        let mut is_merged = HashMap::new();
        let mut merged = store.entries(&project.id, &self.ledger)?;
        merged.retain(|entry| {
            entry.base.as_deref() != Some(base)
                && entry.head.clone().is_none_or(|head| {
                    *is_merged
                        .entry(head)
                        .or_insert_with_key(|head| project.repository.is_ancestor(head, base))
                })
        });
        project.retire(&self.ledger, merged)
    }

    pub fn take_in(&self, carried: &Carried) -> Result<()> {
        let (store, id) = (self.project.store(), &self.project.id);
        store.put_results(id, &carried.results)?;
        for of_file in carried.results.chunk_by(|a, b| a.path == b.path) {
            let keys: Vec<_> = of_file.iter().map(|result| result.key).collect();
            store.change_latest(id, &self.ledger, &of_file[0].path, &keys, &[])?;
        }
        store.change_entries(id, &self.ledger, &carried.entries, &[])
    }
}

impl View {
    pub fn carried(&self) -> Result<Carried> {
        let results =
            self.units().flat_map(|it| it.result.iter().chain(&it.earlier)).cloned().collect();
        Ok(Carried {
            results,
            entries: self.project().store().entries(&self.project().id, &self.basis.ledger)?,
        })
    }

    fn is_fix_applied(&self, entry: &Entry) -> bool {
        let now = || self.text(&entry.finding.path).map(|text| Digest::of([text.as_str()]));
        entry.fix_applied || entry.fixed_text.is_some() && entry.fixed_text == now()
    }

    /// Findings of the ledger that `present` no longer has, where others may care that they are gone.
    pub(super) fn fixed(&self, present: &[Placed], entries: &[Entry]) -> Vec<Placed> {
        let ids: HashSet<_> = present.iter().map(|placed| &placed.finding.id).collect();
        let placed =
            entries.iter().filter(|entry| !ids.contains(&entry.finding.id)).filter_map(|entry| {
                let finding = &entry.finding;
                let has_moved = || {
                    let is_same = |it: &Placed| {
                        (&it.finding.title, &it.finding.anchor.as_ref().map(|it| &it.quote))
                            == (&finding.title, &finding.anchor.as_ref().map(|it| &it.quote))
                    };
                    present.iter().any(|it| is_same(it) && it.finding.path != finding.path)
                };
                let reason = match self.is_fix_applied(entry) {
                    true => "The suggested fix was applied.",
                    false if !entry.committed || has_moved() || self.is_unreviewed(finding) => {
                        return None;
                    }
                    false if self.dismissals.iter().any(|it| it.finding.id == finding.id) => {
                        return None;
                    }
                    false if self.sole_spot(finding).is_some() => {
                        "A later review no longer found it."
                    }
                    false => "The code changed, and the finding no longer holds.",
                };
                Some(Placed::nowhere(finding.clone(), State::Fixed, Some(reason.into())))
            });
        placed.collect()
    }

    /// Whether nothing has looked for it: its result expired, its file is skipped or its lens is off.
    fn is_unreviewed(&self, finding: &Finding) -> bool {
        self.file(&finding.path).is_some_and(|file| {
            let mut unreviewed =
                file.units.iter().filter(|it| it.result.is_none() && !finding.is_check());
            let is_lens_off = file.brief.as_ref().is_some_and(|it| !it.has_lens(&finding.lens));
            is_lens_off && !finding.is_check()
                || file.change().skipped.is_some()
                || unreviewed.any(|it| it.unit.name == finding.symbol)
        })
    }

    pub(super) fn entry(&self, finding: &Finding, known: Option<&Entry>) -> Entry {
        let comparison = &self.basis.comparison;
        let is_committed = || {
            let (text, anchor) =
                self.basis.committed(&finding.path).zip(finding.anchor.as_ref())?;
            Some(
                self.locate(anchor, &text, 0..text.as_str().len()).is_some()
                    == (finding.side == Side::New),
            )
        };
        Entry {
            finding: finding.clone(),
            base: comparison.base.commit.clone(),
            head: comparison.head.commit.clone(),
            committed: known.is_some_and(|it| it.committed) || is_committed() == Some(true),
            fixed_text: known.and_then(|it| it.fixed_text),
            fix_applied: false,
            unit: known.and_then(|it| it.unit),
        }
    }

    /// Not of a buffer, which would write the ledger at each pause, nor of text that awaits review.
    fn seen_in(&self, spot: &Spot) -> Option<SeenIn> {
        let is_saved = !self.snapshot.buffers.contains_key(&spot.path);
        let holder = self.holder(spot).filter(|it| is_saved && it.earlier.is_empty())?;
        let lines = holder.unit.new_lines;
        let (line, text) = (spot.lines().start, Digest::of([spot.source.lines(lines)]));
        Some(SeenIn { above: line - lines.start, below: lines.end - line, text })
    }

    /// One that a review of whole files or against another base has shown. It is open if its code is as it was.
    pub(super) fn recalled(&self, Entry { finding, unit, .. }: Entry) -> Placed {
        let is_as_seen = |spot: &Spot| {
            let (line, count) = (spot.lines().start, spot.source.line_count());
            unit.is_some_and(|it| {
                let lines = Lines::new(line.saturating_sub(it.above), count.min(line + it.below));
                Digest::of([spot.source.lines(lines)]) == it.text
            })
        };
        let Some(spot) = self.sole_spot(&finding).filter(is_as_seen) else {
            return Placed::nowhere(finding, State::Outdated, None);
        };
        let fix = self.placed_fix(&finding, &spot).unwrap_or_default();
        let mut placed =
            Placed { fix, spot: Some(spot), ..Placed::nowhere(finding, State::Open, None) };
        self.apply_decisions(&mut placed);
        placed
    }

    pub(super) fn record(&self, findings: &[Placed], known: &[Entry]) {
        let (project, ledger) = (self.project(), &self.basis.ledger);

        let known: HashMap<_, _> = known.iter().map(|entry| (&entry.finding.id, entry)).collect();
        let changed = findings.iter().filter_map(|Placed { finding, state, spot, .. }| {
            let known = known.get(&finding.id).copied();
            let entry = match state {
                State::Open => {
                    let entry = self.entry(finding, known);
                    let spot = spot.as_ref().filter(|_| finding.side == Side::New);
                    Entry { unit: spot.and_then(|it| self.seen_in(it)).or(entry.unit), ..entry }
                }
                State::Fixed => {
                    known.map(|it| Entry { fix_applied: self.is_fix_applied(it), ..it.clone() })?
                }
                _ => return None,
            };
            // A file that is being typed fails to parse in a new way at each pause.
            let is_passing = finding.is_check() && finding.fix.is_empty() && !entry.committed;
            (known != Some(&entry)
                && !(is_passing && self.snapshot.buffers.contains_key(&finding.path)))
            .then_some(entry)
        });
        if let Err(error) =
            project.store().change_entries(&project.id, ledger, &changed.collect::<Vec<_>>(), &[])
        {
            tracing::warn!("cannot write the ledger: {error:#}");
        }
    }
}
