//! A model behind HTTP, in any of the wire formats.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Url};
use serde_json::{Value, json};

use super::conversation::Message;
use super::wire::{self, OutputCount, Wire};
use super::{Completion, Endpoint, Fault, Limits, Model, Quirk, Request, errors};
use crate::config::{Provider, Settings, variable};
use crate::finding::{Failure, FailureKind};
use crate::http;

/// Far above any reply that the output limit allows, stream framing included.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// A reply may take this many times `request_timeout_s` in all, however it drips.
const PATIENCE: u32 = 10;
/// Ollama's own default is too small for a review, and a model's trained size too large for memory.
const OLLAMA_CONTEXT: u32 = 32_768;

pub struct HttpModel {
    provider: Provider,
    endpoint: Endpoint,
    http: reqwest::Client,
    silence: Duration,
    headers: HeaderMap,
}

impl HttpModel {
    pub fn new(settings: &Settings, endpoint: Endpoint) -> Result<Self, Failure> {
        let silence = Duration::from_secs(settings.request_timeout_s);
        let http = http::client(&endpoint.url, silence).map_err(|error| {
            Failure::new(FailureKind::Refused, format!("{error}"), "Or set SSL_CERT_FILE")
        })?;
        let headers = headers(settings, &endpoint)?;
        Ok(Self { provider: settings.provider, endpoint, http, silence, headers })
    }

    fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        request.headers(self.headers.clone())
    }

    /// Whether an `openai-compatible` server is spoken to in the Responses API.
    fn uses_responses(&self, request: &Request<'_>) -> bool {
        let earlier = request.conversation.messages.iter().find(|message| message.is_assistant());
        match earlier {
            _ if self.provider != Provider::OpenaiCompatible => false,
            // A conversation ends in the format that it began in. In that API a turn is a list.
            Some(Message::Assistant(turn)) => turn.is_array(),
            _ => request.quirks.has(&Quirk::WantsResponses),
        }
    }

    fn prepare(&self, request: &Request<'_>) -> (&'static dyn Wire, Url, Value) {
        if !self.uses_responses(request) {
            let wire = wire::of(self.provider);
            let url = self.endpoint.route(&wire.route(&request.conversation.model));
            return (wire, url, wire.body(request));
        }
        let wire = wire::of(Provider::Openai);
        let (mut body, (url, deployment)) = (wire.body(request), self.endpoint.responses_route());
        if let Some(deployment) = deployment {
            body["model"] = deployment.into();
        }
        (wire, url, body)
    }

    async fn exchange(
        &self,
        url: &Url,
        body: &Value,
        on_output: &(dyn Fn(u64) + Sync),
    ) -> Result<(u16, HeaderMap, String), Fault> {
        let who = http::origin(url);
        let exchange = async {
            let mut response = self.signed(self.http.post(url.clone())).json(body).send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let (mut received, mut count) = (Vec::new(), OutputCount::default());
            while let Some(chunk) = response.chunk().await? {
                received.extend_from_slice(&chunk);
                if received.len() > MAX_REPLY_BYTES {
                    return Ok((status, headers, None));
                }
                count.add(&chunk);
                on_output(count.tokens());
            }
            Ok((status, headers, Some(received)))
        };
        let (cause, cure) = match tokio::time::timeout(self.silence * PATIENCE, exchange).await {
            Ok(Ok((status, headers, Some(body)))) => {
                return Ok((status, headers, String::from_utf8_lossy(&body).into_owned()));
            }
            Ok(Err(error)) => return Err(errors::unreachable(&who, &error)),
            Ok(Ok(_)) => (format!("{who} sent more than 16 MB"), "Check `base_url`"),
            Err(_) => {
                (format!("{who} never finished"), "For a slow model, raise `request_timeout_s`")
            }
        };
        Err(Fault { is_billed: true, ..Failure::new(FailureKind::BadReply, cause, cure).into() })
    }

    async fn ask(&self, request: RequestBuilder) -> Option<Value> {
        let response = self.signed(request).timeout(Duration::from_secs(5)).send().await.ok()?;
        let body = http::body(response.error_for_status().ok()?, MAX_REPLY_BYTES).await.ok()??;
        serde_json::from_slice(&body).ok()
    }

    async fn ollama_limits(&self, url: Url, model: &str, most: u32) -> Option<Limits> {
        let shown = self.ask(self.http.post(url).json(&json!({"model": model}))).await?;
        let mut facts = shown["model_info"].as_object().into_iter().flatten();
        let trained = facts.find(|(key, _)| key.ends_with(".context_length"));
        Some(Limits {
            context_tokens: Some(
                trained.and_then(|(_, size)| count(size)).unwrap_or(most).min(most),
            ),
            tool_calls: shown["capabilities"].as_array().map(|all| all.contains(&json!("tools"))),
        })
    }
}

