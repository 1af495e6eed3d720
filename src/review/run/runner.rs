//! Does the work that a window's units need, and stores each piece as it ends.
//!
//! Dropping its future cancels the requests. Nothing is stored for work that failed.

use std::sync::OnceLock;
use std::time::Duration;

use tracing::Instrument;

use super::dependencies::Neighbours;
use super::results::Answered;
use super::{assignment, verdicts};
use crate::agent::{Agent, Brief, Occasion, Question, Reviewed, Verdict};
use crate::finding::{Failure, FailureKind};
use crate::model::Meter;
use crate::review::ledger::Lease;
use crate::review::{Changeset, Ledger, Trail, UnitId, UnitView, Work};
use crate::store::{Recheck, UnitResult};
use crate::threads;

/// How often to look whether another process has finished a unit.
const POLL: Duration = Duration::from_millis(150);

/// Works on windows of one changeset, which share a budget.
pub struct Runner {
    changeset: Changeset,
    ledger: Ledger,
    meter: Meter,
    /// Ignores stored results.
    is_fresh: bool,
    neighbours: OnceLock<Neighbours>,
}

type Failed = Vec<(UnitId, Failure)>;

fn store_failure(error: anyhow::Error) -> Failure {
    Failure::of_store(format!("The store failed: {error:#}"))
}

