//! Carries out work: plans windows, leases their units, asks the agent, and stores each answer.

mod ask;
mod assignment;
pub(super) mod conclusion;
mod converge;
mod dependencies;
pub mod plan;
mod rebuttal;
mod replay;
mod results;
mod runner;
mod verdicts;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

pub use rebuttal::{reply, weigh};
pub use replay::replay;
pub use runner::Runner;
#[cfg(test)]
pub(super) use {assignment::items, dependencies::Neighbours, results::Answered};

use super::{Changeset, Review, Tally, UnitId};
use crate::finding::FailureKind;

/// Is told how many units are done, and how many there are.
pub type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Does all the work that is left. Returns the changeset after that, and its report.
pub async fn review(
    changeset: &Changeset,
    is_fresh: bool,
    progress: OnProgress<'_>,
) -> Result<(Changeset, Review)> {
    let (view, project) = (&changeset.view, changeset.project());
    if let Some(agent) = &project.agent {
        agent.resume();
    }
    let (ids, failed) = plan::within_limit(view, plan::wanted(view, is_fresh));
    let runner = Runner::new(changeset, changeset.meter(false), is_fresh);
    let mut tally = Tally { failed, ..Tally::default() };
    let work_on = |window: Vec<UnitId>| async { (window.len(), runner.work_on(window).await) };
    let mut running: FuturesUnordered<_> =
        plan::windows(view, &ids).into_iter().map(work_on).collect();
    let mut done = 0;
    progress(done, ids.len());
    while let Some((count, failed)) = running.next().await {
        tally.failed.extend(failed);
        done += count;
        progress(done, ids.len());
    }
    drop(running);

    let after = if ids.is_empty() { changeset.clone() } else { changeset.again()? };
    tally.reviewed = ids.into_iter().collect();
    let spared = view.units().filter(|unit| !tally.reviewed.contains(&unit.id()));
    let spared: u64 =
        spared.filter_map(|unit| unit.result.as_ref()).map(|result| result.tokens).sum();
    if spared > 0 {
        // It is only a figure for `status`.
        let _ = changeset.ledger().add_saved_tokens(spared);
    }
    tally.is_skipped = project.settings.skip_if_key_missing
        && tally.failed.values().any(|failure| failure.kind == FailureKind::KeyMissing);
    if tally.failed.is_empty() {
        conclusion::conclude(&after, runner.meter()).await;
    }
    tally.usage = runner.meter().usage();
    let review = Review::of(&after, &tally);
    Ok((after, review))
}
