//! A provider's address and key, from the settings and the environment.

use std::time::Duration;

use reqwest::Url;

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
        // OLLAMA_HOST may be a bare host.
        let address = match (address.contains("://"), address.contains(':')) {
            (true, _) => address,
            (false, true) => format!("http://{address}"),
            (false, false) => format!("http://{address}:11434"),
        };
        Url::parse(&address).map_err(|error| refused(format!("The address is not valid: {error}")))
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
}

async fn key_from(line: &str) -> Result<String, Failure> {
    let failed = |cause: String| {
        let cause = format!("`api_key_command` {cause}");
        Failure::new(FailureKind::Refused, cause, "Run it in a terminal to see why")
    };
    let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
    // Not in the repository, whose files must not be able to answer to the command's name.
    let dir = crate::config::home_dir().ok().filter(|home| home.is_dir());
    let run = async {
        let words = [shell, flag, line].map(String::from);
        process::run(process::command(&words, &dir.unwrap_or_else(std::env::temp_dir))?, "").await
    };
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
