//! The user's own signed-in agent program as the reviewer.
//!
//! It runs in an empty folder with its own tools off, and reads the repository only through ours.

mod acp;
mod bridge;
mod launch;
mod output;
mod sign_in;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

pub use launch::{REVIEWER_VARIABLE, program_name, shown_name};

use super::plain::one_line;
use super::reply;
use super::task::{Check, Reviewer, Task};
use crate::config::{Provider, Settings};
use crate::finding::{Failure, FailureKind};
use crate::model::{Client, Meter, Tokens, estimate_tokens};
use crate::process;
use crate::tools::Toolbox;
use crate::tools::mcp::Loopback;
use acp::AcpTurn;
use bridge::Bridge;

/// Set aside for a run's output and for the program's own instructions. The run reports the rest.
const RESERVED_OUTPUT: u32 = 24_000;
/// A run may take this many times `request_timeout_s`.
const PATIENCE: u64 = 10;

/// Google has closed its sign-in to free, AI Pro and Ultra accounts.
pub const GEMINI_CLI_PLANS: &str = "it needs Vertex AI or a Code Assist Standard or Enterprise \
    licence, so on a personal account set GEMINI_API_KEY and choose the provider `gemini`";

pub const ACP_CONFINEMENT: &str = "An ACP agent is confined less well than claude-code, codex or \
    gemini-cli: it keeps its own tools, and sidelong can refuse only what it asks about";

pub struct Program(pub Arc<Client>);

#[async_trait]
impl Reviewer for Program {
    async fn answer(
        &self,
        task: &Task,
        tools: &Toolbox,
        meter: &Meter,
        check: Check<'_>,
    ) -> Result<Vec<Value>, Failure> {
        let (client, settings) = (&self.0, &self.0.settings);
        let name = shown_name(settings);
        let text = client.masks.mask(&format!("{}\n\n{}", task.system.join("\n\n"), task.prompt));
        let cannot_start = |error: anyhow::Error| {
            let cure = format!("Install {name} and sign in, or set `agent_command`");
            client.stop_on(Failure::new(
                FailureKind::Refused,
                format!("Cannot run {name}: {error:#}"),
                cure,
            ))
        };
        let renamed =
            if settings.provider == Provider::GeminiCli { bridge::GEMINI_NAMES } else { &[] };
        let bridge = Arc::new(Bridge::new(task, &text, tools, renamed));
        let server = Loopback::start(bridge.clone()).await.map_err(cannot_start)?;
        let folder = tempfile::Builder::new().prefix("sidelong-").tempdir();
        let folder = folder.map_err(|error| cannot_start(error.into()))?;
        let (command, input) = launch::prepare(settings, task, &text, &server.url, folder.path())
            .map_err(cannot_start)?;

        // A subscription has no price per token, so no model is named here.
        let reservation =
            client.reserve(meter, "", estimate_tokens(&text), RESERVED_OUTPUT).await?;
        let limit = Duration::from_secs(settings.request_timeout_s * PATIENCE);
        let running = async {
            if settings.provider == Provider::Acp {
                let (model, tools) = (&task.model, bridge.clone());
                let turn = AcpTurn { model, folder: folder.path(), tools, url: &server.url };
                return turn.run(command).await;
            }
            Ok(output::read(settings.provider, &process::run(command, &input).await?))
        };
        let Ok(printed) = tokio::time::timeout(limit, running).await else {
            let cause = format!("{name} did not finish in {} s", limit.as_secs());
            return Err(Failure::new(
                FailureKind::Unavailable,
                cause,
                "Review again, or raise `request_timeout_s`",
            ));
        };
        let printed = printed.map_err(cannot_start)?;
        if !printed.unasked.is_empty() {
            let done = one_line(&client.masks.mask(&printed.unasked.join("; ")), 300);
            client.notify(format!("{name} used tools of its own without asking: {done}"));
        }
        if printed.tokens != Tokens::default() {
            reservation.settle(printed.tokens);
        }

        let written = reply::written(&printed.text, &[&task.submit.name]);
        let in_text = if printed.error.is_none() { written.answers() } else { Vec::new() };
        let mut problem = String::new();
        for values in [bridge.submitted(), in_text] {
            match check(&values).and_then(|()| reply::stands_alone(&values, written.has_finding)) {
                Ok(()) => return Ok(values),
                Err(found) => problem = found,
            }
        }
        let Some(error) = printed.error else {
            let cause = format!("{name} gave no readable answer: {problem}");
            return Err(Failure::new(
                FailureKind::BadReply,
                cause,
                "Review again, or try another `model`",
            ));
        };
        let (kind, cure) = sort(settings, &error);
        let error = one_line(&client.masks.mask(&error), 300);
        Err(client.stop_on(Failure::new(
            kind,
            format!("{name} failed: {}", error.trim_end_matches('.')),
            cure,
        )))
    }
}

/// What kind of failure a program's error is, and its cure.
fn sort(settings: &Settings, error: &str) -> (FailureKind, String) {
    let (provider, name, error) = (settings.provider, shown_name(settings), error.to_lowercase());
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    if says(&["prompt is too long", "context window", "maximum number of tokens"]) {
        return (FailureKind::TooLarge, "Use a `model` with a larger context".into());
    }
    if provider == Provider::GeminiCli
        && says(&["ineligibletier", "no longer supported", "gemini_api_key"])
    {
        return (FailureKind::Refused, format!("Gemini CLI cannot sign in: {GEMINI_CLI_PLANS}"));
    }
    let is_at_limit = says(&["hit your", "reached your"]) && says(&["limit"]);
    if is_at_limit || says(&["usage limit", "quota", "credit", "extra usage"]) {
        return (FailureKind::Refused, "Review again once your plan's quota has renewed".into());
    }
    if says(&["login", "log in", "sign in", "auth", "api key", "credential", "401", "403"]) {
        return (FailureKind::Refused, format!("Run `{name}` in a terminal to sign in"));
    }
    (FailureKind::Unavailable, format!("Check that `{name}` works in a terminal and is up to date"))
}