#[async_trait]
impl Model for HttpModel {
    async fn answer(&self, request: &Request<'_>) -> Result<Completion, Fault> {
        let (wire, url, mut body) = self.prepare(request);
        request.quirks.apply(&mut body);
        let (status, headers, text) = self.exchange(&url, &body, request.on_output).await?;
        let (status, error) = if (200..300).contains(&status) {
            match wire::read(wire, &text) {
                Ok(completion) => return Ok(completion),
                Err(error) => (200, error),
            }
        } else {
            (status, wire::error_body(text))
        };
        let mut fault = errors::sort(&http::origin(&url), status, &headers, &error);
        if let Some(complaint) = &fault.complaint {
            fault.quirk = Quirk::taught_by(complaint, &body, request.max_output);
        }
        Err(fault)
    }

    async fn limits(&self, model: &str) -> Limits {
        let at_root = |route: &str| self.endpoint.url.join(route).ok();
        let limits = async {
            if self.provider == Provider::Ollama {
                let unknown = Limits { context_tokens: Some(OLLAMA_CONTEXT), tool_calls: None };
                let url = self.endpoint.route("/api/show");
                return self.ollama_limits(url, model, OLLAMA_CONTEXT).await.or(Some(unknown));
            }
            // Hosted services say so when a prompt is too long. Local servers may not.
            let url = &self.endpoint.url;
            (self.provider == Provider::OpenaiCompatible && url.scheme() == "http").then_some(())?;
            match self.ask(self.http.get(at_root("/props")?)).await {
                Some(props) => Some(Limits {
                    context_tokens: count(&props["default_generation_settings"]["n_ctx"]),
                    tool_calls: props["chat_template_caps"]["supports_tools"].as_bool(),
                }),
                // Ollama's compatible route cannot set a size, and cuts at 4,096 without a word.
                None => {
                    self.ask(self.http.get(at_root("/api/version")?)).await?;
                    self.ollama_limits(at_root("/api/show")?, model, 4096).await
                }
            }
        };
        limits.await.unwrap_or_default()
    }
}

fn count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok().filter(|&count| count > 0)
}

/// The provider's own headers, then the key, then the user's, each of which replaces an earlier one.
fn headers(settings: &Settings, endpoint: &Endpoint) -> Result<HeaderMap, Failure> {
    let mut all: Vec<(&str, String)> = Vec::new();
    if settings.provider == Provider::Anthropic {
        all.push(("anthropic-version", "2023-06-01".into()));
        all.extend(variable("ANTHROPIC_WORKSPACE_ID").map(|id| ("anthropic-workspace-id", id)));
    }
    if let Some(key) = &endpoint.key {
        let name =
            endpoint.key_header.as_deref().unwrap_or(wire::of(settings.provider).key_header());
        let is_bearer = name.eq_ignore_ascii_case("authorization");
        all.push((name, if is_bearer { format!("Bearer {key}") } else { key.clone() }));
    }
    all.extend(settings.headers.iter().map(|(name, value)| (name.as_str(), value.clone())));

    let mut headers = HeaderMap::new();
    for (name, value) in all {
        let (Ok(parsed), Ok(mut value)) =
            (name.parse::<HeaderName>(), value.parse::<HeaderValue>())
        else {
            let cause = format!("The header `{}` cannot be sent", name.escape_debug());
            return Err(Failure::new(FailureKind::Refused, cause, "Check its name and its value"));
        };
        value.set_sensitive(true);
        headers.insert(parsed, value);
    }
    Ok(headers)
}

/// The chat models of a server, if one answers at `url` within `patience`.
pub async fn local_models(provider: Provider, url: &Url, patience: Duration) -> Vec<String> {
    let (route, list, field) = if provider == Provider::Ollama {
        ("/api/tags", "models", "name")
    } else {
        ("/v1/models", "data", "id")
    };
    let listing = async {
        let request =
            http::client(url, patience).ok()?.get(url.join(route).ok()?).timeout(patience);
        request.send().await.ok()?.json::<Value>().await.ok()
    };
    let listing = listing.await.unwrap_or_default();
    let names =
        listing[list].as_array().into_iter().flatten().filter_map(|model| model[field].as_str());
    names.filter(|name| !name.contains("embed")).map(String::from).collect()
}
