//! Reads `mcp.json`, in the shapes that Claude Code, Gemini CLI and VS Code give it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::{Captures, Regex};
use serde::Deserialize;

pub const CONFIG_FILE: &str = "mcp.json";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ServerConfig {
    #[serde(rename = "type")]
    pub kind: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    #[serde(alias = "httpUrl")]
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub disabled: bool,
    /// When not empty, only these are offered.
    #[serde(alias = "includeTools")]
    pub tools: Vec<String>,
}

#[derive(Deserialize)]
struct ServersFile {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, ServerConfig>,
}

/// Variables are not expanded yet, so that no secret is held longer than it is needed.
pub fn read_config(text: &str) -> Result<BTreeMap<String, ServerConfig>> {
    let text = &crate::text::json::without_comments(text.trim_start_matches('\u{feff}'));
    if text.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    let ServersFile { mut servers } =
        serde_json::from_str(text).context("mcp.json is not valid")?;
    servers.retain(|_, server| !server.disabled);
    if let Some((name, _)) =
        servers.iter().find(|(_, it)| it.command.is_empty() == it.url.is_empty())
    {
        bail!("the server `{}` in mcp.json needs either `command` or `url`", name.escape_debug());
    }
    Ok(servers)
}

/// Expands `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
pub fn expand(text: &str, value: impl Fn(&str) -> Option<String>) -> Result<String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}").expect("a fixed pattern")
    });
    let mut unset = None;
    let expanded = VARIABLE.replace_all(text, |found: &Captures| {
        value(&found[1]).or_else(|| Some(found.get(2)?.as_str().into())).unwrap_or_else(|| {
            unset = Some(found[1].to_string());
            String::new()
        })
    });
    unset.map_or(Ok(expanded.into_owned()), |name| bail!("the variable {name} is not set"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_in_each_spelling() {
        let value = |name: &str| (name == "A").then(|| "1".to_string());
        assert_eq!(expand("${A} ${env:A} ${B:-2} $A", value).unwrap(), "1 1 2 $A");
        assert_eq!(expand("${B}", value).unwrap_err().to_string(), "the variable B is not set");
    }
}
