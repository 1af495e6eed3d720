//! A provider's address and key, from the settings and the environment.

use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use tokio::process::Command;

use crate::config::{Provider, Settings, variable};
use crate::finding::{Failure, FailureKind};
use crate::process;

pub struct Endpoint {
    pub url: Url,
    pub(super) key: Option<String>,
    /// The header for the key, where it is not the provider's usual one.
    pub(super) key_header: Option<String>,
}

/// Where the provider's own tools look for its key.
pub fn usual_key_variables(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        Provider::Openai => &["OPENAI_API_KEY"],
        Provider::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        Provider::Ollama => &["OLLAMA_API_KEY"],
        _ => &[],
    }
}

impl Endpoint {
    pub fn address(settings: &Settings) -> Result<Url, Failure> {
        let refused = |cause: String| {
            let cure = "Set `base_url` to the server's address, such as http://localhost:8080/v1";
            Failure::new(FailureKind::Refused, cause, cure)
        };
        let usual = match settings.provider {
            Provider::Anthropic => Some(("ANTHROPIC_BASE_URL", "https://api.anthropic.com")),
            Provider::Openai => Some(("OPENAI_BASE_URL", "https://api.openai.com/v1")),
            Provider::Gemini => {
                Some(("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"))
            }
            Provider::Ollama => Some(("OLLAMA_HOST", "http://127.0.0.1:11434")),
            _ => None,
        };
        let usual = usual.map(|(name, default)| variable(name).unwrap_or(default.into()));
        let address = settings.base_url.clone().or(usual);
        let address =
            address.ok_or_else(|| refused(format!("`{}` has no address", settings.provider)))?;
        parse_address(&address)
            .map_err(|error| refused(format!("The address is not valid: {error}")))
    }

    pub async fn find(settings: &Settings) -> Result<Self, Failure> {
        let url = Self::address(settings)?;
        let host = url.host_str().unwrap_or("");
        let is_azure = host.ends_with(".azure.com");
        // A service's key goes to that service only.
        let usual = match host {
            "openrouter.ai" => &["OPENROUTER_API_KEY"],
            "api.openai.com" => &["OPENAI_API_KEY"],
            _ if is_azure => &["AZURE_OPENAI_API_KEY"],
            _ => usual_key_variables(settings.provider),
        };
        let mut key_header = settings.api_key_header.clone().or(is_azure.then(|| "api-key".into()));
        let missing = |name: &str| {
            let cause = format!("No key for `{}`", settings.provider);
            Failure::new(
                FailureKind::KeyMissing,
                cause,
                format!("Set {name}, or run `sidelong init`"),
            )
        };
        let key = match (
            variable("SIDELONG_API_KEY"),
            &settings.api_key_env,
            &settings.api_key_command,
        ) {
            (Some(key), ..) => Some(key),
            (_, Some(name), _) => Some(variable(name).ok_or_else(|| missing(name))?),
            (_, _, Some(command)) => Some(key_from(command).await?),
            _ => {
                let found = usual.iter().find_map(|name| Some((*name, variable(name)?)));
                if let Some(("ANTHROPIC_AUTH_TOKEN", _)) = found {
                    key_header.get_or_insert("authorization".into());
                }
                found.map(|(_, key)| key)
            }
        };
        match usual.first() {
            Some(name) if key.is_none() && settings.provider != Provider::Ollama => {
                Err(missing(name))
            }
            _ if key.iter().any(|key| !key.chars().all(|c| c.is_ascii_graphic())) => {
                let cause = "The key has a space or a character that no key has";
                Err(Failure::new(FailureKind::Refused, cause, "Copy it again"))
            }
            _ => Ok(Self { url, key, key_header }),
        }
    }

    /// `route` after the address's own path, unless the user has written part of it there already.
    pub(super) fn route(&self, route: &str) -> Url {
        let (route, query) = route.split_once('?').map_or((route, None), |(r, q)| (r, Some(q)));
        let own = self.url.path().trim_end_matches('/');
        let cuts = route.match_indices('/').map(|(at, _)| at).chain([route.len()]);
        let shared = cuts.filter(|&at| own.ends_with(&route[..at])).max().unwrap_or(0);
        let mut url = self.url.clone();
        url.set_path(&format!("{own}{}", &route[shared..]));
        url.set_query(query.or(self.url.query()));
        url
    }

