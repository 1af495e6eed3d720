//! Sorts a provider's errors by what can be done about them.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Fault;
use crate::finding::{Failure, FailureKind};
use crate::http;

const NO_CREDIT: [&str; 6] =
    ["insufficient_quota", "perday", "credit balance", "spend limit", "spend cap", "usage limit"];
const TOO_LARGE: [&str; 6] = [
    "context_length_exceeded",
    "exceed_context_size",
    "prompt is too long",
    "exceeds the context length",
    "exceeds the maximum number of tokens",
    "maximum context length",
];

/// The provider's own words, on one short line.
pub fn message(body: &Value) -> String {
    let places =
        [&body["error"]["message"], &body["error"], &body["message"], &body["detail"], body];
    let text = places.into_iter().find_map(Value::as_str).unwrap_or("");
    // A proxy's error page says nothing that the status does not.
    let text = if text.trim_start().starts_with('<') { "" } else { text };
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.trim_end_matches('.').chars().filter(|c| !c.is_control()).take(300).collect()
}

/// `status` is 200 for an error inside a stream.
pub fn sort(who: &str, status: u16, headers: &HeaderMap, body: &Value) -> Fault {
    let all = body.to_string().to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| all.contains(word));
    let inner = body["error"]["code"].as_u64().filter(|code| (400..600).contains(code));
    let code = if status == 200 { inner.map_or(500, |code| code as u16) } else { status };
    let should_retry = headers.get("x-should-retry").map(|value| value == "true");
    let (kind, cure) = match code {
        _ if code == 413 || says(&TOO_LARGE) => {
            (FailureKind::TooLarge, "Use a model with a larger context, or set `context_tokens`")
        }
        _ if code == 402 || says(&NO_CREDIT) => {
            (FailureKind::Refused, "Add credit or wait for the quota to renew, then review again")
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
    let what = if status == 200 { "sent an error".into() } else { format!("answered {status}") };
    let cause = format!("{who} {what}: {}", message(body));
    Fault {
        failure: Failure::new(kind, cause.trim_end_matches([':', ' ']), cure),
        retry_after: http::retry_after(headers).or_else(|| delay_in(body)),
        is_billed: status == 200,
        lacks_tools: code < 500
            && says(&["not support tool", "support tool use", "enable-auto-tool-choice"]),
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
