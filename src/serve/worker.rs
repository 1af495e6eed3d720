//! Runs the stored jobs: a few at once, one for each pull request, a newer push in place of an older.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::task::AbortOnDropHandle;

use super::Service;
use super::delivery::{COMMENT, PUSH};
use crate::finding::FailureKind;
use crate::forge::{self, Address, Options};
use crate::report::{Gate, words};
use crate::store::Job;

const MAX_ATTEMPTS: u32 = 4;
const RETRY_AFTER: Duration = Duration::from_secs(20);

pub async fn work(service: &Arc<Service>) {
    let mut running = HashMap::<String, (Job, AbortOnDropHandle<()>)>::new();
    loop {
        let jobs = service.engine.store.jobs().unwrap_or_default();
        let is_superseded = |job: &Job| {
            jobs.iter().any(|it| it.subject == job.subject && it.kind == PUSH && it.id > job.id)
        };
        running.retain(|_, (job, task)| !task.is_finished() && !is_superseded(job));
        for job in &jobs {
            if is_superseded(job) && job.kind != COMMENT {
                let _ = service.engine.store.remove_job(job.id);
            } else if running.len() < service.workers
                && !running.contains_key(&job.subject)
                && !is_superseded(job)
            {
                let task = AbortOnDropHandle::new(tokio::spawn(run(service.clone(), job.clone())));
                running.insert(job.subject.clone(), (job.clone(), task));
            }
        }
        let pause = Duration::from_millis(if jobs.is_empty() { 60_000 } else { 200 });
        let _ = tokio::time::timeout(pause, service.has_work.notified()).await;
    }
}

async fn run(service: Arc<Service>, job: Job) {
    let (store, notify) = (&service.engine.store, &service.engine.host.notify);
    if job.attempts >= MAX_ATTEMPTS {
        notify(format!("{}: given up after {MAX_ATTEMPTS} tries", job.subject));
    } else if let Err(error) = review(&service, &job).await {
        notify(service.engine.masks.mask(&format!("{}: {error:#}", job.subject)));
        return tokio::time::sleep(RETRY_AFTER * job.attempts).await;
    }
    if let Err(error) = store.remove_job(job.id) {
        notify(format!("{error:#}"));
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

async fn review(service: &Service, job: &Job) -> Result<()> {
    service.engine.store.count_attempt(job.id)?;
    let (repo, number) = job.subject.rsplit_once('#').context("the job names no pull request")?;
    let address = Address::new(service.kind, &service.root, repo, true)?;
    let options = Options {
        is_for_comment: job.kind == COMMENT,
        is_unasked: true,
        ..service.options.clone()
    };
    let reviewed =
        forge::review(&service.engine, None, (address, Some(number.parse()?)), &options, &Gate::of)
            .await?;
    let forge::Done::Reviewed(reviewed) = reviewed else { return Ok(()) };
    let forge::PullRequestReview { review, is_posted, .. } = *reviewed;
    tracing::info!("{}: {} {}", job.subject, words::tally(&review), words::usage(&review.usage));
    anyhow::ensure!(is_posted, "the review is not on the pull request yet");
    review
        .failures
        .into_iter()
        .find(|it| it.kind == FailureKind::Unavailable)
        .map_or(Ok(()), |failure| Err(failure.into()))
}
