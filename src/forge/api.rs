//! JSON over HTTP to one forge, with its rate limits and pages.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, Url};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use crate::config::Settings;
use crate::http;

const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 200;
const MAX_REDIRECTS: usize = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// What GitHub asks for when a rate limit names no time.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);
/// GitHub asks for a second between writes when there are many. A usual review makes seven.
const UNPACED_WRITES: usize = 10;
const WRITE_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("{request} answered {status}: {message}{}", self.cure())]
pub struct Refusal {
    request: String,
    pub status: u16,
    pub message: String,
    is_rate_limit: bool,
}

impl Refusal {
    fn cure(&self) -> &'static str {
        match self.status {
            _ if self.is_rate_limit => ". That is a rate limit, so try again later",
            _ if self.message.contains("TF401019") => {
                ". Check the repository's name. A pipeline's token reaches only the repositories \
                 that its job checks out, so the job needs `checkout: self`"
            }
            301 | 307 | 308 => ". The address has moved, so check `forge_url` and the remote",
            203 | 302 | 401 => ". Check the forge's token and `forge_url`",
            403 | 404 => {
                ". Check the repository's name, and that the token may read and write its pull requests"
            }
            _ => "",
        }
    }
}

/// `Ok(None)` when the forge refused with one of `statuses`. A rate limit stays an error, since
/// its 403 says nothing about what the token may do.
pub fn unless<T>(result: Result<T>, statuses: &[u16]) -> Result<Option<T>> {
    let refusal = result.as_ref().err().and_then(|error| error.downcast_ref::<Refusal>());
    if refusal.is_some_and(|refusal| !refusal.is_rate_limit && statuses.contains(&refusal.status)) {
        return Ok(None);
    }
    result.map(Some)
}

struct ApiResponse {
    status: u16,
    headers: HeaderMap,
    /// `None` if it is not JSON, as a sign-in page is not.
    body: Option<Value>,
}

impl ApiResponse {
    fn asked_wait(&self) -> Option<Duration> {
        let number = |name: &str| self.headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let seconds = reset.map(|at| at.saturating_sub(jiff::Timestamp::now().as_second()).max(1));
        let until_reset = seconds.map(|seconds| Duration::from_secs(seconds as u64));
        http::retry_after(&self.headers).or(until_reset)
    }

    /// How long to wait, if this is a rate limit. GitHub's can be a 403 that only its words tell
    /// from a missing permission.
    fn rate_limit(&self) -> Option<Duration> {
        let says_so = || self.message().to_lowercase().contains("rate limit");
        match (self.status, self.asked_wait()) {
            (403 | 429, Some(wait)) => Some(wait),
            (429, None) => Some(UNSTATED_WAIT),
            (403, None) if says_so() => Some(UNSTATED_WAIT),
            _ => None,
        }
    }

    fn message(&self) -> String {
        let body = self.body.as_ref().unwrap_or(&Value::Null);
        let mut parts = Vec::new();
        for part in [&body["message"], &body["error"]["message"], &body["errors"]] {
            match part {
                Value::Null => {}
                Value::String(text) => parts.push(text.clone()),
                other => parts.push(other.to_string()),
            }
        }
        if parts.is_empty() {
            return "no reason given".into();
        }
        crate::agent::one_line(&parts.join(" "), 300)
    }
}

#[derive(Default)]
struct Writes {
    count: usize,
    last: Option<Instant>,
}

pub struct Api {
    client: reqwest::Client,
    base: String,
    attempts: u32,
    /// Kept only for a forge that wants a pause between them.
    writes: Option<Mutex<Writes>>,
}

impl Api {
    pub fn new(base: String, authorization: &str, settings: &Settings) -> Result<Self> {
        let mut authorization: HeaderValue = authorization.parse()?;
        authorization.set_sensitive(true);
        let headers = HeaderMap::from_iter([
            (AUTHORIZATION, authorization),
            (ACCEPT, "application/json".parse()?),
        ]);
        let url = base.parse().context("`forge_url` is not an address")?;
        let client = http::builder(&url, Duration::from_secs(settings.request_timeout_s))
            .default_headers(headers)
            .build()?;
        Ok(Self { client, base, attempts: settings.retry_attempts.max(1), writes: None })
    }

