//! One batch from units to stored results: lease, review, converge, verify, store.
//!
//! Dropping its future cancels the requests. Nothing is stored for a review that failed.

use std::time::Duration;

use super::analysis::line_hashes;
use super::leases::Lease;
use super::trail::TrailOf;
use super::{Trail, UnitId, UnitView, View, batches};
use crate::agent::{Agent, Assignment, Reviewed};
use crate::finding::{Failure, FailureKind, Finding};
use crate::model::Meter;
use crate::store::{Read, UnitResult};

/// How often to look whether another process has finished a unit.
const POLL: Duration = Duration::from_millis(150);

#[derive(Clone)]
pub struct Mode {
    pub meter: Meter,
    /// Ignores stored results.
    pub is_fresh: bool,
}

pub(super) fn store_failure(error: anyhow::Error) -> Failure {
    Failure::of_store(format!("The store failed: {error:#}"))
}

impl View {
    pub fn meter(&self, is_background: bool) -> Meter {
        Meter::new(&self.project().id, &self.basis.ledger, is_background)
    }

    /// Returns the units that it could not review. `ids` must be one of [`Self::batches`].
    pub async fn review_batch(&self, mut ids: Vec<UnitId>, mode: &Mode) -> Vec<(UnitId, Failure)> {
        let project = self.project();
        let Some(agent) = &project.agent else { return Vec::new() };
        let mut failed = Vec::new();
        while !ids.is_empty() {
            let slot = project.slots.acquire().await;
            let (lease, mut own) = match Lease::take(project, &ids) {
                Ok(taken) => taken,
                Err(error) => {
                    let failure = store_failure(error);
                    failed.extend(ids.into_iter().map(|id| (id, failure.clone())));
                    break;
                }
            };
            ids.retain(|id| !own.contains(id));
            own.retain(|id| mode.is_fresh || !self.is_done_elsewhere(id));
            failed.extend(lease.during(self.review_own(agent, &own, mode)).await);
            drop((lease, slot));
            if !ids.is_empty() {
                tokio::time::sleep(POLL).await;
            }
        }
        failed
    }

    fn is_done_elsewhere(&self, id: &UnitId) -> bool {
        let (Some(file), Some(it)) = (self.file(&id.path), self.unit(id)) else { return true };
        let stored = self.results_of(file.change(), &[id.key]).unwrap_or_default().remove(&id.key);
        stored != it.result
            && stored
                .zip(file.brief.as_ref())
                .is_some_and(|(new, brief)| new.profile == brief.profile)
    }

    async fn review_own(
        &self,
        agent: &Agent,
        ids: &[UnitId],
        mode: &Mode,
    ) -> Vec<(UnitId, Failure)> {
        let units = ids.iter().filter_map(|id| self.unit(id));
        let (units, rechecked): (Vec<_>, Vec<_>) = units
            .partition(|it| mode.is_fresh || it.rechecks.is_empty() && !self.lacks_verdicts(it));
        let mut failed = Vec::new();
        let mut parts = vec![&units[..]];
        while let Some(part) = parts.pop() {
            match self.review_units(agent, part, mode).await {
                Err(Failure { kind: FailureKind::TooLarge, .. }) if part.len() > 1 => {
                    parts.extend(part.chunks(part.len().div_ceil(2)).rev());
                }
                Err(failure) => {
                    failed.extend(part.iter().map(|it| (UnitId::of(&it.unit), failure.clone())))
                }
                Ok(()) => {}
            }
        }
        for it in rechecked {
            let done = match it.rechecks.is_empty() {
                true => self.verify_again(agent, it, mode).await,
                false => self.recheck(agent, it, mode).await,
            };
            failed.extend(done.err().map(|failure| (UnitId::of(&it.unit), failure)));
        }
        failed
    }

