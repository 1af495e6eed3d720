//! One small request with no code in it, to see whether a provider works.

use std::sync::Arc;

use anyhow::Result;

use super::{Agent, Task, prompt};
use crate::config::Settings;
use crate::finding::{Failure, FailureKind, Usage};
use crate::git::Repository;
use crate::model::{Client, Conversation, Host, Meter, Role, model_name};
use crate::store::Store;
use crate::text::secrets::Masks;
use crate::tools::Toolbox;
use crate::workspace::{Scope, Snapshot, Tree};

const REQUEST: &str = "This is a connection test. There is nothing to review: submit no findings.";

impl Agent {
    pub async fn try_provider(
        settings: &Settings,
        store: &Store,
        masks: &Masks,
        host: &Host,
    ) -> Result<Usage> {
        let settings = Arc::new(Settings {
            retry_attempts: 1,
            max_output_tokens: Some(256),
            ..settings.clone()
        });
        let client =
            Arc::new(Client::new(settings.clone(), store.clone(), masks.clone(), host.clone()));
        let (model, meter) = (model_name(&settings, Role::Review), Meter::new("", "", false));
        let system = vec!["Answer in a word.".to_string()];
        if !settings.provider.is_program() {
            let mut conversation = Conversation::new(&model, system, Vec::new());
            conversation.user(REQUEST);
            return match client.turn(&mut conversation, &meter).await {
                // A model that talks or thinks past so small a limit has answered all the same.
                Err(Failure { kind: FailureKind::BadReply, .. })
                    if meter.usage().output_tokens > 0 =>
                {
                    Ok(meter.usage())
                }
                answer => Ok(answer.map(|_| meter.usage())?),
            };
        }
        // A program must also reach our tools, which are given an empty repository.
        let folder = tempfile::tempdir()?;
        Repository::run_in(folder.path(), &["init", "--quiet"])?;
        let repository = Repository::discover(folder.path())?
            .ok_or(anyhow::anyhow!("git made no repository"))?;
        let tools = Toolbox::new(
            Snapshot::new(Arc::new(repository), Tree::Disk, Scope::default()),
            masks.clone(),
            &[],
        );
        let prompt = format!("{REQUEST} Call submit_review.");
        let task = Task {
            model,
            system,
            prompt,
            submit: prompt::submit_review(&[]),
            steps: 0,
            related: Vec::new(),
        };
        let check = |values: &[_]| super::reply::review(values).map(drop);
        super::Reviewer::answer(&super::program::Program(client), &task, &tools, &meter, &check)
            .await?;
        Ok(meter.usage())
    }
}
