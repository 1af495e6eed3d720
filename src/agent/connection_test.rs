//! What a review does, with no code in it, to see whether a provider works.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Agent, Task, prompt, reply};
use crate::config::Settings;
use crate::finding::{Failure, FailureKind, Usage};
use crate::git::Repository;
use crate::model::{CallResult, Client, Conversation, Host, Meter, Role, Turn, model_name};
use crate::store::Store;
use crate::text::secrets::Masks;
use crate::tools::Toolbox;
use crate::workspace::{Scope, Snapshot, Tree};

const SYSTEM: &str = "This is a connection test. There is nothing to review.";
const SUBMIT: &str = "Call submit_review with no findings.";

impl Agent {
    /// What there is to say besides success or failure goes to `host.notify`.
    pub async fn try_provider(
        settings: &Settings,
        store: &Store,
        masks: &Masks,
        host: &Host,
    ) -> Result<Usage> {
        let settings = Arc::new(Settings { retry_attempts: 1, ..settings.clone() });
        let client =
            Arc::new(Client::new(settings.clone(), store.clone(), masks.clone(), host.clone()));
        let meter = Meter::new("", "", false);

        // The tools are a review's own, and are given an empty repository.
        let folder = tempfile::tempdir()?;
        Repository::run_in(folder.path(), &["init", "--quiet"])?;
        let repository = Repository::discover(folder.path())?.context("git made no repository")?;
        let tools = Toolbox::new(
            Snapshot::new(Arc::new(repository), Tree::Disk, Scope::default()),
            masks.clone(),
            Some(Arc::default()),
            &[],
        );
        let task = Task {
            model: model_name(&settings, Role::Review),
            system: vec![SYSTEM.into()],
            prompt: SUBMIT.into(),
            submit: prompt::submit_review(&[]),
            steps: 0,
            related: Vec::new(),
        };
        if settings.provider.is_program() {
            let check = |values: &[_]| reply::review(values).map(drop);
            let program = super::program::Program(client);
            super::Reviewer::answer(&program, &task, &tools, &meter, &check).await?;
            return Ok(meter.usage());
        }

        client.forget_quirks();
        let lacks_tools =
            async || Ok::<_, Failure>(client.limits(&task.model).await?.tool_calls == Some(false));
        if !lacks_tools().await? {
            match go_round(&client, &task, &tools, &meter, host).await {
                Err(failure) if failure.kind == FailureKind::TooLarge || lacks_tools().await? => {}
                outcome => return Ok(outcome.map(|()| meter.usage())?),
            }
        }
        let mut conversation = Conversation::new(&task.model, task.system, Vec::new())
            .with_schema(task.submit.name, task.submit.schema);
        conversation.user("Answer in JSON, with no findings.");
        client.turn(&mut conversation, &meter).await?;
        (host.notify)("Reviews will go without tools".into());
        Ok(meter.usage())
    }
}

/// A streamed tool call, its result with the reminder that ends a long review, and the closing turn.
async fn go_round(
    client: &Client,
    task: &Task,
    tools: &Toolbox,
    meter: &Meter,
    host: &Host,
) -> Result<(), Failure> {
    let mut specs = tools.specs();
    specs.push(task.submit.clone());
    let mut conversation = Conversation::new(&task.model, task.system.clone(), specs);
    conversation.user("Call glob once, with the pattern *.txt.");
    let turn = client.turn(&mut conversation, meter).await?;
    if turn.calls.is_empty() {
        (host.notify)("The model called no tool when asked to, so it may review poorly".into());
        return Ok(());
    }
    if turn.calls.iter().any(|call| call.arguments.is_err()) {
        (host.notify)("The model's tool call was not JSON, so reviews may fail".into());
    }
    let results = turn.calls.into_iter().map(|call| CallResult {
        id: call.id,
        name: call.name,
        text: "No file matches.".into(),
        is_error: false,
    });
    conversation.results(results.collect(), Some(SUBMIT));
    if !has_review(client.turn(&mut conversation, meter).await?, &task.submit.name) {
        (host.notify)(
            "The model gave no readable review when asked to, so reviews may fail".into(),
        );
    }
    Ok(())
}

fn has_review(turn: Turn, submit: &str) -> bool {
    let mut values = reply::written(&turn.text, &[submit]).answers();
    values.extend(turn.calls.into_iter().filter_map(|call| call.arguments.ok()));
    reply::review(&values).is_ok()
}
