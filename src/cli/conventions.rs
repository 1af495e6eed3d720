//! `ask` and `index`.

use anyhow::{Context as _, Result, ensure};

use super::Context;
use crate::index::{MODEL_MEGABYTES, download_model};
use crate::report::{self, words};
use crate::review::Project;

pub async fn ask(context: &Context, question: &str) -> Result<()> {
    let project = context.project()?;
    update(context, &project, false)?;
    let bar = context.terminal.progress("Looking");
    let answer = project.ask(question).await?;
    drop(bar);
    context.terminal.print_lines(&report::answer(&answer, project.masks()));
    Ok(())
}

/// Returns how many files were read again.
fn update(context: &Context, project: &Project, with_vectors: bool) -> Result<usize> {
    let bar = context.terminal.progress("Indexing");
    let mut last_note = std::time::Instant::now();
    let mut progress = |what: &str, done: usize, all: usize| {
        bar.set_message(format!("Indexing {what}"));
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        if bar.is_hidden() && (done == 0 && with_vectors || last_note.elapsed().as_secs() >= 5) {
            context.terminal.note(&format!("Indexing {what} {done}/{all}"));
            last_note = std::time::Instant::now();
        }
        with_vectors || what == "files"
    };
    Ok(project.index.update(&project.snapshot(), &mut progress)?.unwrap_or(0))
}

pub async fn index(context: &Context, must_download: bool) -> Result<()> {
    let (terminal, project) = (&context.terminal, context.project()?);
    ensure!(
        !must_download || cfg!(feature = "embeddings"),
        "this build has no `embeddings` feature"
    );
    let can_offer = cfg!(feature = "embeddings")
        && terminal.can_ask()
        && project.index.lacks_embeddings().is_some();
    let question = format!(
        "Download all-MiniLM-L6-v2 ({MODEL_MEGABYTES} MB) from Hugging Face, to search by meaning too?"
    );
    if must_download
        || can_offer && project.store().first_time("embeddings") && terminal.confirm(&question)?
    {
        let bar = terminal.progress("Downloading, in MB:");
        bar.set_length(MODEL_MEGABYTES as u64);
        let downloaded =
            download_model(project.store(), |bytes| bar.set_position(bytes as u64 / 1_000_000))
                .await;
        if let Err(error) = downloaded.context("The embedding model was not downloaded") {
            terminal.warn(&format!("{error:#}"));
        }
    }
    let redone = update(context, &project, true)?;
    let counts = project.index.counts()?;
    let method = project.index.method();
    let [redone, files, passages] =
        [(redone, "file"), (counts.files as usize, "file"), (counts.chunks as usize, "passage")]
            .map(|(n, noun)| words::count(n, noun));
    terminal.print(&format!(
        "Indexed {redone}. The index has {passages} of {files}.\nSearch is by {method}."
    ));
    Ok(())
}