    /// The Responses API beside a Chat Completions address, and the Azure deployment named in that.
    pub(super) fn responses_route(&self) -> (Url, Option<String>) {
        let own = self.url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let mut url = self.url.clone();
        let Some((root, deployment)) = own.split_once("/openai/deployments/") else {
            url.set_path(&format!("{own}/responses"));
            return (url, None);
        };
        // This route has no dated versions, and takes the deployment as the model.
        url.set_path(&format!("{root}/openai/v1/responses"));
        url.set_query(None);
        (url, Some(deployment.into()))
    }
}

/// Takes OLLAMA_HOST too, which may be quoted, a bare host, a bare port, or where a server listens.
fn parse_address(address: &str) -> anyhow::Result<Url> {
    let address = address.trim_matches(['"', '\'']);
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let whole = if address.contains("://") {
        address.into()
    } else if host.parse::<std::net::Ipv6Addr>().is_ok() {
        format!("http://[{host}]:11434{path}")
    } else if host.starts_with(':') {
        format!("http://127.0.0.1{address}")
    } else if host.contains(':') && !host.ends_with(']') {
        format!("http://{address}")
    } else {
        format!("http://{host}:11434{path}")
    };
    let mut url = Url::parse(&whole)?;
    // Windows cannot connect to "every address", and elsewhere a proxy would be asked for it.
    match url.host_str() {
        Some("0.0.0.0") => url.set_host(Some("127.0.0.1"))?,
        Some("[::]") => url.set_host(Some("[::1]"))?,
        _ => {}
    }
    Ok(url)
}

#[cfg(not(windows))]
fn shell(line: &str, dir: &Path) -> anyhow::Result<Command> {
    process::command(&["sh", "-c", line].map(String::from), dir)
}

/// cmd does not read the `\"` that an ordinary argument's quotes become. With /S it takes off the
/// outer pair and runs the rest as written.
#[cfg(windows)]
fn shell(line: &str, dir: &Path) -> anyhow::Result<Command> {
    let mut command = process::command(&["cmd", "/D", "/S", "/C"].map(String::from), dir)?;
    command.raw_arg(format!("\"{line}\""));
    Ok(command)
}

async fn key_from(line: &str) -> Result<String, Failure> {
    let failed = |cause: String| {
        let cause = format!("`api_key_command` {cause}");
        Failure::new(FailureKind::Refused, cause, "Run it in a terminal to see why")
    };
    // Not in the repository, whose files must not be able to answer to the command's name.
    let dir = crate::config::home_dir().ok().filter(|home| home.is_dir());
    let run =
        async { process::run(shell(line, &dir.unwrap_or_else(std::env::temp_dir))?, "").await };
    let output = tokio::time::timeout(Duration::from_secs(60), run).await;
    let output = output.map_err(|_| failed("did not end within a minute".into()))?;
    let output = output.map_err(|error| failed(format!("did not start: {error:#}")))?;
    match output.stdout.lines().next().map(str::trim) {
        _ if !output.status.success() => Err(failed(format!("failed with {}", output.status))),
        Some(key) if !key.is_empty() => Ok(key.into()),
        _ => Err(failed("printed nothing".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_is_read_in_each_of_its_forms() {
        for (written, meant) in [
            ("0.0.0.0", "http://127.0.0.1:11434/"),
            ("\"0.0.0.0:99\"", "http://127.0.0.1:99/"),
            ("http://0.0.0.0:99", "http://127.0.0.1:99/"),
            (":99", "http://127.0.0.1:99/"),
            ("::", "http://[::1]:11434/"),
            ("[::]:99", "http://[::1]:99/"),
            ("[::1]", "http://[::1]:11434/"),
            ("box/ollama", "http://box:11434/ollama"),
        ] {
            assert_eq!(parse_address(written).unwrap().as_str(), meant);
        }
    }

    #[test]
    fn a_route_is_not_doubled_and_keeps_the_query() {
        let route = |base: &str, route: &str| {
            let endpoint = Endpoint { url: base.parse().unwrap(), key: None, key_header: None };
            endpoint.route(route).to_string()
        };
        assert_eq!(route("http://h/", "/v1/messages"), "http://h/v1/messages");
        assert_eq!(route("http://h/v1/", "/v1/messages"), "http://h/v1/messages");
        assert_eq!(route("http://h/d?v=1", "/chat/completions"), "http://h/d/chat/completions?v=1");
        assert_eq!(
            route("http://h/chat/completions", "/chat/completions"),
            "http://h/chat/completions"
        );
    }
}
