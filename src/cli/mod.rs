//! The terminal door.

mod args;
mod bitbucket_step;
mod conventions;
mod demo;
mod doctor;
mod dry_run;
mod eval;
mod findings;
mod help;
mod hook;
mod init;
mod prove;
mod pull_request;
mod review;
mod rules;
mod runners;
mod setup;
mod status;
mod terminal;
mod workflow;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::FromArgMatches;

use crate::config::{self, Overrides};
use crate::finding::Failure;
use crate::model::Host;
use crate::review::{Changeset, Engine, Project, Subject};
use args::{Cli, Command};
use terminal::Terminal;

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const INCOMPLETE: u8 = 3;
const INTERRUPTED: u8 = 130;

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let matches = match Cli::matches_of(words.clone()) {
        Ok(matches) => matches,
        Err(error) => {
            let Some(agent) = hook::agent_in(&words).filter(|_| error.use_stderr()) else {
                error.exit()
            };
            return hook::refuse(&Terminal::new(false), agent, &error.to_string()).into();
        }
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let filter = config::variable("SIDELONG_LOG").unwrap_or("sidelong=warn".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE)
        .init();

    let terminal = Terminal::new(cli.quiet);
    let run = || {
        if let Some(dir) = &cli.dir {
            std::env::set_current_dir(dir)
                .with_context(|| format!("cannot enter {}", dir.display()))?;
        }
        let context = Context {
            terminal: terminal.clone(),
            overrides: cli.overrides(&matches),
            dir: std::env::current_dir()?,
        };
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        // A task of its own, so that a signal is seen while it blocks.
        let handle = runtime.handle().clone();
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let mut work = runtime.spawn_blocking(move || {
            handle.block_on(async {
                tokio::select! {
                    status = dispatch(cli.command, context) => status,
                    _ = stopped => Ok(INTERRUPTED),
                }
            })
        });
        let status = runtime.block_on(async {
            tokio::select! {
                status = &mut work => return status?,
                () = interruption() => drop(stop),
            }
            tokio::time::timeout(Duration::from_millis(500), work)
                .await
                .map_or(Ok(INTERRUPTED), |status| status?)
        });
        // Dropping the tasks ends child processes and frees leases. A thread that waits for input never ends.
        runtime.shutdown_timeout(Duration::from_millis(100));
        status
    };
    ExitCode::from(run().unwrap_or_else(|error: anyhow::Error| {
        if let Some(agent) = hook::agent_in(&words) {
            return hook::refuse(&terminal, agent, &format!("{error:#}"));
        }
        terminal.error(&format!("{error:#}"));
        if error.is::<Failure>() { INCOMPLETE } else { BAD_INPUT }
    }))
}

async fn interruption() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let (Ok(mut terminate), Ok(mut hangup)) =
            (signal(SignalKind::terminate()), signal(SignalKind::hangup()))
        {
            return tokio::select! {
                _ = terminate.recv() => {}
                _ = hangup.recv() => {}
                _ = tokio::signal::ctrl_c() => {}
            };
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

async fn dispatch(command: Command, context: Context) -> Result<u8> {
    let (context, terminal) = (&context, &context.terminal);
    match command {
        Command::Review(args) => return review::review(context, &args).await,
        Command::Export(args) => review::export(context, &args).await?,
        Command::Fix(args) => return findings::fix(context, &args),
        Command::Prove(args) => return prove::prove(context, &args).await,
        Command::Dismiss { ids, reason, team } => {
            findings::dismiss(context, &ids, reason.as_deref(), team)?
        }
        Command::Restore { id } => findings::restore(context, id.as_deref())?,
        Command::Explain { id } => findings::explain(context, &id)?,
        Command::Reply { id, text, yes } => {
            findings::reply(context, &id, &text.join(" "), yes).await?
        }
        Command::Resolve { id } => pull_request::resolve(context, &id).await?,
        Command::Pause => status::set_paused(context, true)?,
        Command::Resume => status::set_paused(context, false)?,
        Command::Replay { id } => findings::replay(context, &id).await?,
        Command::Rules { accept } => rules::rules(context, accept.as_deref())?,
        Command::Base { name, reset } => status::base(context, name.as_deref(), reset)?,
        Command::Ask { question } => conventions::ask(context, &question.join(" ")).await?,
        Command::Index { download } => conventions::index(context, download).await?,
        Command::Pr(args) => return pull_request::pr(context, &args).await,
        Command::Pull => pull_request::pull(context).await?,
        Command::Serve(args) => pull_request::serve(context, &args).await?,
        Command::Workflow { host, check } => return workflow::workflow(context, host, check),
        Command::Eval(args) => return eval::eval(context, &args).await,
        Command::Status => status::status(context)?,
        Command::Init { yes, no_test } => init::init(context, yes, !no_test).await?,
        Command::Setup(args) => setup::setup(context, &args).await?,
        Command::Doctor { provider_only: true } => doctor::provider_only(context).await?,
        Command::Doctor { provider_only: false } => return doctor::doctor(context).await,
        Command::Trust { yes, revoke } => status::trust(context, yes, revoke)?,
        Command::Demo { place } => return demo::demo(context, place).await,
        Command::Lsp { .. } => {
            let was_shut_down = crate::lsp::serve(context.overrides.clone()).await?;
            return Ok(if was_shut_down { PASSED } else { FAILED });
        }
        Command::Hook { agent, fail_on } => hook::hook(context, agent, fail_on).await,
        Command::Mcp { relay: true } => crate::tools::mcp::relay().await?,
        Command::Mcp { relay: false } => {
            crate::mcp::serve(context.engine(), context.dir.clone()).await?
        }
        Command::Settings { schema: true } => {
            terminal.print(&crate::report::json_text(&config::schema()))
        }
        Command::Settings { schema: false } => terminal.print(&config::markdown_reference()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Cli as clap::CommandFactory>::command(),
                "sidelong",
                &mut script,
            );
            terminal.print(&String::from_utf8_lossy(&script));
        }
    }
    Ok(PASSED)
}

/// What every command starts from.
#[derive(Clone)]
struct Context {
    terminal: Terminal,
    overrides: Overrides,
    dir: PathBuf,
}

impl Context {
    fn engine(&self) -> Engine {
        let terminal = self.terminal.clone();
        let notify = Arc::new(move |notice: String| terminal.warn(&notice));
        let engine = Engine::new(self.overrides.clone(), Host { notify, relay: None });
        let warnings = engine.store.take_warnings();
        engine.store_error.iter().chain(&warnings).for_each(|warning| self.terminal.warn(warning));
        engine
    }

    fn project(&self) -> Result<Arc<Project>> {
        self.checked(self.engine().project(&self.dir)?)
    }

    fn checked(&self, project: Arc<Project>) -> Result<Arc<Project>> {
        project.loaded.warnings.iter().for_each(|warning| self.terminal.warn(warning));
        project.check_settings().map(|()| project)
    }

    fn changeset_of(&self, project: &Arc<Project>, subject: Subject) -> Result<Changeset> {
        let changeset = Changeset::of_files(project, subject)?;
        for warning in changeset.baseline.warnings.iter().chain(&project.store().take_warnings()) {
            self.terminal.warn(warning);
        }
        Ok(changeset)
    }

    /// Of the working tree.
    fn changeset(&self) -> Result<Changeset> {
        self.changeset_of(&self.project()?, Subject::default())
    }
}
