//! A scripted model on a loopback port. One script speaks every provider's wire format, and the
//! server rejects what the real services reject.
//!
//! ```ignore
//! let model = ScriptedModel::start(|seen| match seen.turn {
//!     _ if seen.is_verification() => Reply::keep(1),
//!     0 => Reply::call("read_file", json!({"path": "src/stats.py"})),
//!     _ => Reply::findings([finding("src/stats.py", "total / count", "Divides by zero")]),
//! });
//! model.connect(&mut sandbox);
//! sandbox.run(&["review"]).exits(1);
//! assert_eq!(model.reviews().len(), 1);
//! ```

mod render;
mod reply;
mod seen;
mod server;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

pub use reply::{Hold, Reply, finding};
pub use seen::Seen;
use serde_json::Value;
use server::{Log, Shared};
use tokio::sync::oneshot;

use super::sandbox::Sandbox;

/// The key that `env` sets.
pub const KEY: &str = "key-for-the-scripted-model";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Chat,
    Anthropic,
    Responses,
    Gemini,
    Ollama,
}

impl Wire {
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Anthropic, Self::Responses, Self::Gemini, Self::Ollama];

    pub fn provider(self) -> &'static str {
        match self {
            Self::Chat => "openai-compatible",
            Self::Anthropic => "anthropic",
            Self::Responses => "openai",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }
}

/// Token counts as the server reported them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Billed {
    /// Includes `cached` and `written`.
    pub input: u64,
    pub cached: u64,
    pub written: u64,
    pub output: u64,
}

/// Stops when dropped, and fails the test then if it had to reject a request.
pub struct ScriptedModel {
    wire: Wire,
    port: u16,
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

impl ScriptedModel {
    /// An `openai-compatible` server.
    pub fn start(script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::speaking(Wire::Chat, script)
    }

    pub fn speaking(wire: Wire, script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::new(Shared::new(wire, Box::new(script)));
        let (stop, stopped) = oneshot::channel();
        let state = shared.clone();
        std::thread::spawn(move || server::run(listener, state, stopped));
        Self { wire, port, shared, _stop: stop }
    }

    /// Reports those of `findings` whose quote is in the prompt, and keeps them when verifying.
    pub fn reporting(findings: impl IntoIterator<Item = Value>) -> Self {
        let findings: Vec<Value> = findings.into_iter().collect();
        Self::start(move |seen| Reply::reporting(seen, &findings))
    }

    pub fn base_url(&self) -> String {
        let version = if matches!(self.wire, Wire::Chat | Wire::Responses) { "/v1" } else { "" };
        format!("http://127.0.0.1:{}{version}", self.port)
    }

    /// The variables that point the binary at this server.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("SIDELONG_PROVIDER", self.wire.provider().to_owned()),
            ("SIDELONG_BASE_URL", self.base_url()),
            ("SIDELONG_MODEL", "scripted".to_owned()),
            ("SIDELONG_API_KEY", KEY.to_owned()),
        ]
    }

    pub fn connect(&self, sandbox: &mut Sandbox) {
        for (name, value) in self.env() {
            sandbox.set_env(name, value);
        }
    }

    /// Answers a route such as llama.cpp's `/props`. Any other gives 404.
    pub fn route(&self, path: &str, body: Value) {
        self.shared.log().routes.insert(path.to_owned(), body);
    }

    /// Every request for a turn so far.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.log().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.shared.log().requests.len()
    }

    /// The first request of each review.
    pub fn reviews(&self) -> Vec<Seen> {
        self.requests().into_iter().filter(|seen| seen.is_review() && seen.turn == 0).collect()
    }

    /// The sum over every reply that was begun.
    pub fn billed(&self) -> Billed {
        self.shared.log().billed
    }

    #[track_caller]
    pub fn wait_for_hangups(&self, count: usize) {
        self.wait("hangups", count, |log| log.hangups);
    }

    #[track_caller]
    fn wait(&self, what: &str, wanted: usize, count: impl Fn(&Log) -> usize) {
        let (changed, patience) = (&self.shared.changed, Duration::from_secs(90));
        let waited = changed.wait_timeout_while(self.shared.log(), patience, |l| count(l) < wanted);
        let reached = count(&waited.unwrap().0);
        assert!(reached >= wanted, "the model saw {reached} {what}, not {wanted}");
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let rejected = std::mem::take(&mut self.shared.log().rejected);
        assert!(std::thread::panicking() || rejected.is_empty(), "rejected: {rejected:?}");
    }
}
