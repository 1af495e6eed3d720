//! `workflow HOST`: writes the CI file that runs `sidelong pr`.

use anyhow::{Context as _, Result, ensure};

use super::{Context, FAILED, PASSED, setup};
use crate::config::{ForgeKind, Provider, Settings};
use crate::text::{RepoPath, Source};
use crate::workspace::write_file;

const HEADER: &str = "# Written by `sidelong workflow`";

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

/// The provider, if it is one that a runner can reach.
fn flags(settings: &Settings) -> Result<String> {
    let is_hosted = matches!(
        settings.provider,
        Provider::Anthropic | Provider::Openai | Provider::Gemini | Provider::OpenaiCompatible
    );
    let all = [
        ("provider", Some(settings.provider.to_string())),
        ("model", settings.model.clone()),
        ("base-url", settings.base_url.clone()),
    ];
    let given =
        all.into_iter().filter(|_| is_hosted).filter_map(|(name, value)| Some((name, value?)));
    let flag = |(name, value): (&str, String)| {
        let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c))
            && !value.ends_with(':');
        ensure!(
            is_plain && !(name == "base-url" && value.contains('@')),
            "--{name} has a character that is not safe in a CI file"
        );
        Ok(format!(" --{name} {value}"))
    };
    given.map(flag).collect()
}

pub fn workflow(context: &Context, host: ForgeKind, is_check: bool) -> Result<u8> {
    let (terminal, project) = (&context.terminal, context.project()?);
    let (name, template) = template(host);
    let path = RepoPath::new(name).context("a fixed path")?;
    let present = Source::new(&setup::read_text(&path.under(project.repository.root()))?);
    // The file keeps its own provider, so that it is as current for a teammate who uses another.
    let kept = present.as_str().lines().find_map(|line| {
        Some(&line[line.find(" --provider ")?..]).filter(|_| line.contains("sidelong pr"))
    });
    let is_given = context.overrides.flags.contains_key("provider");
    let flags = if is_given || present.line_count() == 0 {
        flags(&project.settings)?
    } else {
        kept.unwrap_or("").into()
    };
    let body = template.replace("@VERSION@", env!("CARGO_PKG_VERSION")).replace("@FLAGS@", &flags);
    let text =
        format!("{HEADER}. `sidelong workflow {host} --check` says when it is stale.\n{body}");

    if present.as_str() == text {
        terminal.print(&format!("{name} is current."));
    } else if is_check {
        let state = if present.line_count() == 0 { "missing" } else { "stale" };
        terminal.print(&format!("{name} is {state}. Run `sidelong workflow {host}`."));
        return Ok(FAILED);
    } else if present.line_count() > 0 && !present.as_str().starts_with(HEADER) {
        terminal.print(&body);
        anyhow::bail!("{name} is your own, and is left as it is. Add the lines above to it");
    } else {
        write_file(project.repository.root(), &path, text.as_bytes())?;
        let token = if matches!(host, ForgeKind::Github | ForgeKind::Azure) {
            ""
        } else {
            " and SIDELONG_FORGE_TOKEN"
        };
        let model = if flags.is_empty() {
            "\nIt runs the checks alone. Pass --provider to add a model."
        } else {
            ""
        };
        terminal.print(&format!(
            "Wrote {name}.\nIn the forge, set the variable SIDELONG_SOURCE to sidelong's git address, and the secret SIDELONG_API_KEY{token}.{model}"
        ));
    }
    Ok(PASSED)
}