    pub fn with_paced_writes(self) -> Self {
        Self { writes: Some(Mutex::default()), ..self }
    }

    /// `route` follows the base, or is a whole address on the same host.
    pub async fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Value> {
        let Some(writes) = self.writes.as_ref().filter(|_| method != Method::GET) else {
            return self.send_with_retries(method, route, body).await;
        };
        let mut writes = writes.lock().await;
        if let Some(last) = writes.last.filter(|_| writes.count >= UNPACED_WRITES) {
            sleep_until(last + WRITE_PAUSE).await;
        }
        let result = self.send_with_retries(method, route, body).await;
        *writes = Writes { count: writes.count + 1, last: Some(Instant::now()) };
        result
    }

    /// A GraphQL query is a POST too, but only a mutation writes.
    pub async fn graphql(&self, url: &str, query: &str, variables: Value) -> Result<Value> {
        let body = json!({"query": query, "variables": variables});
        if query.starts_with("mutation") {
            self.post(url, body).await
        } else {
            self.send_with_retries(Method::POST, url, Some(&body)).await
        }
    }

    async fn send_with_retries(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<Value> {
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
        let mut attempt = 0;
        loop {
            attempt += 1;
            let has_tries_left = attempt < self.attempts;
            // A POST that failed on the way may have landed, so only the next run may try it again.
            let can_repeat = has_tries_left && method != Method::POST;
            let response = match self.follow_redirects(&method, url.clone(), body).await {
                Ok(response) => response,
                Err(_) if can_repeat => {
                    sleep(http::backoff(attempt)).await;
                    continue;
                }
                Err(error) => bail!("{request} failed: {}", http::root_cause(&error)),
            };
            let mut answer = read(response).await?;
            let status = answer.status;
            if (200..300).contains(&status)
                && status != 203
                && let Some(value) = answer.body.take()
            {
                // Azure asks for a pause in a reply that succeeded.
                sleep(answer.asked_wait().unwrap_or_default().min(Duration::from_secs(5))).await;
                return Ok(value);
            }
            let rate_limit = answer.rate_limit();
            let is_rate_limit = rate_limit.is_some();
            let wait = rate_limit.or(answer.asked_wait()).unwrap_or(http::backoff(attempt));
            let may_pass = is_rate_limit && has_tries_left || status >= 500 && can_repeat;
            if !may_pass || wait > LONGEST_WAIT {
                bail!(Refusal { request, status, message: answer.message(), is_rate_limit });
            }
            sleep(wait).await;
        }
    }

    /// A renamed repository's routes redirect. The token follows only within the same API.
    async fn follow_redirects(
        &self,
        method: &Method,
        mut url: Url,
        body: Option<&Value>,
    ) -> reqwest::Result<reqwest::Response> {
        let mut redirects = 0;
        loop {
            let mut request = self.client.request(method.clone(), url);
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request.send().await?;
            match self.redirect_of(&response) {
                Some(next) if redirects < MAX_REDIRECTS => url = next,
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }

    fn redirect_of(&self, response: &reqwest::Response) -> Option<Url> {
        if !matches!(response.status().as_u16(), 301 | 302 | 307 | 308) {
            return None;
        }
        let next = response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()?;
        let base = Url::parse(&format!("{}/", self.base)).ok()?;
        next.as_str().starts_with(base.as_str()).then_some(next)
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

async fn read(response: reqwest::Response) -> Result<ApiResponse> {
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let bytes =
        http::body(response, MAX_BODY_BYTES).await?.context("the forge's reply is too large")?;
    let body =
        if bytes.is_empty() { Some(Value::Null) } else { serde_json::from_slice(&bytes).ok() };
    Ok(ApiResponse { status, headers, body })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_that_names_no_time_is_a_minute_and_a_missing_permission_is_none() {
        let wait = |status, message: &str| {
            let body = Some(json!({"message": message}));
            ApiResponse { status, headers: HeaderMap::new(), body }.rate_limit()
        };
        let minute = Some(Duration::from_secs(60));
        assert_eq!(wait(403, "You have exceeded a secondary rate limit."), minute);
        assert_eq!(wait(429, "Retry later"), minute);
        assert_eq!(wait(403, "Resource not accessible by integration"), None);
    }
}
