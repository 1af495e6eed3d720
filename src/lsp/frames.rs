//! Stands between the editor and the framework, which stops at one bad frame and not at `exit`.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// A larger message is skipped unread.
const MAX_FRAME_BYTES: u64 = 16 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

#[derive(Deserialize)]
struct Envelope {
    jsonrpc: Option<String>,
    method: Option<String>,
    id: Option<Value>,
    params: Option<IgnoredAny>,
}

/// Copies the frames that the framework can read. Returns whether `shutdown` was among them.
pub async fn pass_on(input: impl AsyncRead + Unpin, mut output: impl AsyncWrite + Unpin) -> bool {
    let (mut input, mut was_shut_down) = (BufReader::new(input), false);
    while let Some(length) = read_length(&mut input).await {
        let mut body = Vec::new();
        let kept = if length > MAX_FRAME_BYTES { MAX_HEADER_BYTES } else { length };
        let is_read = (&mut input).take(kept).read_to_end(&mut body).await.is_ok()
            && tokio::io::copy(&mut (&mut input).take(length - kept), &mut tokio::io::sink())
                .await
                .is_ok();
        let text = String::from_utf8_lossy(&body);
        let message = if kept < length { closed_instead(&text) } else { checked(&text) };
        let Some((method, body)) = message.filter(|_| is_read) else {
            tracing::warn!(
                "skipping a message of {length} bytes that is too large or not JSON-RPC"
            );
            continue;
        };
        was_shut_down |= method == "shutdown";
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        if method == "exit" || output.write_all(frame.as_bytes()).await.is_err() {
            break;
        }
    }
    was_shut_down
}

/// Reads up to the next body, past anything that is not a header. `None` at the end of input.
async fn read_length(input: &mut (impl AsyncBufReadExt + Unpin)) -> Option<u64> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        (&mut *input)
            .take(MAX_HEADER_BYTES)
            .read_until(b'\n', &mut line)
            .await
            .ok()
            .filter(|read| *read > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once("content-length:") {
            Some((_, number)) => length = number.trim().parse().ok(),
            None if line.trim().is_empty() && length.is_some() => return length,
            None => {}
        }
    }
}

/// The method, and a body that the framework takes.
fn checked(text: &str) -> Option<(String, String)> {
    let text = without_lone_surrogates(text);
    // A whole parse, since skipping over values would not notice nesting too deep for the framework.
    let value: Value = serde_json::from_str(&text).ok()?;
    let envelope =
        Envelope::deserialize(&value).ok().filter(|it| it.jsonrpc.as_deref() == Some("2.0"))?;
    envelope.id.as_ref().is_none_or(|id| id.is_i64() || id.is_string()).then_some(())?;
    match envelope.method {
        Some(method) if envelope.params.is_none() => {
            let id = envelope.id.map(|id| format!(r#","id":{id}"#)).unwrap_or_default();
            Some((method.clone(), format!(r#"{{"jsonrpc":"2.0","method":{}{id}}}"#, json!(method))))
        }
        Some(method) => Some((method, text)),
        None => {
            let result =
                if value["error"].is_null() { value["result"].clone() } else { Value::Null };
            Some((
                String::new(),
                json!({"jsonrpc": "2.0", "id": envelope.id?, "result": result}).to_string(),
            ))
        }
    }
}

/// Once an edit is skipped, our copy of its document is wrong, so the document is let go.
fn closed_instead(start: &str) -> Option<(String, String)> {
    let (_, rest) = start.split_once("\"uri\"")?;
    let uri = serde_json::Deserializer::from_str(rest.trim_start().strip_prefix(':')?)
        .into_iter::<String>()
        .next()?
        .ok()?;
    let method = "textDocument/didClose";
    Some((
        method.into(),
        json!({"jsonrpc": "2.0", "method": method, "params": {"textDocument": {"uri": uri}}})
            .to_string(),
    ))
}

/// JavaScript editors can send half a character. The replacement has its length in UTF-16.
fn without_lone_surrogates(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
            .expect("a fixed pattern")
    });
    if !text.contains("\\ud") && !text.contains("\\uD") {
        return text.into();
    }
    ESCAPE
        .replace_all(text, |found: &Captures| {
            found.get(1).map_or(&found[0], |_| "\\ufffd").to_string()
        })
        .into()
}
