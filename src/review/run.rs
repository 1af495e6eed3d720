//! An explicit review from start to end, and the report of any view.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::{Coverage, FileReport, FileView, Mode, Review, Status, UnitId, UnitView, View};
use crate::agent::{Agent, Conclusion, Task};
use crate::finding::{Failure, FailureKind, State, Usage};
use crate::text::Digest;
use crate::workspace::{ChangeKind, Target};

/// Is told how many units are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// What this process has done, which the store does not know.
#[derive(Clone, Default)]
pub struct Tally {
    pub reviewed: HashSet<UnitId>,
    pub failed: HashMap<UnitId, Failure>,
    pub usage: Usage,
    /// No key was found, and the settings say to go on without a model.
    pub is_skipped: bool,
}

impl View {
    /// The units that fit `max_diff_tokens`, and a failure for each of the rest.
    pub fn within_limit(&self, mut ids: Vec<UnitId>) -> (Vec<UnitId>, HashMap<UnitId, Failure>) {
        let (limit, mut size) = (self.project().settings.max_diff_tokens, 0);
        let over = ids.extract_if(.., |id| {
            size += self.unit(id).map_or(0, |it| Agent::unit_tokens(&it.unit) as u64);
            size > limit
        });
        let cause = format!("The change is larger than {limit} tokens");
        let failure = Failure::new(
            FailureKind::TooLarge,
            cause,
            "Review again to go on, or raise `max_diff_tokens`",
        );
        let over = over.map(|id| (id, failure.clone())).collect();
        (ids, over)
    }

    /// Reviews all that is pending or stale. Returns the view after that, and its report.
    pub async fn review(
        self: &Arc<Self>,
        is_fresh: bool,
        progress: Progress<'_>,
    ) -> Result<(Arc<Self>, Review)> {
        let project = self.project();
        project.agent.iter().for_each(Agent::resume);
        let (ids, failed) = self.within_limit(self.wanted(is_fresh));
        let mode = Mode { meter: self.meter(false), is_fresh };
        let mut tally = Tally { failed, ..Tally::default() };
        let run =
            |batch: Vec<UnitId>| async { (batch.len(), self.review_batch(batch, &mode).await) };
        let (mut running, mut done) =
            (self.batches(&ids).into_iter().map(run).collect::<FuturesUnordered<_>>(), 0);
        progress(done, ids.len());
        while let Some((count, failed)) = running.next().await {
            tally.failed.extend(failed);
            done += count;
            progress(done, ids.len());
        }
        drop(running);

        let view = if ids.is_empty() { self.clone() } else { self.again()? };
        tally.reviewed = ids.into_iter().collect();
        let spared = self.units().filter(|it| !tally.reviewed.contains(&UnitId::of(&it.unit)));
        let spared: u64 =
            spared.filter_map(|it| it.result.as_ref()).map(|result| result.tokens).sum();
        if spared > 0 {
            let _ = project.store().add_saved_tokens(&project.id, &self.basis.ledger, spared);
        }
        tally.is_skipped = project.settings.skip_if_key_missing
            && tally.failed.values().any(|it| it.kind == FailureKind::KeyMissing);
        if tally.failed.is_empty() {
            view.conclude(&mode).await;
        }
        tally.usage = mode.meter.usage();
        let report = view.report(&tally);
        Ok((view, report))
    }

    fn summaries(&self) -> Vec<String> {
        let mut seen = HashSet::from([""]);
        let all = self.units().filter_map(|it| Some(it.result.as_ref()?.summary.as_str()));
        all.filter(|summary| seen.insert(summary)).map(String::from).collect()
    }

    /// With the key that its answer is cached under.
    fn conclusion_task(&self) -> Option<(Task, String)> {
        let open: Vec<_> = self
            .findings
            .iter()
            .filter(|it| it.state == State::Open)
            .map(|it| &it.finding)
            .collect();
        let agent = self.project().agent.as_ref().filter(|_| self.units().next().is_some())?;
        let task =
            agent.conclusion_task(self.basis.guidance.as_ref().ok()?, &self.summaries(), &open)?;
        let key = Digest::of(task.system.iter().chain([&task.model, &task.prompt])).to_string();
        Some((task, key))
    }

    fn conclusion(&self) -> Option<Conclusion> {
        self.project().store().note(&self.project().id, &self.conclusion_task()?.1).ok()?
    }

