//! The servers of a trusted `mcp.json`, as further tools.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use reqwest::header::{HeaderMap, HeaderName};
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::config::{ServerConfig, expand};
use super::sse;
use crate::config::variable;
use crate::text::secrets::Masks;
use crate::tools::{Reader, Tool, ToolOutcome, ToolSpec};
use crate::{http, process};

/// Each tool's description is paid for in every request.
const MAX_TOOLS: usize = 20;
/// Long enough for `npx` to fetch a server, and for the SDK to give up on the newer handshake.
const START_LIMIT: Duration = Duration::from_secs(30);

struct Connection {
    service: RunningService<RoleClient, ()>,
    _process: Option<process::ProcessTree>,
    /// It once failed to answer in time, and is not waited for again.
    has_hung: AtomicBool,
    limit: Duration,
}

struct RemoteTool {
    connection: Arc<Connection>,
    own_name: String,
    spec: ToolSpec,
}

/// The tools of the servers that started, and a warning for each that did not.
pub async fn connect_all(
    servers: &BTreeMap<String, ServerConfig>,
    root: &Path,
    masks: &Masks,
    limit: Duration,
) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
    let attempts = servers.iter().map(|(name, server)| async move {
        let tools =
            timeout(START_LIMIT.min(limit * 6), tools_of(name, server, root, masks, limit)).await;
        (name, tools.context("it did not answer in time").flatten())
    });
    let (mut tools, mut warnings, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for (server, outcome) in futures::future::join_all(attempts).await {
        let mut more = outcome.unwrap_or_else(|error| {
            let cause = plain(&format!("{error:#}"), masks);
            warnings
                .push(masks.mask(&format!("Reviewing without the MCP server `{server}`: {cause}")));
            Vec::new()
        });
        if more.len() > MAX_TOOLS {
            let (all, last) = (more.len(), &more[MAX_TOOLS - 1].own_name);
            warnings.push(format!("Of the {all} tools of the MCP server `{server}`, only {MAX_TOOLS} are offered, up to `{last}`. List those that you want in its `tools`"));
            more.truncate(MAX_TOOLS);
        }
        for mut tool in more {
            tool.spec.name = unused_name(&tool.spec.name, &names);
            names.insert(tool.spec.name.clone());
            tools.push(Arc::new(tool) as Arc<dyn Tool>);
        }
    }
    (tools, warnings)
}

/// `get.a` and `get_a` come out alike, and providers refuse two tools of one name.
fn unused_name(wanted: &str, taken: &HashSet<String>) -> String {
    let (mut name, mut number) = (wanted.to_string(), taken.len());
    while taken.contains(&name) {
        name = format!("{wanted:.58}_{number}");
        number += 1;
    }
    name
}

/// Masked before it is cut, since half a secret is not recognised.
fn masked_and_cut(text: &str, limit: usize, masks: &Masks) -> String {
    crate::text::clip(&masks.mask(text), limit)
}

/// The SDK's errors name its transport's Rust type before the cause.
fn plain(error: &str, masks: &Masks) -> String {
    masked_and_cut(error.rsplit("] error: ").next().unwrap_or(error), 400, masks)
}

async fn tools_of(
    name: &str,
    server: &ServerConfig,
    root: &Path,
    masks: &Masks,
    limit: Duration,
) -> Result<Vec<RemoteTool>> {
    let expand = |text: &String| {
        expand(text, |name| match name {
            "workspaceFolder" => Some(root.to_string_lossy().into_owned()),
            _ if process::is_secret_name(name) => variable(name).inspect(|it| masks.add_known(it)),
            _ => variable(name),
        })
    };
    let (service, process) = match server.url.is_empty() {
        true => start(server, root, expand).await.map(|(service, tree)| (service, Some(tree)))?,
        false => (reach(server, expand).await?, None),
    };
    let mut listed = service.list_all_tools().await?;
    listed.retain(|tool| {
        server.tools.is_empty() || server.tools.iter().any(|it| it == "*" || *it == tool.name)
    });
    listed.sort_by(|a, b| a.name.cmp(&b.name));
    let connection =
        Arc::new(Connection { service, _process: process, has_hung: false.into(), limit });
    let tools = listed.into_iter().map(|tool| {
        let full = format!("mcp_{name}_{}", tool.name);
        let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let mut schema = (*tool.input_schema).clone();
        schema.shift_remove("$schema");
        let spec = ToolSpec {
            name: full.chars().map(allowed).take(64).collect(),
            description: masked_and_cut(
                tool.description.as_deref().unwrap_or(&tool.name),
                500,
                masks,
            ),
            schema: Value::Object(schema),
        };
        RemoteTool { connection: connection.clone(), own_name: tool.name.into(), spec }
    });
    Ok(tools.collect())
}

