//! One turn with a provider, masked and metered at a single exit: [`Client::turn`].

mod budget;
mod catalog;
mod client;
mod conversation;
mod endpoint;
mod errors;
mod meter;
mod quirks;
mod relay;
mod server;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

pub use catalog::{Tokens, has_prices, model_name};
pub use client::Client;
pub use conversation::{Call, CallResult, Conversation, Role, Turn, estimate_tokens};
pub use endpoint::{Endpoint, usual_key_variables};
pub use meter::Meter;
pub use relay::Relay;
pub use server::local_models;

use crate::finding::Failure;
use quirks::{Quirk, Quirks};

/// What the model layer needs from a door.
#[derive(Clone)]
pub struct Host {
    /// Tells the user of a retry or a wait.
    pub notify: Arc<dyn Fn(String) + Send + Sync>,
    /// The editor's own models, where it has any.
    pub relay: Option<Relay>,
}

impl Default for Host {
    fn default() -> Self {
        Self { notify: Arc::new(|notice| tracing::info!("{notice}")), relay: None }
    }
}

#[async_trait]
trait Model: Send + Sync {
    async fn answer(&self, request: &Request<'_>) -> Result<Completion, Fault>;

    /// What the server says of `model`, where it says anything.
    async fn limits(&self, model: &str) -> Limits;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub context_tokens: Option<u32>,
    pub tool_calls: Option<bool>,
}

struct Request<'a> {
    conversation: &'a Conversation,
    max_output: u32,
    context_tokens: Option<u32>,
    effort: Option<&'a str>,
    quirks: &'a Quirks,
    /// Is told how many tokens have arrived so far.
    on_output: &'a (dyn Fn(u64) + Sync),
}

#[derive(Default)]
struct Completion {
    /// The turn in the provider's format.
    raw: Value,
    turn: Turn,
    ending: Ending,
    tokens: Tokens,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Ending {
    Done,
    CutOff,
    /// Refused or filtered, in the provider's word.
    Withheld(String),
    /// The stream stopped with no reason given.
    #[default]
    BrokenOff,
}

/// A request that gave no answer.
struct Fault {
    failure: Failure,
    retry_after: Option<Duration>,
    /// The model may have begun, so the prompt counts as spent.
    is_billed: bool,
    /// What the server found wrong with the request itself, in lower case.
    complaint: Option<String>,
    /// What the complaint teaches.
    quirk: Option<Quirk>,
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self { failure, retry_after: None, is_billed: false, complaint: None, quirk: None }
    }
}
