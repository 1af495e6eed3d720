//! Every setting, with its default. The doc comments are the reference that users read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Severity;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Who reviews. With `none`, only the built-in checks run.
    pub provider: Provider,
    /// The model that reviews. Each hosted provider has a default.
    pub model: Option<String>,
    /// The model that tries to refute findings. Defaults to `model`.
    pub verify_model: Option<String>,
    /// The model for small changes and for reading a reply given in prose.
    pub light_model: Option<String>,
    /// The provider's address.
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// A command that prints the key.
    pub api_key_command: Option<String>,
    /// How hard the model reasons, in the provider's own words. Sent only when set.
    pub effort: Option<String>,
    /// The most tokens in one reply.
    pub max_output_tokens: Option<u32>,
    /// The model's context size. Read from llama.cpp and Ollama when not set.
    pub context_tokens: Option<u32>,
    /// Whether the model can call tools. Read from llama.cpp and Ollama when not set.
    pub tool_calls: Option<bool>,
    /// The branch or commit to compare with. Detected when not set.
    pub base: Option<String>,
    /// What starts a review in the editor.
    pub trigger: Trigger,
    /// How long a change must be still before it is reviewed.
    pub debounce_ms: u64,
    /// Whether a second pass tries to refute each finding.
    pub verify: bool,
    /// Findings below this are not shown.
    pub min_severity: Severity,
    /// When set, only files that match one of these globs are reviewed.
    pub include: Vec<String>,
    /// Globs of files that are never reviewed or sent.
    pub exclude: Vec<String>,
    /// Uncached input plus output tokens a day, across all repositories and processes.
    pub daily_token_budget: u64,
    /// US dollars a day, where the model's price is known.
    pub daily_usd_budget: f64,
    /// Uncached input plus output tokens for one review.
    pub review_token_budget: u64,
    /// US dollars for one review, where the model's price is known.
    pub review_usd_budget: Option<f64>,
    /// Prices by model name, in place of the built-in ones.
    pub prices: BTreeMap<String, Price>,
    /// Spaces requests out, for a plan with a quota per minute.
    pub requests_per_minute: Option<u32>,
    /// With `warn`, a spent budget does not fail the gate.
    pub on_budget: OnBudget,
    /// How many times a request is tried.
    pub retry_attempts: u32,
    /// How many seconds a request may go without a byte.
    pub request_timeout_s: u64,
    /// How many reviews run at once.
    pub concurrency: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            provider: Provider::None,
            model: None,
            verify_model: None,
            light_model: None,
            base_url: None,
            api_key_env: None,
            api_key_command: None,
            effort: None,
            max_output_tokens: None,
            context_tokens: None,
            tool_calls: None,
            base: None,
            trigger: Trigger::Idle,
            debounce_ms: 3000,
            verify: true,
            min_severity: Severity::Low,
            include: Vec::new(),
            exclude: Vec::new(),
            daily_token_budget: 2_000_000,
            daily_usd_budget: 5.0,
            review_token_budget: 1_000_000,
            review_usd_budget: None,
            prices: BTreeMap::new(),
            requests_per_minute: None,
            on_budget: OnBudget::Fail,
            retry_attempts: 3,
            request_timeout_s: 60,
            concurrency: 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    None,
    Anthropic,
    Openai,
    Gemini,
    Ollama,
    OpenaiCompatible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    /// A pause in typing, or a save.
    Idle,
    /// A save.
    Save,
    /// The review command only.
    Manual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnBudget {
    Fail,
    Warn,
}

/// US dollars per million tokens. Cache prices default to `input`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}
