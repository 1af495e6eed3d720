//! Starts, cancels and follows the reviews of a repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lsp_types::MessageType;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::repo::{Job, Repo, Stale};
use super::server::Server;
use crate::finding::{Failure, FailureKind};
use crate::report::words;
use crate::review::{Candidate, Coverage, Mode, UnitId, UnitView, View};

/// After a provider was out of reach. Doubles with each failure in a row.
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(900);

fn is_pending(it: &UnitView) -> bool {
    it.coverage == Coverage::Pending
}

impl Server {
    /// Tells the schedule what a new view has pending, and ends work whose text is gone.
    pub fn plan_reviews(&mut self, root: &Path) {
        let now = self.now();
        let Some(repo) = self.repos.get_mut(root) else { return };
        let Some(view) = repo.view.clone().filter(|view| view.has_model()) else {
            repo.cancel_jobs(|_| true);
            (repo.hold, repo.wants_review) = (None, false);
            return repo.schedule.observe(Vec::new(), now);
        };
        repo.cancel_jobs(|job| job.units.iter().all(|id| view.unit(id).is_none()));
        repo.failed
            .retain(|id, _| view.unit(id).is_some_and(|it| it.coverage > Coverage::Reviewed));

        let ledger = Some(&view.basis.ledger);
        let is_asked = repo.asked_on.as_ref() == ledger;
        let waiting = view.files.iter().filter(|file| file.units.iter().any(is_pending)).count();
        let is_large = waiting > view.project().settings.max_background_files
            || repo.large_on.as_ref() == ledger;
        let is_limited = is_large && !is_asked;
        repo.hold = match repo.in_progress {
            Some(operation) => Some(format!("Waiting for the {operation} to end")),
            None if repo.is_someone_elses && !is_asked && repo.edited_on.as_ref() != ledger => {
                Some("This is someone else's branch. Edit it, or ask for a review".into())
            }
            None => None,
        };
        let may_go = |it: &&UnitView| {
            is_pending(it)
                && !repo.failed.contains_key(&UnitId::of(&it.unit))
                && (!is_limited || repo.touched.contains(&it.unit.path))
        };
        repo.schedule
            .observe(view.units().filter(may_go).map(|it| Candidate::of(&view, it)).collect(), now);

        if is_limited
            && repo.hold.is_none()
            && repo.large_on.replace(view.basis.ledger.clone()).as_ref() != ledger
        {
            self.offer_large_review(root, waiting);
        }
        let Some(repo) = self.repos.get_mut(root) else { return };
        if repo.stale.is_none_or(|(stale, ..)| stale == Stale::View)
            && std::mem::take(&mut repo.wants_review)
        {
            let ids = repo.schedule.start(view.wanted(false));
            repo.owes_report = true;
            self.start_jobs(root, &view, ids, true);
        }
        self.send_due(root);
        self.report_if_owed(root, &view);
    }

    fn offer_large_review(&mut self, root: &Path, files: usize) {
        let message = format!(
            "{files} files on this branch await review. Only those that you open are reviewed until you ask for all"
        );
        if !self.can_ask() {
            return self.outbox.show(MessageType::INFO, &message);
        }
        let (answer, queue, root) =
            (self.outbox.confirm(&message, "Review all"), self.queue.clone(), root.to_path_buf());
        tokio::spawn(
            async move { answer.await && queue.push(move |server| server.ask_review(&root)) },
        );
    }

    /// An explicit review: stale and failed units too, and whatever holds the others back.
    pub fn ask_review(&mut self, root: &Path) {
        let now = self.now();
        let Some(repo) = self.repos.get_mut(root) else { return };
        repo.project.iter().flat_map(|project| &project.agent).for_each(|agent| agent.resume());
        for (failure, _) in repo.failed.drain().map(|(_, failed)| failed) {
            self.told.remove(&failure.cure);
        }
        repo.asked_on = repo.view.as_ref().map(|view| view.basis.ledger.clone());
        repo.wants_review = true;
        repo.mark(Stale::Basis, now);
    }

    fn report_if_owed(&mut self, root: &Path, view: &View) {
        let Some(repo) =
            self.repos.get_mut(root).filter(|repo| repo.jobs.is_empty() && repo.stale.is_none())
        else {
            return;
        };
        // A failure has had its own message.
        if std::mem::take(&mut repo.owes_report) && repo.failed.is_empty() {
            self.outbox.show(MessageType::INFO, &words::tally(&view.report(&repo.tally())));
        }
    }

    /// Returns when to look again.
    pub fn review_if_due(&mut self, root: &Path) -> Option<Duration> {
        let now = self.now();
        let repo = self.repos.get_mut(root)?;
        if repo.failed.extract_if(|_, (_, retry)| retry.is_some_and(|at| at <= now)).count() > 0 {
            repo.mark(Stale::View, now);
            return Some(now);
        }
        let retry = repo.failed.values().filter_map(|(_, retry)| *retry).min();
        // The view is about to be replaced, and its arrival looks again.
        if repo.stale.is_some() || repo.is_refreshing || repo.hold.is_some() || self.is_paused {
            return retry;
        }
        if self.send_due(root) {
            self.send_status();
        }
        self.repos.get(root)?.schedule.next_due().into_iter().chain(retry).min()
    }