    async fn review_units(
        &self,
        agent: &Agent,
        units: &[&UnitView],
        mode: &Mode,
    ) -> Result<(), Failure> {
        let Some(assignment) = self.assignment(units, mode.is_fresh) else { return Ok(()) };
        let (project, meter) = (self.project(), mode.meter.part(""));
        let mut reviewed = agent.review(&assignment, &meter).await?;
        let found = std::mem::take(&mut reviewed.findings)
            .into_iter()
            .zip(units.iter().zip(&assignment.items));
        let mut findings: Vec<_> =
            found.map(|(found, (it, item))| self.converge(it, item, found)).collect();
        let mut trail = Trail::new(self, &assignment, &reviewed);
        if project.settings.verify {
            self.verify(agent, &assignment, &mut findings, &meter, &mut trail).await;
        }
        (trail.usage, trail.findings) = (meter.usage(), findings.iter().map(Vec::len).sum());

        let result = |(it, findings): (&&UnitView, _)| {
            self.result_of(it, findings, &assignment, &reviewed, &trail)
        };
        let results: Vec<_> = units.iter().zip(findings).map(result).collect();
        self.store_results(units, &results, &trail).map_err(store_failure)
    }

    fn result_of(
        &self,
        it: &UnitView,
        findings: Vec<Finding>,
        assignment: &Assignment,
        reviewed: &Reviewed,
        trail: &Trail,
    ) -> UnitResult {
        let project = self.project();
        UnitResult {
            key: it.unit.key,
            path: it.unit.path.clone(),
            name: project.masks().mask(&it.unit.name),
            profile: assignment.brief.profile,
            lines: line_hashes(&it.unit),
            findings,
            reads: self.reads(it, reviewed),
            rechecks: Vec::new(),
            summary: project.masks().mask(&reviewed.summary),
            review: trail.id.clone(),
            tokens: (trail.usage.input_tokens + trail.usage.output_tokens)
                / assignment.items.len() as u64,
        }
    }

    /// Stores a result with no findings for each unit, as a simulation needs.
    pub fn take_as_clean(&self, units: &[&UnitView]) -> anyhow::Result<()> {
        let Some(assignment) = self.assignment(units, false) else { return Ok(()) };
        let reviewed = Reviewed::default();
        let trail = Trail::new(self, &assignment, &reviewed);
        let results =
            units.iter().map(|it| self.result_of(it, Vec::new(), &assignment, &reviewed, &trail));
        self.store_results(units, &results.collect::<Vec<_>>(), &trail)
    }

    fn store_results(
        &self,
        units: &[&UnitView],
        results: &[UnitResult],
        trail: &Trail,
    ) -> anyhow::Result<()> {
        let (store, id) = (self.project().store(), &self.project().id);
        if trail.findings > 0 {
            store.put_note(id, &trail.id, trail)?;
        }
        for finding in results.iter().flat_map(|result| &result.findings) {
            store.put_note(id, &finding.id, &TrailOf(trail.id.clone()))?;
        }
        for it in units.iter().filter(|_| self.basis.has_history()) {
            // An earlier result stays for as long as another part of its code awaits review.
            let siblings = self.file(&it.unit.path).into_iter().flat_map(|file| &file.units);
            let waiting =
                siblings.filter(|other| units.iter().all(|own| own.unit.key != other.unit.key));
            let needed: Vec<_> =
                waiting.flat_map(|other| &other.earlier).map(|result| result.key).collect();
            let spent: Vec<_> = it
                .earlier
                .iter()
                .map(|result| result.key)
                .filter(|key| !needed.contains(key))
                .collect();
            store.change_latest(id, &self.basis.ledger, &it.unit.path, &[it.unit.key], &spent)?;
        }
        store.put_results(id, results)
    }

    /// The other changed symbols that a tool showed and that this unit names.
    fn reads(&self, it: &UnitView, reviewed: &Reviewed) -> Vec<Read> {
        let shown =
            reviewed.shown.iter().filter_map(|(path, lines)| Some((self.file(path)?, lines)));
        let units = shown.flat_map(|(file, lines)| {
            file.units.iter().filter(|other| other.unit.new_lines.overlaps(*lines))
        });
        let used = units.filter(|other| {
            other.unit.name != it.unit.name && batches::mentions(it, &other.unit.name)
        });
        let ids: std::collections::BTreeSet<_> =
            used.map(|other| UnitId::of(&other.unit)).collect();
        ids.into_iter().map(|UnitId { path, key }| Read { path, key }).collect()
    }
}
