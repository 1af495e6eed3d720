//! A model behind HTTP, in any of the wire formats.

use std::time::Duration;

use async_trait::async_trait;
use dashmap::DashSet;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Url};
use serde_json::{Value, json};

use super::wire::{self, OutputCount, Wire};
use super::{Completion, Endpoint, Fault, Limits, Model, Request, errors};
use crate::config::{Provider, Settings};
use crate::finding::{Failure, FailureKind};
use crate::http;

/// Far above any reply that the output limit allows, stream framing included.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// A reply may take this many times `request_timeout_s` in all, however it drips.
const PATIENCE: u32 = 10;
/// Ollama's own default is too small for a review, and a model's trained size too large for memory.
const OLLAMA_CONTEXT: u32 = 32_768;

/// Parameters that a request can do without, when a server refuses one by name.
const OPTIONAL: [&str; 8] = [
    "max_tokens",
    "stream_options",
    "response_format",
    "reasoning_effort",
    "effort",
    "think",
    "strict",
    "prompt_cache_key",
];

pub struct HttpModel {
    provider: Provider,
    wire: &'static dyn Wire,
    endpoint: Endpoint,
    http: reqwest::Client,
    silence: Duration,
    /// Model and parameter.
    refused: DashSet<(String, &'static str)>,
}

impl HttpModel {
    pub fn new(settings: &Settings, endpoint: Endpoint) -> Result<Self, Failure> {
        let silence = Duration::from_secs(settings.request_timeout_s);
        let http = http::client(&endpoint.url, silence).map_err(|error| {
            Failure::new(FailureKind::Refused, format!("{error}"), "Or set SSL_CERT_FILE")
        })?;
        let (provider, wire) = (settings.provider, wire::of(settings.provider));
        Ok(Self { provider, wire, endpoint, http, silence, refused: DashSet::new() })
    }

    fn signed(&self, mut request: RequestBuilder) -> RequestBuilder {
        if self.provider == Provider::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        match (&self.endpoint.key, self.endpoint.key_header.as_deref()) {
            (None, _) => request,
            (Some(key), header) => match header.unwrap_or(self.wire.key_header()) {
                name if name.eq_ignore_ascii_case("authorization") => request.bearer_auth(key),
                name => request.header(name, key),
            },
        }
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
        let model = &request.conversation.model;
        let url = self.endpoint.route(&self.wire.route(model));
        let who = http::origin(&url);
        loop {
            let mut body = self.wire.body(request);
            for name in OPTIONAL.iter().filter(|name| self.refused.contains(&(model.clone(), name)))
            {
                do_without(&mut body, name);
            }
            let (status, headers, text) = self.exchange(&url, &body, request.on_output).await?;
            if (200..300).contains(&status) {
                let answer = wire::read(self.wire, &text);
                return answer.map_err(|error| errors::sort(&who, 200, &headers, &error));
            }
            let error = serde_json::from_str(&text).unwrap_or(Value::String(text));
            let (message, fault) =
                (errors::message(&error), errors::sort(&who, status, &headers, &error));
            let names = |name: &&str| match *name {
                "max_tokens" => message.contains("max_completion_tokens"),
                name => message.contains(name),
            };
            let refused =
                OPTIONAL.into_iter().filter(names).find(|name| do_without(&mut body, name));
            match refused.filter(|_| fault.failure.kind == FailureKind::BadReply) {
                Some(name) => {
                    tracing::info!("{who} refuses `{name}`; asking again without it");
                    self.refused.insert((model.clone(), name));
                }
                None => return Err(fault),
            }
        }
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

/// Returns whether the body had the parameter.
fn do_without(body: &mut Value, name: &str) -> bool {
    let take = |object: Option<&mut Value>| object?.as_object_mut()?.shift_remove(name);
    match name {
        "max_tokens" => {
            take(Some(body)).map(|limit| body["max_completion_tokens"] = limit).is_some()
        }
        "effort" => {
            ["/output_config", "/reasoning"].iter().any(|at| take(body.pointer_mut(at)).is_some())
        }
        "strict" => {
            let tools = body.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten();
            tools
                .filter_map(|tool| take(tool.get_mut("function")).or_else(|| take(Some(tool))))
                .count()
                > 0
        }
        _ => take(Some(body)).is_some(),
    }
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
