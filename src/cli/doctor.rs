//! `doctor`: looks at each part, and gives the cure for each fault.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::args::Editor;
use super::{BAD_INPUT, Context, PASSED, init};
use crate::agent::{Guidance, is_guidance};
use crate::config::{self, Loaded, Prove, Provider};
use crate::hook::CodingAgent;
use crate::model::has_prices;
use crate::report::{one_line, words};
use crate::review::run::proof;
use crate::review::{Baseline, Engine, Project, Subject};
use crate::sandbox::Sandbox;

/// How many different lists of left-out sections are printed.
const MAX_CHOICES: usize = 8;

struct Findings<'a> {
    context: &'a Context,
    has_fault: bool,
}

impl Findings<'_> {
    fn line(&self, mark: &str, part: &str, text: &str) {
        self.context.terminal.print(&format!("{mark} {part:11} {}", one_line(text)));
    }

    fn fine(&self, part: &str, text: &str) {
        self.line("\x1b[32mok   \x1b[0m", part, text);
    }

    fn note(&self, part: &str, text: &str) {
        self.line("\x1b[33mnote \x1b[0m", part, text);
    }

    fn fault(&mut self, part: &str, text: &str) {
        self.has_fault = true;
        self.line("\x1b[31mfault\x1b[0m", part, text);
    }
}

pub async fn doctor(context: &Context) -> Result<u8> {
    let mut found = Findings { context, has_fault: false };
    let engine = Engine::new(context.overrides.clone(), Default::default());
    let loaded = repository(&mut found, &engine);
    settings(&mut found, &engine, &loaded);

    match (&engine.store_error, engine.store.dir()) {
        (None, Some(dir)) => found.fine("store", &dir.display().to_string()),
        (error, _) => found.fault("store", error.as_deref().unwrap_or("it did not open")),
    }
    engine.store.take_warnings().iter().for_each(|warning| found.note("store", warning));

    match loaded.settings.provider {
        Provider::None => found
            .note("provider", "None is set, so only the checks run. `sidelong init` sets one up"),
        Provider::Editor => found.note("provider", "`editor` answers only inside VS Code"),
        provider => match init::try_provider(&engine, &loaded.settings).await {
            Ok(usage) => {
                found.fine("provider", &format!("{provider} answered a test request: {usage}"))
            }
            Err(error) => found.fault("provider", &format!("{error:#}")),
        },
    }

    if !has_prices(&loaded.settings) {
        found.note("budget", words::PRICE_UNKNOWN);
    }

    if let Ok(project) = engine.project(&context.dir) {
        proofs(&found, &project).await;
    }
    if let Some(problem) = super::setup::path_problem() {
        found.note("editors", problem);
    }
    for editor in Editor::ALL.into_iter().filter(|editor| editor.program().is_some()) {
        let name = editor.name();
        match editor.is_set_up().await {
            true => found.fine("editors", &format!("{name} is set up")),
            false => found.note("editors", &format!("{name} is installed. Unless you added sidelong yourself, run `sidelong setup {name}`")),
        }
    }
    for agent in CodingAgent::ALL {
        let name = agent.name();
        if agent.is_set_up() {
            found.fine("agents", &format!("{name} is set up"));
        } else if agent.is_installed() {
            found.note("agents", &format!("{name} is installed. `sidelong setup {name}` has its work reviewed when it stops"));
        }
    }
    Ok(if found.has_fault { BAD_INPUT } else { PASSED })
}

/// For an editor that tries a choice before it saves it.
pub async fn provider_only(context: &Context) -> Result<()> {
    let loaded = config::load(&context.overrides, Default::default());
    anyhow::ensure!(loaded.errors.is_empty(), "{}", loaded.errors.join("\n"));
    anyhow::ensure!(loaded.settings.provider != Provider::None, "no provider is set");
    let usage = init::try_provider(&context.engine(), &loaded.settings).await?;
    context.terminal.print_lines(&format!("The test request worked: {usage}."));
    Ok(())
}