fn either_handshake() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: None,
    }
}

async fn start(
    server: &ServerConfig,
    root: &Path,
    expand: impl Fn(&String) -> Result<String>,
) -> Result<(RunningService<RoleClient, ()>, process::ProcessTree)> {
    let words: Vec<_> =
        [&server.command].into_iter().chain(&server.args).map(&expand).collect::<Result<_>>()?;
    let mut command = process::command(&words, root)?;
    command.env_clear().envs(process::allowed_environment(&[]));
    for (name, value) in &server.env {
        command.env(name, expand(value)?);
    }
    let mut tree = process::ProcessTree::spawn(command)?;
    let log = tokio::spawn(process::read_bounded(tree.0.stderr().take()));
    let pipes = tree.0.stdout().take().zip(tree.0.stdin().take()).context("it has no pipes")?;
    let error = match ().serve_with_lifecycle(pipes, either_handshake()).await {
        Ok(service) => return Ok((service, tree)),
        Err(error) => error,
    };
    drop(tree);
    let log =
        timeout(Duration::from_secs(1), log).await.ok().and_then(Result::ok).unwrap_or_default();
    match log.lines().rfind(|line| !line.trim().is_empty()) {
        Some(last) => bail!("it did not start, and said: {}", last.trim()),
        None => Err(error.into()),
    }
}

async fn reach(
    server: &ServerConfig,
    expand: impl Fn(&String) -> Result<String>,
) -> Result<RunningService<RoleClient, ()>> {
    let url: reqwest::Url = expand(&server.url)?.parse().context("its `url` is not an address")?;
    let mut headers = HeaderMap::new();
    for (name, value) in &server.headers {
        headers.insert(name.parse::<HeaderName>()?, expand(value)?.parse()?);
    }
    // An event stream may be silent for as long as nobody asks anything.
    let client =
        http::builder(&url, Duration::from_secs(86_400)).default_headers(headers).build()?;
    if server.kind.eq_ignore_ascii_case("sse")
        || server.kind.is_empty() && url.path().ends_with("/sse")
    {
        return Ok(().serve(sse::connect(client, url).await?).await?);
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    let transport = StreamableHttpClientTransport::with_client(client, config);
    Ok(().serve_with_lifecycle(transport, either_handshake()).await?)
}

#[async_trait]
impl Tool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value, reader: Reader) -> ToolOutcome {
        let Connection { service, has_hung, limit, .. } = &*self.connection;
        let gone = |why: &str| format!("This tool is not available: {why}. Go on without it.");
        if has_hung.load(Ordering::Relaxed) {
            return Err(gone("its server hangs"));
        }
        let request = json!({"name": self.own_name, "arguments": arguments});
        let request: CallToolRequestParams =
            serde_json::from_value(request).map_err(|_| "The arguments must be an object.")?;
        let Ok(result) = timeout(*limit, service.call_tool(request)).await else {
            has_hung.store(true, Ordering::Relaxed);
            return Err(gone("its server hangs"));
        };
        let result = result.map_err(|error| gone(&plain(&error.to_string(), &reader.masks)))?;
        let texts = result.content.iter().filter_map(|part| Some(part.as_text()?.text.clone()));
        let text = texts.reduce(|all, next| all + "\n" + &next);
        let text = text
            .or(result.structured_content.map(|it| it.to_string()))
            .unwrap_or("(No text.)".into());
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_masked_before_it_is_cut() {
        let masks = Masks::default();
        masks.add_known("the-key-of-this-server");
        let shown = plain(&format!("{} the-key-of-this-server", "x".repeat(385)), &masks);
        assert!(shown.ends_with('…') && !shown.contains("the-key"), "{shown}");
    }

    #[test]
    fn a_long_name_is_renamed_even_when_its_numbered_form_is_taken() {
        let long = "t".repeat(64);
        let taken = HashSet::from([long.clone(), format!("{long:.58}_2")]);
        assert_eq!(unused_name(&long, &taken), format!("{long:.58}_3"));
        assert_eq!(unused_name("free", &taken), "free");
    }
}