    fn send_due(&mut self, root: &Path) -> bool {
        let now = self.now();
        let is_settled = |repo: &&mut Repo| {
            repo.hold.is_none() && repo.stale.is_none_or(|(stale, ..)| stale == Stale::View)
        };
        let Some(repo) = self.repos.get_mut(root).filter(is_settled).filter(|_| !self.is_paused)
        else {
            return false;
        };
        let due = repo.schedule.take_due(now);
        let Some(view) = repo.view.clone().filter(|_| !due.is_empty()) else { return false };
        self.start_jobs(root, &view, due, false);
        true
    }

    fn start_jobs(&mut self, root: &Path, view: &Arc<View>, ids: Vec<UnitId>, is_asked_for: bool) {
        let (ids, over) = view.within_limit(ids);
        let mode = Mode { meter: view.meter(!is_asked_for), is_fresh: false };
        for units in view.batches(&ids) {
            self.revision += 1;
            let (number, queue, root_key) = (self.revision, self.queue.clone(), root.to_path_buf());
            let (view, mode, batch) = (view.clone(), mode.clone(), units.clone());
            let task = tokio::spawn(async move {
                let failed = view.review_batch(batch, &mode).await;
                queue.push(move |server| server.job_ended(root_key, number, failed));
            });
            let job = Job { units, is_asked_for, _task: AbortOnDropHandle::new(task) };
            self.repos
                .get_mut(root)
                .into_iter()
                .zip([job])
                .for_each(|(repo, job)| drop(repo.jobs.insert(number, job)));
        }
        if !over.is_empty() {
            self.note_failures(root, over.into_iter().collect());
        }
    }

    fn job_ended(&mut self, root: PathBuf, number: u64, failed: Vec<(UnitId, Failure)>) {
        let now = self.now();
        let Some(repo) = self.repos.get_mut(&root) else { return };
        let Some(job) = repo.jobs.remove(&number) else { return };
        repo.schedule.finished(&job.units);
        repo.mark(Stale::View, now);
        if !failed.is_empty() {
            return self.note_failures(&root, failed);
        }
        // The provider is back: what failed for want of it need not wait.
        repo.failures_in_a_row = 0;
        for (_, (failure, _)) in
            repo.failed.extract_if(|_, (failure, _)| failure.kind == FailureKind::Unavailable)
        {
            self.told.remove(&failure.cure);
        }
        start_indexing(repo);
    }

    fn note_failures(&mut self, root: &Path, failed: Vec<(UnitId, Failure)>) {
        let now = self.now();
        let Some(repo) = self.repos.get_mut(root) else { return };
        let backoff = LONGEST_RETRY.min(FIRST_RETRY * (1 << repo.failures_in_a_row.min(8)));
        repo.failures_in_a_row += 1;
        for (id, failure) in failed {
            let wait = match failure.kind {
                FailureKind::Unavailable => Some(backoff),
                FailureKind::Budget { resumes } => {
                    resumes.map(|at| jiff::Timestamp::now().duration_until(at).unsigned_abs())
                }
                _ => None,
            };
            // The cure names the kind of cause; the cause itself may hold a request's id.
            if self.told.insert(failure.cure.clone()) {
                self.outbox.show(MessageType::WARNING, &format!("Not reviewed. {failure}."));
            }
            repo.schedule.finished(std::slice::from_ref(&id));
            repo.failed.insert(id, (failure, wait.map(|wait| now + wait)));
        }
        repo.mark(Stale::View, now);
    }
}

/// Only once a review has worked, so that a repository that is merely opened costs nothing.
fn start_indexing(repo: &mut Repo) {
    let Some(view) = repo.view.as_ref().filter(|_| repo.indexing.is_none()) else { return };
    let (index, snapshot) = (view.project().index.clone(), view.snapshot.clone());
    let stop = CancellationToken::new();
    repo.indexing = Some(stop.clone().drop_guard());
    std::thread::spawn(move || {
        super::footprint::stand_back();
        // Rests as long as it has worked, to leave the machine to the compiler.
        let mut since = std::time::Instant::now();
        let mut rest = |_: &str, _, _| {
            std::thread::sleep(since.elapsed().min(Duration::from_millis(200)));
            since = std::time::Instant::now();
            !stop.is_cancelled()
        };
        if let Err(error) = super::footprint::giving_way(|| index.update(&snapshot, &mut rest)) {
            tracing::warn!("cannot build the conventions index: {error:#}");
        }
        super::footprint::give_memory_back();
    });
}