impl Runner {
    pub fn new(changeset: &Changeset, meter: Meter, is_fresh: bool) -> Self {
        let (changeset, ledger) = (changeset.clone(), changeset.ledger());
        Self { changeset, ledger, meter, is_fresh, neighbours: OnceLock::new() }
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Returns the units whose work failed. `window` must be one of [`super::plan::windows`].
    pub async fn work_on(&self, window: Vec<UnitId>) -> Failed {
        let span = tracing::info_span!("window", units = window.len(), first = ?window.first());
        match threads::catch_panic_in(self.lease_and_work(window.clone())).instrument(span).await {
            Ok(failed) => failed,
            Err(panic) => {
                let cure = "Review again. If it happens again, please report it";
                let failure = Failure::new(FailureKind::Internal, panic.to_string(), cure);
                window.into_iter().map(|id| (id, failure.clone())).collect()
            }
        }
    }

    /// About how many input tokens the first request for a window takes. `None` if it needs no review.
    pub fn estimate(&self, window: &[UnitId]) -> Option<usize> {
        let units = self.units_for_review(window);
        let assignment = assignment::of(&self.changeset, self.neighbours(), &units, self.is_fresh)?;
        Some(self.changeset.project().agent.as_ref()?.estimate(&assignment))
    }

    /// Stores a result with no findings for each unit, as a simulation needs.
    pub fn take_as_clean(&self, window: &[UnitId]) -> anyhow::Result<()> {
        let (view, units) = (&*self.changeset.view, self.units_for_review(window));
        let (items, reviewed) = (assignment::items(view, &units, false), Reviewed::default());
        let answered = Answered { view, units: &units, items: &items, reviewed: &reviewed };
        let results =
            answered.results(self.neighbours(), &Trail::default(), &self.changeset.lookup());
        self.ledger.put_review(view, &units, &results)
    }

    fn units_for_review(&self, window: &[UnitId]) -> Vec<&UnitView> {
        let units = window.iter().filter_map(|id| self.changeset.view.unit(id));
        units.filter(|unit| self.is_fresh || unit.work == Some(Work::Review)).collect()
    }

    fn neighbours(&self) -> &Neighbours {
        self.neighbours.get_or_init(|| Neighbours::of(&self.changeset.view))
    }

    fn brief(&self, unit: &UnitView) -> Option<&Brief> {
        self.changeset.view.file(&unit.unit.path)?.brief()
    }

    async fn lease_and_work(&self, mut ids: Vec<UnitId>) -> Failed {
        let project = self.changeset.project();
        let Some(agent) = &project.agent else { return Vec::new() };
        let mut failed = Vec::new();
        while !ids.is_empty() {
            let slot = project.slots.acquire().await;
            let (lease, own) = match Lease::take(&self.ledger, &ids) {
                Ok(taken) => taken,
                Err(error) => {
                    let failure = store_failure(error);
                    failed.extend(ids.into_iter().map(|id| (id, failure.clone())));
                    break;
                }
            };
            ids.retain(|id| !own.contains(id));
            failed.extend(lease.during(self.work(agent, &own)).await);
            drop((lease, slot));
            if !ids.is_empty() {
                tokio::time::sleep(POLL).await;
            }
        }
        failed
    }

    async fn work(&self, agent: &Agent, ids: &[UnitId]) -> Failed {
        let (mut to_review, mut to_verify, mut to_recheck) = (Vec::new(), Vec::new(), Vec::new());
        for unit in ids.iter().filter_map(|id| self.changeset.view.unit(id)) {
            match self.work_left(unit) {
                Some((Work::Review, _)) => to_review.push(unit),
                Some((Work::Verify, Some(result))) => to_verify.push((unit, result)),
                Some((Work::Recheck, Some(result))) => to_recheck.push((unit, result)),
                _ => {}
            }
        }
        let mut failed = Vec::new();
        let mut note = |units: &[&UnitView], outcome: Result<(), Failure>| {
            if let Err(failure) = outcome {
                failed.extend(units.iter().map(|unit| (unit.id(), failure.clone())));
            }
        };

        let mut parts = vec![&to_review[..]];
        while let Some(part) = parts.pop() {
            match self.review(agent, part).await {
                Err(Failure { kind: FailureKind::TooLarge, .. }) if part.len() > 1 => {
                    parts.extend(part.chunks(part.len().div_ceil(2)).rev());
                }
                outcome => note(part, outcome),
            }
        }
        for of_review in to_verify.chunk_by(|a, b| a.1.review == b.1.review) {
            let (units, results): (Vec<_>, Vec<_>) = of_review.iter().cloned().unzip();
            let trail =
                self.ledger.note(&results[0].review).unwrap_or_default().unwrap_or_default();
            note(&units, self.verify(agent, &units, results, trail).await);
        }
        for (unit, result) in to_recheck {
            note(&[unit], self.recheck(agent, unit, result).await);
        }
        failed
    }

    /// Another process may have done some of the unit's work since the view was derived.
    fn work_left(&self, unit: &UnitView) -> Option<(Work, Option<UnitResult>)> {
        if self.is_fresh {
            return Some((Work::Review, None));
        }
        let (file, key) = (self.changeset.view.file(&unit.unit.path)?, unit.unit.key);
        let now = self.ledger.results_now(&file.input, &[key]).unwrap_or_default().remove(&key);
        let is_current = |now: &UnitResult| {
            !now.has_old_key && file.brief().is_some_and(|brief| brief.profile == now.profile)
        };
        match now.filter(is_current) {
            Some(now) if unit.result.as_deref() != Some(&now) => {
                now.awaits_verdicts.then_some((Work::Verify, Some(now)))
            }
            _ => Some((unit.work?, unit.result.as_deref().cloned())),
        }
    }

    #[tracing::instrument(level = "info", skip_all, fields(units = units.len()))]
    async fn review(&self, agent: &Agent, units: &[&UnitView]) -> Result<(), Failure> {
        if units.is_empty() {
            return Ok(());
        }
        let Some(assignment) =
            assignment::of(&self.changeset, self.neighbours(), units, self.is_fresh)
        else {
            return Ok(());
        };
        let (view, meter) = (&*self.changeset.view, self.meter.part(""));
        let mut trail = Trail::new(&self.changeset.project().settings, &assignment.brief);
        let reviewed = agent.review(&assignment, &meter).await?;
        trail.usage = meter.usage();
        let answered = Answered { view, units, items: &assignment.items, reviewed: &reviewed };
        let results = answered.results(self.neighbours(), &trail, &self.changeset.lookup());
        trail.findings = results.iter().map(|result| result.findings.len()).sum();
        (trail.tasks, trail.steps) = (reviewed.tasks, reviewed.steps);

        self.ledger.put_trail(&trail, &results).map_err(store_failure)?;
        self.ledger.put_review(view, units, &results).map_err(store_failure)?;
        let doubted = units.iter().zip(results).filter(|(_, result)| result.awaits_verdicts);
        let (units, results): (Vec<&UnitView>, Vec<_>) = doubted.unzip();
        self.verify(agent, &units, results, trail).await
    }

    /// If the verifier fails, the findings are shown all the same, marked unverified.
    #[tracing::instrument(level = "info", skip_all, fields(units = units.len()))]
    async fn verify(
        &self,
        agent: &Agent,
        units: &[&UnitView],
        mut results: Vec<UnitResult>,
        mut trail: Trail,
    ) -> Result<(), Failure> {
        let Some(brief) = units.first().and_then(|unit| self.brief(unit)) else { return Ok(()) };
        let (project, meter) = (self.changeset.project(), self.meter.part(""));
        let mut doubted = Vec::new();
        for (at, (unit, result)) in units.iter().zip(&results).enumerate() {
            let of_unit =
                verdicts::doubted(&self.changeset.view, unit, result, &self.changeset.lookup());
            doubted.extend(of_unit.into_iter().map(|claim| (at, claim)));
        }
        let question = |(at, claim): &'_ (usize, verdicts::Doubted)| Question {
            unit: units[*at].unit.clone(),
            finding: (*results[*at].findings[claim.index]).clone(),
            dismissed: claim.dismissed.clone(),
        };
        let questions: Vec<_> = doubted.iter().map(question).collect();
        match agent
            .verify(&questions, Occasion::Found, (brief, &self.changeset.snapshot), &meter)
            .await
        {
            Ok((rulings, steps)) => {
                trail.verify_steps = steps;
                for ((at, claim), ruling) in doubted.iter().zip(rulings) {
                    let (Some(ruling), finding) = (ruling, &mut results[*at].findings[claim.index])
                    else {
                        continue;
                    };
                    *finding = finding.changed(project.masks(), |own| {
                        verdicts::apply(&ruling, &claim.dismissed, own)
                    });
                    trail.rulings.insert(finding.id.clone(), ruling);
                }
            }
            Err(failure) => {
                (project.engine.host.notify)(format!("Findings are unverified: {failure}"))
            }
        }

        let usage = meter.usage();
        trail.usage += usage;
        for result in &mut results {
            result.awaits_verdicts = false;
            result.tokens += (usage.input_tokens + usage.output_tokens) / units.len() as u64;
        }
        self.ledger.put_trail(&trail, &[]).map_err(store_failure)?;
        self.ledger.put_results(&results).map_err(store_failure)
    }

    #[tracing::instrument(level = "info", skip_all)]
    async fn recheck(
        &self,
        agent: &Agent,
        unit: &UnitView,
        mut result: UnitResult,
    ) -> Result<(), Failure> {
        let Some(brief) = self.brief(unit) else { return Ok(()) };
        let mut asked = Vec::new();
        let mut questions = Vec::new();
        for due in &unit.rechecks {
            if let Some(finding) = result.findings.iter().find(|finding| finding.id == due.id) {
                asked.push(due);
                questions.push(Question::about(&unit.unit, finding));
            }
        }
        let about = (brief, &self.changeset.snapshot);
        let (rulings, _) =
            agent.verify(&questions, Occasion::EvidenceChanged, about, &self.meter).await?;
        let masks = self.changeset.project().masks();
        for (due, ruling) in asked.into_iter().zip(rulings) {
            let refutation = ruling.filter(|ruling| ruling.verdict == Verdict::Refute);
            let cleared = refutation.map(|ruling| masks.seal(ruling.reason));
            result.rechecks.push(Recheck { cleared, ..due.clone() });
        }
        self.ledger.put_results(&[result]).map_err(store_failure)
    }
}
