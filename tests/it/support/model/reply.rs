//! What a script can answer, in no provider's format.

use std::time::Duration;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Seen;

/// A finding of severity `high` with no fix. Set its fields to get another.
pub fn finding(path: &str, quote: &str, title: &str) -> Value {
    json!({
        "path": path, "line": 1, "quote": quote, "severity": "high", "category": "correctness",
        "title": title, "detail": format!("{title}."), "replacement": null, "evidence": [],
    })
}

/// Keeps replies back until it is released.
#[derive(Clone, Default)]
pub struct Hold(pub(super) CancellationToken);

impl Hold {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn release(&self) {
        self.0.cancel();
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Ending {
    #[default]
    Done,
    CutOff,
    Refusal,
    /// An error event follows the content.
    Error,
    /// The stream closes before its last events.
    Broken,
    /// The stream stays open before its last events.
    Stall,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) text: String,
    /// Names, and arguments as JSON text.
    pub(super) calls: Vec<(String, String)>,
    pub(super) ending: Ending,
    /// Sent as it is, in place of a turn.
    pub(super) raw: Option<(u16, Option<String>)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) hold: Option<Hold>,
    pub(super) pause: Duration,
    pub(super) unstreamed: bool,
    pub(super) usage: Option<(u64, u64)>,
}

impl Reply {
    pub fn findings(findings: impl IntoIterator<Item = Value>) -> Self {
        let findings: Vec<Value> = findings.into_iter().collect();
        Self::call("submit_review", json!({"summary": "Reviewed.", "findings": findings}))
    }

    pub fn clean() -> Self {
        Self::findings([])
    }

    /// One of `keep`, `downgrade` or `refute` for each finding, in order.
    pub fn verdicts<'a>(verdicts: impl IntoIterator<Item = &'a str>) -> Self {
        let entry =
            |(index, verdict)| json!({"index": index, "verdict": verdict, "reason": "Checked."});
        let verdicts: Vec<Value> = verdicts.into_iter().enumerate().map(entry).collect();
        Self::call("submit_verdicts", json!({"verdicts": verdicts}))
    }

    pub fn keep(count: usize) -> Self {
        Self::verdicts(vec!["keep"; count])
    }

    /// Those of `findings` whose quote is in the prompt, or the verdicts that keep them.
    pub fn reporting(seen: &Seen, findings: &[Value]) -> Self {
        let quoted = |finding: &&Value| {
            let quote = finding["quote"].as_str().unwrap_or_default();
            quote.lines().all(|line| seen.prompt.contains(line.trim()))
        };
        let shown = findings.iter().filter(quoted);
        if seen.is_verification() {
            Self::keep(shown.count())
        } else {
            Self::findings(shown.cloned())
        }
    }

    /// A tool call. Where the request offers no tools, its arguments go out as text.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.to_owned(), arguments.to_string()));
        self
    }

    /// A tool call whose arguments need not be JSON.
    pub fn raw_call(name: &str, arguments: &str) -> Self {
        Self { calls: vec![(name.to_owned(), arguments.to_owned())], ..Self::default() }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn empty() -> Self {
        Self::default()
    }

    pub fn refusal() -> Self {
        Self { ending: Ending::Refusal, ..Self::default() }
    }

    /// An HTTP error in the provider's format.
    pub fn status(status: u16, message: &str) -> Self {
        Self { raw: Some((status, None)), ..Self::text(message) }
    }

    /// Exactly this status and body.
    pub fn http(status: u16, body: impl ToString) -> Self {
        Self { raw: Some((status, Some(body.to_string()))), ..Self::default() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Ends at the output limit.
    pub fn cut_off(self) -> Self {
        Self { ending: Ending::CutOff, ..self }
    }

    /// Ends with a server error inside the 200.
    pub fn then_error(self) -> Self {
        Self { ending: Ending::Error, ..self }
    }

    /// Closes the stream before its end.
    pub fn broken_off(self) -> Self {
        Self { ending: Ending::Broken, ..self }
    }

    /// Goes silent for good before the stream's end.
    pub fn stalled(self) -> Self {
        Self { ending: Ending::Stall, ..self }
    }

    /// Spreads the stream over at least this long.
    pub fn dripping(self, over: Duration) -> Self {
        Self { pause: over, ..self }
    }

    /// Sends nothing until `hold` is released.
    pub fn held(self, hold: &Hold) -> Self {
        Self { hold: Some(hold.clone()), ..self }
    }

    /// One JSON body, though the request asked for a stream.
    pub fn unstreamed(self) -> Self {
        Self { unstreamed: true, ..self }
    }

    /// Reports these counts, none cached, in place of one token for four bytes.
    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }
}
