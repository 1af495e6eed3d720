//! Sorts a provider's errors by what can be done about them.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Fault;
use super::quirks::context_size;
use crate::finding::{Failure, FailureKind};
use crate::http;
use crate::text::json::list;

const NO_CREDIT: [&str; 6] =
    ["insufficient_quota", "perday", "credit balance", "spend limit", "spend cap", "usage limit"];
/// Besides the wordings that give the size, which `context_size` knows.
const TOO_LARGE: [&str; 12] = [
    "context_length_exceeded",
    "exceed_context_size",
    "prompt is too long",
    "input is too long",
    "exceeds the context",
    "exceed context limit",
    "exceeds the available context",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "reduce the length of the messages",
    "request too large",
    "n_ctx",
];
/// The model wrote a call that the server could not read, and may not the next time.
const SLIPS: [&str; 4] =
    ["tool_use_failed", "output_parse_failed", "json_validate_failed", "error parsing tool call"];
/// Fields in which an error repeats the request or the reply, whose words could be anything.
const ECHOES: [&str; 3] = ["input", "body", "failed_generation"];

/// The provider's own words, wherever it or a gateway has put them.
fn reason(body: &Value) -> String {
    let parts: Vec<String> = match body {
        Value::String(text) => {
            return match serde_json::from_str(text) {
                Ok(inner @ (Value::Object(_) | Value::Array(_))) => reason(&inner),
                // A proxy's error page says nothing that the status does not.
                _ if text.trim_start().starts_with('<') => String::new(),
                _ => text.trim().into(),
            };
        }
        Value::Array(errors) => errors.iter().map(reason).collect(),
        Value::Object(_) => {
            // OpenRouter's own message is only "Provider returned error".
            let upstream = reason(&body["metadata"]["raw"]);
            if !upstream.is_empty() {
                return upstream;
            }
            let fields = ["error", "message", "msg", "detail", "errors", "error_description"];
            fields.iter().map(|field| reason(&body[field])).collect()
        }
        _ => return String::new(),
    };
    let mut parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.dedup();
    let text = parts.join("; ");
    // Servers that validate with Pydantic name the field apart from the complaint.
    let place: Vec<&str> = list(&body["loc"]).iter().filter_map(Value::as_str).collect();
    match body["param"].as_str() {
        _ if !place.is_empty() => format!("{}: {text}", place.join(".")),
        Some(param) if !text.contains(param) && param != "None" => format!("{param}: {text}"),
        _ => text,
    }
}

fn without_echoes(value: &Value) -> Value {
    match value {
        Value::Array(values) => values.iter().map(without_echoes).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !ECHOES.contains(&name.as_str()));
            kept.map(|(name, value)| (name.clone(), without_echoes(value))).collect()
        }
        _ => value.clone(),
    }
}

/// `status` is 200 for an error inside a stream. The cause is whole: mask it before cutting it.
pub fn sort(who: &str, status: u16, headers: &HeaderMap, body: &Value) -> Fault {
    // Google wraps a stream's error in a list.
    let body = without_echoes(list(body).first().unwrap_or(body));
    let all = body.to_string().to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| all.contains(word));
    let code = if status == 200 { status_in(&body) } else { status };
    let should_retry = headers.get("x-should-retry").map(|value| value == "true");
    let (kind, cure) = match code {
        // First, since such an error may quote the model, whose words could be anything.
        _ if says(&SLIPS) => (FailureKind::Unavailable, "Review again, or try another `model`"),
        _ if code == 413 || says(&TOO_LARGE) || context_size(&all).is_some() => {
            (FailureKind::TooLarge, "Use a model with a larger context, or set `context_tokens`")
        }
        _ if code == 402 || says(&NO_CREDIT) => {
            (FailureKind::Refused, "Add credit or wait for the quota to renew, then review again")
        }
        400 if says(&["anthropic-workspace-id"]) => {
            (FailureKind::Refused, "Set ANTHROPIC_WORKSPACE_ID to your workspace's id")
        }
        _ if matches!(code, 401 | 403) || says(&["api_key_invalid"]) => {
            (FailureKind::Refused, "Check the key, then review again")
        }
        _ if should_retry.unwrap_or(matches!(code, 408 | 409 | 429 | 500..)) => match code {
            429 => (FailureKind::Unavailable, "Set `requests_per_minute` to your plan's quota"),
            _ => (FailureKind::Unavailable, "Review again in a while"),
        },
        300..400 => (FailureKind::Refused, "Set `base_url` to the address that it redirects to"),
        404 => (FailureKind::Refused, "Check `model` and `base_url`"),
        _ => (FailureKind::BadReply, "Check `model`, `effort` and `max_output_tokens`"),
    };
    let mut reason = reason(&body);
    if reason.is_empty() && body.as_object().is_some_and(|fields| !fields.is_empty()) {
        reason = body.to_string();
    }
    let what = if status == 200 { "sent an error".into() } else { format!("answered {status}") };
    let cause = format!("{who} {what}: {reason}");
    // Outages and refused keys say nothing of the request. A chat template's complaint comes as a
    // 500, and OpenRouter's "no endpoints support tool use" as a 404.
    let is_about_request = matches!(kind, FailureKind::BadReply | FailureKind::TooLarge)
        || code == 404
        || says(&["system role", "roles must alternate", "--jinja", "single tool-call"]);
    Fault {
        is_billed: status == 200 && !is_about_request || says(&SLIPS),
        failure: Failure::new(kind, cause.trim_end_matches([':', ' ', '.']), cure),
        retry_after: http::retry_after(headers).or_else(|| delay_in(&body)),
        complaint: is_about_request.then(|| reason.to_lowercase()),
        quirk: None,
    }
}

/// The status that an error inside a stream stands for.
fn status_in(body: &Value) -> u16 {
    let code = &body["error"]["code"];
    let number = code.as_u64().or_else(|| code.as_str()?.parse().ok());
    match number.filter(|number| (400..600).contains(number)) {
        Some(number) => number as u16,
        None if body["error"]["type"] == "invalid_request_error" => 400,
        None => 500,
    }
}

/// Gemini gives the wait in the body.
fn delay_in(body: &Value) -> Option<Duration> {
    let details = body["error"]["details"].as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

pub fn unreachable(who: &str, error: &reqwest::Error) -> Fault {
    let cause = http::root_cause(error);
    let (cause, cure) = match (error.is_connect(), error.is_timeout()) {
        (true, _) if cause.contains("certificate") => (
            format!("Cannot trust {who}: {cause}"),
            "Add your certificate authority to the system's, or set SSL_CERT_FILE",
        ),
        (true, _) => (
            format!("Cannot reach {who}: {cause}"),
            "Check the network, `base_url` and that the server is running",
        ),
        (_, true) => (format!("{who} went silent"), "For a slow model, raise `request_timeout_s`"),
        _ => (format!("The reply from {who} broke off: {cause}"), "Review again in a while"),
    };
    let fault = Fault::from(Failure::new(FailureKind::Unavailable, cause, cure));
    Fault { is_billed: !error.is_connect(), ..fault }
}
