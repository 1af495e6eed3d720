//! `workflow HOST`: writes the CI file that runs `sidelong pr`.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, Value};

use super::{Context, FAILED, PASSED, bitbucket_step, setup};
use crate::config::{ForgeKind, Provider, Settings};
use crate::text::{RepoPath, Source, encoding};
use crate::workspace::write_file;

const HEADER: &str = "# Written by `sidelong workflow`";
const FETCH: &str = include_str!("workflows/fetch.sh");
/// Empty until Cargo.toml names one.
const REPOSITORY: &str = env!("CARGO_PKG_REPOSITORY");

fn template(host: ForgeKind) -> (&'static str, &'static str) {
    match host {
        ForgeKind::Github => {
            (".github/workflows/sidelong.yml", include_str!("workflows/github.yml"))
        }
        ForgeKind::Gitea => (".gitea/workflows/sidelong.yml", include_str!("workflows/gitea.yml")),
        ForgeKind::Gitlab => (".gitlab/sidelong.yml", include_str!("workflows/gitlab.yml")),
        ForgeKind::Bitbucket => {
            ("bitbucket-pipelines.yml", include_str!("workflows/bitbucket.yml"))
        }
        ForgeKind::Azure => (".azure-pipelines/sidelong.yml", include_str!("workflows/azure.yml")),
    }
}

/// Puts the script that installs sidelong in place of each line `@INSTALL@ FOLDER`. It goes in a
/// subshell, since some hosts run all of a job's commands in one shell.
fn with_install_script(template: &str, repository: &str) -> String {
    let mut text = String::new();
    for line in template.lines() {
        let Some((indent, folder)) = line.split_once("@INSTALL@ ") else {
            text += &format!("{line}\n");
            continue;
        };
        text += &format!("{indent}(\n{indent}  set -- @VERSION@ {folder} \"{repository}\"\n");
        for command in FETCH.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            text += &format!("{indent}  {command}\n");
        }
        text += &format!("{indent})\n");
    }
    text
}

fn next_steps(host: ForgeKind, flags: &Flags) -> String {
    let mut steps = Vec::new();
    if REPOSITORY.is_empty() {
        steps.push(
            "This sidelong knows of no published release. In the forge, set the variable SIDELONG_RELEASES to \
             where you keep its packages, or SIDELONG_SOURCE to its git address to build it in each job.",
        );
    }
    steps.push(match host {
        ForgeKind::Github | ForgeKind::Azure => "Set the secret SIDELONG_API_KEY.",
        _ => "Set the secrets SIDELONG_API_KEY and SIDELONG_FORGE_TOKEN.",
    });
    if host == ForgeKind::Gitlab {
        steps.push(
            "Mask them, and clear \"Protect variable\": other branches get no protected variable.",
        );
        steps.push("Add `include: [.gitlab/sidelong.yml]` to .gitlab-ci.yml. The job runs only beside jobs of your own.");
    }
    if !flags.contains_key("provider") {
        steps.push("It runs the checks alone. Pass --provider to add a model.");
    }
    let is_compatible = flags.get("provider").is_some_and(|name| name == "openai-compatible");
    let address = flags.get("base_url").and_then(|address| address.parse().ok());
    if address.as_ref().map_or(is_compatible, crate::http::is_loopback) {
        steps.push("The job needs a server that the runner can reach. Pass --base-url for it.");
    }
    steps.join("\n")
}

/// Settings by key, as they are written after `sidelong pr`.
type Flags = BTreeMap<String, String>;

/// These have flags of their own. The others are written with `--set`.
const NAMED: [&str; 3] = ["provider", "model", "base_url"];

fn flags_in(file: &Source) -> Flags {
    let line = file.as_str().lines().filter(|line| !line.trim_start().starts_with('#'));
    let line = line.filter_map(|line| line.split_once("sidelong pr ")).next_back();
    let words: Vec<_> = line.map_or("", |(_, rest)| rest).split_whitespace().collect();
    let flag = |pair: &[&str]| match pair[0].strip_prefix("--")?.replace('-', "_") {
        key if key == "set" => {
            pair[1].split_once('=').map(|(key, value)| (key.into(), value.into()))
        }
        key => NAMED.contains(&&*key).then(|| (key, pair[1].into())),
    };
    words.windows(2).filter_map(flag).collect()
}

