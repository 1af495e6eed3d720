//! What each program needs in order to sign in as it does in a terminal, and nothing more.
//!
//! The user's settings for a program are switched off, since they can add hooks and tools. The
//! part that says where requests go, and as whom, is handed on from here.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use tokio::process::Command;

use crate::config::{Provider, home_dir, variable};

/// A name that ends in `_` stands for all that begin so.
const CLAUDE: &str = "ANTHROPIC_ CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_CLIENT_ \
    CLAUDE_CODE_API_KEY_HELPER_TTL_MS CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS API_TIMEOUT_MS \
    DISABLE_PROMPT_CACHING HTTP_PROXY HTTPS_PROXY NODE_EXTRA_CA_CERTS";
const GOOGLE_CLOUD: &str = "CLOUD_ML_REGION VERTEX_REGION_ GOOGLE_APPLICATION_CREDENTIALS \
    GOOGLE_CLOUD_ GCLOUD_PROJECT CLOUDSDK_";
/// A cloud's credentials go only to a Claude Code that `CLAUDE_CODE_USE_<NAME>` sends there.
const CLAUDE_CLOUDS: [(&str, &str); 7] = [
    ("BEDROCK", "AWS_"),
    ("MANTLE", "AWS_"),
    ("ANTHROPIC_AWS", "AWS_"),
    ("VERTEX", GOOGLE_CLOUD),
    ("ANTHROPIC_GOOGLE_CLOUD", GOOGLE_CLOUD),
    ("FOUNDRY", "AZURE_"),
    ("GATEWAY", ""),
];
/// Claude Code's settings that fetch credentials.
const CLAUDE_HELPERS: [&str; 4] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
const GEMINI: [&str; 6] = [
    "GEMINI_CLI_HOME",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_VERTEX_BASE_URL",
];

/// Adds to the end of the program's command line, and to its environment. It runs in `folder`.
pub fn hand_on(provider: Provider, command: &mut Command, folder: &Path) -> Result<()> {
    match provider {
        Provider::Codex => codex(command),
        Provider::GeminiCli => {
            pass_variables(command, GEMINI);
            Ok(())
        }
        _ => claude(command, folder),
    }
}

fn pass_variables<'a>(command: &mut Command, names: impl IntoIterator<Item = &'a str>) {
    for name in names {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
}

fn is_listed(name: &str, list: &str) -> bool {
    let matches = |entry: &str| name == entry || entry.ends_with('_') && name.starts_with(entry);
    list.split_whitespace().any(matches)
}

/// A program's settings file and its text, unless it has none. `moved_by` names another folder.
fn settings_file(moved_by: &str, usual_folder: &str, name: &str) -> Option<(PathBuf, String)> {
    let usual = || Some(home_dir().ok()?.join(usual_folder));
    let file = variable(moved_by).map(PathBuf::from).or_else(usual)?.join(name);
    let text = std::fs::read_to_string(&file).ok()?;
    let text = text.trim_start_matches('\u{feff}').trim();
    (!text.is_empty()).then(|| (file, text.to_owned()))
}

fn codex(command: &mut Command) -> Result<()> {
    pass_variables(command, ["CODEX_HOME"]);
    let Some((file, text)) = settings_file("CODEX_HOME", ".codex", "config.toml") else {
        return Ok(());
    };
    // Going on without it could send the code past the gateway that it names. The parser's own
    // error is left out, since it quotes the line.
    let settings = text.parse::<toml::Table>().ok();
    let settings = settings.with_context(|| format!("{} is not valid TOML", file.display()))?;
    for key in ["model_provider", "model", "openai_base_url", "chatgpt_base_url"] {
        if let Some(value) = settings.get(key) {
            command.arg("-c").arg(format!("{key}={value}"));
        }
    }
    let name = settings.get("model_provider").and_then(toml::Value::as_str).unwrap_or("");
    let gateway = settings.get("model_providers").and_then(|all| all.get(name)?.as_table());
    let Some(mut gateway) = gateway.cloned() else { return Ok(()) };

    let mut take_table = |key: &str| match gateway.remove(key) {
        Some(toml::Value::Table(table)) => table,
        _ => toml::Table::new(),
    };
    let (mut from_variables, written) =
        (take_table("env_http_headers"), take_table("http_headers"));
    pass_variables(command, from_variables.values().filter_map(toml::Value::as_str));
    pass_variables(command, gateway.get("env_key").and_then(toml::Value::as_str));
    // Other users can read a command line, so secrets go by variable.
    for (number, (header, value)) in written.into_iter().enumerate() {
        let name = format!("GATEWAY_HEADER_{number}");
        command.env(&name, value.as_str().unwrap_or(""));
        from_variables.insert(header, name.into());
    }
    gateway.insert("env_http_headers".into(), from_variables.into());
    if let Some(toml::Value::String(token)) = gateway.remove("experimental_bearer_token") {
        command.env("GATEWAY_TOKEN", token);
        gateway.entry("env_key").or_insert("GATEWAY_TOKEN".into());
    }
    command.arg("-c").arg(format!("model_providers.{name}={}", toml::Value::Table(gateway)));
    Ok(())
}

fn claude(command: &mut Command, folder: &Path) -> Result<()> {
    let settings: Value = match settings_file("CLAUDE_CONFIG_DIR", ".claude", "settings.json") {
        Some((file, text)) => serde_json::from_str(&text)
            .with_context(|| format!("{} is not valid JSON", file.display()))?,
        None => Value::Null,
    };
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
            variables.insert(name, value);
        }
    }
    // As in Claude Code, the settings' variables win over the shell's.
    for (name, value) in settings["env"].as_object().into_iter().flatten() {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        variables.insert(name.clone(), text);
    }
    let is_set = |name: &str| {
        variables.get(name).is_some_and(|value| !matches!(value.as_str(), "" | "0" | "false"))
    };
    let mut list = CLAUDE.to_owned();
    for (cloud, credentials) in CLAUDE_CLOUDS {
        let switch = format!("CLAUDE_CODE_USE_{cloud}");
        if is_set(&switch) {
            list += &format!(" {switch} CLAUDE_CODE_SKIP_{cloud}_AUTH {credentials}");
        }
    }
    // A key that merely lies in the shell would be billed in place of the plan.
    let wants_key = is_set("ANTHROPIC_BASE_URL") || !settings["env"]["ANTHROPIC_API_KEY"].is_null();
    for (name, value) in &variables {
        let is_stray_key = name == "ANTHROPIC_API_KEY" && !wants_key;
        if !is_stray_key && is_listed(name, &list) {
            command.env(name, value);
        }
    }

    let mut helpers = Map::new();
    for name in CLAUDE_HELPERS {
        if let Some(helper) = settings.get(name) {
            helpers.insert(name.into(), helper.clone());
        }
    }
    if !helpers.is_empty() {
        // A temporary file is readable by its owner alone, unlike a command line.
        let mut file = tempfile::Builder::new().suffix(".json").tempfile_in(folder)?;
        file.write_all(&serde_json::to_vec(&helpers)?)?;
        command.arg("--settings").arg(file.keep()?.1);
    }
    Ok(())
}
