//! Lenses: Markdown files that tell the reviewer what to look for.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::files::Files;
use super::front_matter::MarkdownFile;
use crate::agent::prompt::prompt;
use crate::finding::{Origin, Severity};
use crate::text::Globs;

const FOLDER: &str = ".sidelong/lenses";
const MAX_BYTES: usize = 16_000;

const BUILT_IN: [(&str, &str); 7] = [
    ("default", prompt!("lenses/default")),
    ("correctness", prompt!("lenses/correctness")),
    ("security", prompt!("lenses/security")),
    ("secrets", prompt!("lenses/secrets")),
    ("license", prompt!("lenses/license")),
    ("quality", prompt!("lenses/quality")),
    ("malicious-change", prompt!("lenses/malicious-change")),
];

/// A file of this name among the lenses is the aggregator's prompt.
pub const AGGREGATOR: &str = "aggregator";

#[derive(Clone, Debug, Default)]
pub struct Lens {
    pub name: String,
    pub text: String,
    pub paths: Globs,
    pub model: Option<String>,
    /// Given to each of its findings.
    pub severity: Option<Severity>,
}

/// The repository's own, by name.
pub fn of_team(files: &Files) -> Result<BTreeMap<String, Lens>> {
    let mut lenses = BTreeMap::new();
    for path in files.markdown_in(FOLDER) {
        let name = path.file_name().to_lowercase();
        let name = name.trim_end_matches(".md");
        if name != "readme" {
            let text = files.read(&path).context("it is not a text file");
            let lens = text.and_then(|text| read(name, text.as_str()));
            lenses.insert(
                name.into(),
                lens.with_context(|| format!("the lens {path} is not valid"))?,
            );
        }
    }
    Ok(lenses)
}

fn read(name: &str, text: &str) -> Result<Lens> {
    ensure!(name != Origin::Check.name(), "that name is kept for the built-in checks");
    ensure!(text.len() <= MAX_BYTES, "it is longer than {MAX_BYTES} bytes");
    let document = MarkdownFile::read(text)?;
    ensure!(!document.body.is_empty(), "it says nothing");
    let known = ["paths", "model", "severity", "name", "description"];
    if let Some(key) = document.keys().find(|key| !known.contains(key)) {
        bail!("its front matter has `{key}`; it may have paths, model and severity");
    }
    let severity =
        document.text("severity").map(|word| serde_json::from_value(word.to_lowercase().into()));
    Ok(Lens {
        name: name.into(),
        paths: Globs::new(document.list("paths"))?,
        model: document.text("model"),
        severity: severity
            .transpose()
            .context("`severity` must be critical, high, medium or low")?,
        text: document.body,
    })
}

pub fn choose(mut team: BTreeMap<String, Lens>, names: &[String]) -> Result<Vec<Lens>> {
    team.remove(AGGREGATOR);
    let mut names: Vec<_> = names.iter().map(|name| name.trim().to_lowercase()).collect();
    if names.is_empty() {
        names.extend(team.keys().cloned());
        // A lens for one folder must not end the review of all others.
        names.extend(team.values().all(|lens| !lens.paths.is_empty()).then(|| "default".into()));
    }
    names.sort();
    names.dedup();
    for (name, text) in BUILT_IN {
        team.entry(name.into()).or_insert(Lens {
            name: name.into(),
            text: text.trim().into(),
            ..Lens::default()
        });
    }
    if let Some(quality) =
        team.get("quality").cloned().filter(|_| names.iter().any(|name| name == "style"))
    {
        team.entry("style".into()).or_insert(Lens { name: "style".into(), ..quality });
    }
    let known = || team.keys().cloned().collect::<Vec<_>>().join(", ");
    let unknown = |name: &str| {
        format!("there is no lens `{}`. The lenses are {}", name.escape_debug(), known())
    };
    names.iter().map(|name| team.get(name).cloned().with_context(|| unknown(name))).collect()
}