/// The file keeps its own settings, so that it is as current for a teammate who uses others.
fn flags(present: &Source, given: &Map<String, Value>, settings: &Settings) -> Result<Flags> {
    use Provider::{Anthropic, Gemini, Openai, OpenaiCompatible};
    let mut flags = flags_in(present);
    let is_hosted = matches!(settings.provider, Anthropic | Openai | Gemini | OpenaiCompatible);
    if given.contains_key("provider") || present.line_count() == 0 {
        ensure!(
            is_hosted || settings.provider == Provider::None || !given.contains_key("provider"),
            "a runner cannot use {}. Give anthropic, openai, gemini, openai-compatible or none",
            settings.provider
        );
        flags.retain(|key, _| !NAMED.contains(&&**key));
        let values = [
            Some(settings.provider.to_string()),
            settings.model.clone(),
            settings.base_url.clone(),
        ];
        let named = NAMED.into_iter().zip(values).filter(|_| is_hosted);
        flags.extend(named.filter_map(|(key, value)| Some((key.into(), value?))));
    }
    let word = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    for (key, value) in given.iter().filter(|(key, _)| *key != "provider") {
        let items = value.as_array().map(|all| all.iter().map(word).collect::<Vec<_>>().join(","));
        flags.insert(key.clone(), items.unwrap_or(word(value)));
    }
    // An empty value takes a setting out. An unknown key, such as `api_key`, may hold a secret.
    flags.retain(|key, value| !value.is_empty() && Settings::key(key).is_some());
    Ok(flags)
}

fn written(flags: &Flags) -> Result<String> {
    let mut flags: Vec<_> = flags.iter().collect();
    flags.sort_by_key(|(key, _)| NAMED.iter().position(|it| it == key).unwrap_or(NAMED.len()));
    let flag = |(key, value): (&String, &String)| {
        let is_plain =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@,".contains(c));
        ensure!(
            is_plain(key)
                && is_plain(value)
                && !value.ends_with(':')
                && !(key.ends_with("url") && value.contains('@')),
            "`{key}` has a character that is not safe in a CI file. Put it in .sidelong/config.toml"
        );
        Ok(match NAMED.contains(&key.as_str()) {
            true => format!(" --{} {value}", key.replace('_', "-")),
            false => format!(" --set {key}={value}"),
        })
    };
    flags.into_iter().map(flag).collect()
}

pub fn workflow(context: &Context, host: ForgeKind, is_check: bool) -> Result<u8> {
    let (terminal, project) = (&context.terminal, context.project()?);
    let (name, template) = template(host);
    let path = RepoPath::new(name).context("a fixed path")?;
    let stored = setup::read_text(&path.under(project.repository.root()))?;
    let present = Source::new(&stored);
    let flags = flags(&present, &context.overrides.flags, &project.settings)?;
    let body = with_install_script(template, REPOSITORY)
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@FLAGS@", &written(&flags)?);
    let whole =
        format!("{HEADER}. `sidelong workflow {host} --check` says when it is stale.\n{body}");
    // Bitbucket reads only one file, so the rest of it is the project's.
    let is_shared = host == ForgeKind::Bitbucket && present.line_count() > 0;
    let with_step = is_shared.then(|| bitbucket_step::replaced(present.as_str(), &body)).flatten();
    let is_ours = present.as_str().starts_with(HEADER) && (with_step.is_some() || !is_shared);
    let text = with_step.unwrap_or(whole);

    if present.as_str().trim_end() == text.trim_end() {
        terminal.print(&format!("{name} is current."));
    } else if is_check {
        let state = if present.line_count() == 0 { "missing" } else { "stale" };
        terminal.print(&format!("{name} is {state}. Run `sidelong workflow {host}`."));
        return Ok(FAILED);
    } else if present.line_count() > 0 && !is_ours {
        terminal.print(&body);
        let cure = match is_shared {
            true => "Put the step above under its `pull-requests`, in place of any older one",
            false => "Add the lines above to it",
        };
        anyhow::bail!("{name} is your own, and is left as it is. {cure}");
    } else {
        let text = text.replace('\n', encoding::line_ending(&stored));
        write_file(project.repository.root(), &path, text.as_bytes())?;
        terminal.print(&format!("Wrote {name}.\n{}", next_steps(host, &flags)));
    }
    Ok(PASSED)
}