async fn proofs(found: &Findings<'_>, project: &Project) {
    if project.settings.prove == Prove::Off {
        return;
    }
    let Some(toml) = super::runners::proposal(project) else {
        return match proof::readiness(project).await {
            Ok(sandbox) => found.fine("proofs", &format!("Tests run in {}", sandbox.description())),
            Err(_)
                if project.loaded.trust.asks.is_empty()
                    && project.settings.test_runners.is_empty() =>
            {
                found.note("proofs", "No test runner is set, and none is known for this repository")
            }
            Err(error) => found.note("proofs", &format!("{error:#}")),
        };
    };
    if let Err(error) = Sandbox::find().await {
        found.note("proofs", &format!("{error:#}"));
    }
    let file = config::REPOSITORY_FILE;
    found.note(
        "proofs",
        &format!("To prove findings with tests, add this to {file} and run `sidelong trust`:"),
    );
    found.context.terminal.print(&format!("\n{toml}\n "));
}

/// Returns the settings in force here.
fn repository(found: &mut Findings, engine: &Engine) -> Loaded {
    let project = match engine.project(&found.context.dir) {
        Ok(project) => project,
        Err(error) => {
            found.fault("repository", &format!("{error:#}"));
            return config::load(&engine.overrides, Default::default());
        }
    };
    found.fine("repository", &project.repository.root().display().to_string());
    match Baseline::new(&project, Subject::default()) {
        Err(error) => found.fault("base", &format!("{error:#}")),
        Ok(baseline) => {
            let base = &baseline.comparison.base;
            found.fine("base", &words::base(base));
            base.nearer.iter().for_each(|name| {
                found.note(
                    "base",
                    &format!("{name} is nearer. For a stack, run `sidelong base {name}`"),
                )
            });
            baseline.warnings.iter().for_each(|warning| found.note("rules", warning));
            match &baseline.guidance {
                Ok(guidance) => {
                    rules_left_out(found, &baseline, guidance);
                    found.fine("lenses", &guidance.lens_names().join(", "));
                }
                Err(error) => found.fault("lenses", error),
            }
        }
    }
    project.loaded.clone()
}

/// For the changed files, or for all where nothing has changed.
fn rules_left_out(found: &Findings, baseline: &Baseline, guidance: &Guidance) {
    let mut paths: Vec<_> = baseline.comparison.changed_paths().collect();
    if paths.is_empty() {
        paths.extend(baseline.comparison.snapshot.files().into_iter().flatten());
    }
    let mut choices = BTreeMap::<_, Vec<_>>::new();
    for path in paths.iter().filter(|path| !is_guidance(path)) {
        for left_out in guidance.left_out(path) {
            choices.entry(left_out).or_default().push(path);
        }
    }
    let mut choices: Vec<_> = choices.into_iter().collect();
    choices.sort_by_key(|(_, paths)| Reverse(paths.len()));
    let rare = choices.split_off(choices.len().min(MAX_CHOICES));
    for (left_out, paths) in choices {
        let others = match paths.len() - 1 {
            0 => String::new(),
            count => format!(" and {}", words::count(count, "more file")),
        };
        let sentence = baseline.project.masks().mask(&left_out.to_string());
        found.note("rules", &format!("{sentence}. That is for {}{others}", paths[0]));
    }
    if !rare.is_empty() {
        let count = words::count(rare.len(), "rarer choice");
        found.note("rules", &format!("And {count}. `sidelong explain` gives a finding's own"));
    }
}

fn settings(found: &mut Findings, engine: &Engine, loaded: &Loaded) {
    let values = serde_json::to_value(&loaded.settings).unwrap_or_default();
    for (key, source) in &loaded.sources {
        // A command may have a secret written into it.
        let value = if key == "api_key_command" {
            "…".into()
        } else {
            engine.masks.mask(&config::shown(key, &values[key]))
        };
        found.fine("settings", &format!("{key} = {value}, from {source}"));
    }
    if loaded.sources.is_empty() && loaded.errors.is_empty() {
        let file = engine.overrides.user_file().unwrap_or_default();
        found.fine("settings", &format!("All at their defaults. Yours go in {}", file.display()));
    }
    loaded.warnings.iter().for_each(|warning| found.note("settings", warning));
    loaded.errors.iter().for_each(|error| found.fault("settings", error));
}
