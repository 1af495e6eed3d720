//! JSON over HTTP to one forge, with its rate limits and pages.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use serde_json::Value;

use crate::config::Settings;
use crate::http;

const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 200;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
#[error("{request} answered {status}: {message}{}", cure(*.status))]
pub struct Refusal {
    request: String,
    pub status: u16,
    pub message: String,
}

fn cure(status: u16) -> &'static str {
    match status {
        203 | 301 | 302 | 307 | 308 | 401 => ". Check the forge's token and `forge_url`",
        403 | 404 => {
            ". Check the repository's name, and that the token may read and write its pull requests"
        }
        _ => "",
    }
}

/// `Ok(None)` when the forge refused with one of `statuses`.
pub fn unless<T>(result: Result<T>, statuses: &[u16]) -> Result<Option<T>> {
    match result {
        Err(error)
            if error.downcast_ref::<Refusal>().is_some_and(|it| statuses.contains(&it.status)) =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}

pub struct Api {
    client: reqwest::Client,
    base: String,
    attempts: u32,
}

impl Api {
    pub fn new(
        base: String,
        (header, value): (&'static str, String),
        settings: &Settings,
    ) -> Result<Self> {
        let mut value: HeaderValue = value.parse()?;
        value.set_sensitive(true);
        let headers = HeaderMap::from_iter([
            (header.parse()?, value),
            (reqwest::header::ACCEPT, "application/json".parse()?),
        ]);
        let url = base.parse().context("`forge_url` is not an address")?;
        let client = http::builder(&url, Duration::from_secs(settings.request_timeout_s))
            .default_headers(headers)
            .build()?;
        Ok(Self { client, base, attempts: settings.retry_attempts.max(1) })
    }

    /// `route` follows the base, or is a whole address on the same host.
    pub async fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Value> {
        let url: Url = if route.starts_with('/') {
            format!("{}{route}", self.base).parse()?
        } else {
            route.parse()?
        };
        ensure!(
            url.origin() == Url::parse(&self.base)?.origin(),
            "the forge pointed at another host, which gets no token"
        );
        let request = format!("{method} {}{}", http::origin(&url), url.path());
        for attempt in 1.. {
            let builder = self.client.request(method.clone(), url.clone());
            let sent =
                body.into_iter().fold(builder, |builder, body| builder.json(body)).send().await;
            // A POST that failed on the way may have landed, so only the next run may try it again.
            let can_repeat = attempt < self.attempts && method != Method::POST;
            let response = match sent {
                Ok(response) => response,
                Err(_) if can_repeat => {
                    tokio::time::sleep(http::backoff(attempt)).await;
                    continue;
                }
                Err(error) => bail!("{request} failed: {}", http::root_cause(&error)),
            };
            let (status, asked) = (response.status().as_u16(), asked_wait(response.headers()));
            let bytes = http::body(response, MAX_BODY_BYTES)
                .await?
                .context("the forge's reply is too large")?;
            let value = if bytes.is_empty() {
                Some(Value::Null)
            } else {
                serde_json::from_slice(&bytes).ok()
            };
            let is_limited = status == 429 || status == 403 && asked.is_some();
            let wait = asked.unwrap_or(http::backoff(attempt));
            match value {
                Some(value) if (200..300).contains(&status) && status != 203 => {
                    // Azure asks for a pause in a reply that succeeded.
                    tokio::time::sleep(asked.unwrap_or_default().min(Duration::from_secs(5))).await;
                    return Ok(value);
                }
                _ if wait <= LONGEST_WAIT
                    && (is_limited && attempt < self.attempts || status >= 500 && can_repeat) =>
                {
                    tokio::time::sleep(wait).await;
                }
                value => {
                    return Err(Refusal {
                        request,
                        status,
                        message: message(&value.unwrap_or_default()),
                    }
                    .into());
                }
            }
        }
        unreachable!("the loop has no end")
    }

    pub async fn get(&self, route: &str) -> Result<Value> {
        self.send(Method::GET, route, None).await
    }

    pub async fn post(&self, route: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, route, Some(&body)).await
    }

    /// For a request whose reply says nothing.
    pub async fn write(&self, method: Method, route: &str, body: Value) -> Result<()> {
        self.send(method, route, Some(&body).filter(|body| !body.is_null())).await.map(drop)
    }

    /// Every page of a list, numbered from 1. Some routes ignore the number and some cap the size.
    pub async fn list(&self, route: &str, size: &str) -> Result<Vec<Value>> {
        let (mut all, mut longest) = (Vec::<Value>::new(), 0);
        for page in 1..=MAX_PAGES {
            let joiner = if route.contains('?') { '&' } else { '?' };
            let Value::Array(items) =
                self.get(&format!("{route}{joiner}{size}&page={page}")).await?
            else {
                return Ok(all);
            };
            if items.is_empty() || items.first() == all.first() {
                return Ok(all);
            }
            let is_last = items.len() < longest;
            longest = items.len();
            all.extend(items);
            if is_last {
                return Ok(all);
            }
        }
        bail!("{route} has more than {MAX_PAGES} pages")
    }
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let until_reset = reset
        .map(|at| Duration::from_secs((at - jiff::Timestamp::now().as_second()).max(1) as u64));
    http::retry_after(headers).or(until_reset)
}

fn message(body: &Value) -> String {
    let parts = [&body["message"], &body["error"]["message"], &body["errors"]]
        .into_iter()
        .filter(|it| !it.is_null());
    let text: Vec<_> =
        parts.map(|part| part.as_str().map_or_else(|| part.to_string(), String::from)).collect();
    crate::agent::one_line(
        if text.is_empty() { "no reason given".into() } else { text.join(" ") }.as_str(),
        300,
    )
}