    /// It only words the report, so its failure does not fail the review.
    async fn conclude(&self, mode: &Mode) {
        let project = self.project();
        let due = self.conclusion_task().filter(|_| self.conclusion().is_none());
        let Some(((task, key), agent)) = due.zip(project.agent.as_ref()) else { return };
        let concluded =
            agent.conclude(&task, &self.snapshot, &mode.meter).await.map_err(Into::into);
        if let Err(error) =
            concluded.and_then(|it| project.store().put_note(&project.id, &key, &it))
        {
            (project.engine.host.notify)(format!(
                "The summary and rationale are the plain ones: {error:#}"
            ));
        }
    }

    /// Asks no model.
    pub fn report(&self, tally: &Tally) -> Review {
        let files: Vec<_> = self.files.iter().map(|file| file_report(file, tally)).collect();
        let mut failures = Vec::new();
        for failure in self.units().filter_map(|it| failure_of(it, tally)) {
            failures.extend(
                (!failures.contains(failure) && !tally.is_skipped).then(|| failure.clone()),
            );
        }
        let status = match files.iter().any(|file| file.coverage > Coverage::Reviewed) {
            _ if !self.has_model() || tally.is_skipped => Status::ChecksOnly,
            true => Status::Incomplete,
            false => Status::Complete,
        };
        let comparison = &self.basis.comparison;
        let mut review = Review {
            status,
            base: comparison.base.clone(),
            head: self.basis.subject.head.as_ref().and(comparison.head.commit.clone()),
            branch: comparison.head.branch.clone(),
            is_of_branch: self.basis.subject.target == Target::WorkTree
                && !self.project().engine.overrides.flags.contains_key("base"),
            summaries: self.summaries(),
            findings: self.findings.clone(),
            files,
            usage: tally.usage,
            failures,
            advice: None,
            masks: self.project().masks().clone(),
        };
        if let Some((conclusion, guidance)) =
            self.conclusion().zip(self.basis.guidance.as_ref().ok())
        {
            if guidance.aggregator.is_some() {
                merge_duplicates(&mut review, &conclusion.duplicates);
                review.summaries = vec![conclusion.summary];
            }
            review.advice =
                guidance.approval.as_ref().map(|_| (conclusion.verdict, conclusion.rationale));
        }
        review
    }
}

/// The worst of each group stays, so the gate is as it was.
fn merge_duplicates(review: &mut Review, groups: &[Vec<String>]) {
    for group in groups {
        let mut has_one = false;
        review.findings.retain(|it| {
            it.state != State::Open
                || !group.contains(&it.finding.id)
                || !std::mem::replace(&mut has_one, true)
        });
    }
}

fn failure_of<'a>(it: &UnitView, tally: &'a Tally) -> Option<&'a Failure> {
    tally.failed.get(&UnitId::of(&it.unit))
}

fn file_report(file: &FileView, tally: &Tally) -> FileReport {
    let change = file.change();
    let of_unit = |it: &UnitView| match failure_of(it, tally) {
        Some(_) if tally.is_skipped => (Coverage::Skipped, Some("no key".into())),
        Some(failure) => (Coverage::Failed, Some(failure.cause.clone())),
        None if it.coverage == Coverage::Cached
            && tally.reviewed.contains(&UnitId::of(&it.unit)) =>
        {
            (Coverage::Reviewed, None)
        }
        None => (it.coverage, it.reason.map(String::from)),
    };
    let unchanged = match change.kind {
        ChangeKind::Renamed => format!("moved from {}", change.old_path),
        ChangeKind::Modified => "only the layout changed".into(),
        _ => "empty".into(),
    };
    let worst = file.units.iter().map(of_unit).max_by_key(|(coverage, _)| *coverage);
    let why_skipped = change.skipped.as_ref().map_or(unchanged, |skip| skip.reason.clone());
    let (coverage, reason) = worst.unwrap_or((Coverage::Skipped, Some(why_skipped)));
    let is_gap = change.skipped.as_ref().is_some_and(|skip| !skip.is_by_rule);
    let (added, removed) = (file.analysis.added, file.analysis.removed);
    FileReport {
        path: change.path.clone(),
        change: change.kind,
        added,
        removed,
        coverage,
        reason,
        is_gap,
    }
}
