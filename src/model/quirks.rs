//! What one model on one server is known to refuse, and how a request does without it.
//!
//! A refusal teaches one quirk. They are kept in a file, so that every process knows them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text::json::list;
use crate::workspace::replace_file;

/// Servers change, and a refusal costs nothing to meet again.
const MEMORY: Duration = Duration::from_secs(24 * 3600);

/// Parameters that a request can do without: the name, and other words that a refusal has for it.
const OPTIONAL: [(&str, &[&str]); 14] = [
    ("stream_options", &["include_usage"]),
    ("prompt_cache_breakpoint", &[]),
    ("prompt_cache_key", &[]),
    ("cache_control", &[]),
    ("strict", &[]),
    ("response_format", &["json_schema"]),
    ("reasoning_effort", &["effort"]),
    ("effort", &[]),
    ("output_config", &[]),
    ("think", &["thinking"]),
    ("thinkingConfig", &["thinking", "thinking_level", "thinking_config", "thinkinglevel"]),
    ("include", &["encrypted_content"]),
    ("reasoning", &[]),
    ("stream", &["streaming"]),
];

/// The fields of a model's own turn without which it means nothing.
const ESSENTIAL: &str = "role content tool_calls id type function name arguments call_id text input \
    thinking signature data summary encrypted_content";

const REFUSALS: [&str; 10] = [
    "must not",
    "unsupported",
    "not supported",
    "not permitted",
    "not allowed",
    "unknown",
    "unrecognized",
    "unexpected",
    "additional propert",
    "extra fields",
];

const OUTPUT_LIMITS: [&str; 5] = [
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxoutputtokens",
    "max_new_tokens",
];

/// How servers give the size of their context.
static CONTEXT_SIZE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"n_ctx\W{1,3}(\d+)",                          // LM Studio
        r"context length of only (\d+)",               // LM Studio
        r"context length is only (\d+)",               // vLLM
        r"length is \d+ while limit is (\d+)",         // Cerebras
        r"model token limit: (\d+)",                   // Moonshot
        r"available context size \((\d+)",             // llama.cpp
        r"maximum context length (?:is|of) (\d+)",     // OpenAI, vLLM, OpenRouter, SGLang
        r"max_model_len=[a-z_=]*(\d+)",                // vLLM
        r"\+ `max_new_tokens` must be <= (\d+)",       // TGI
        r"with (\d+) maximum context length",          // Mistral
        r"tokens > (\d+) maximum",                     // Anthropic
        r"context limit: \d+ \+ \d+ > (\d+)",          // Anthropic
        r"maximum number of tokens allowed \(?(\d+)",  // Gemini
        r"request too large.* limit (\d+), requested", // A plan's tokens a minute, at Groq and OpenAI
    ];
    Regex::new(&forms.join("|")).expect("a fixed pattern")
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    RefusesParameter(String),
    /// A field of its own replies, when they are sent back.
    RefusesEcho(String),
    RefusesTools,
    RefusesSystemRole,
    /// Beside its own tool calls.
    RefusesEmptyText,
    WantsMaxCompletionTokens,
    WantsResponses,
    ContextTokens(u32),
    OutputTokens(u32),
    /// In one message of the history, as Llama 3's template does.
    RefusesSeveralCalls,
}

impl Quirk {
    /// What a server teaches by refusing `request`. `reason` is in lower case.
    pub fn taught_by(reason: &str, request: &Value, max_output: u32) -> Option<Self> {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
        let words: Vec<&str> = reason.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let names = |name: &str| words.contains(&name.to_lowercase().as_str());
        let is_chat = request.get("messages").is_some();

        if let Some(size) = context_size(reason) {
            return Some(Self::ContextTokens(size));
        }
        if is_chat && says(&["v1/responses", "responses api", "chatcompletion operation does not"])
        {
            return Some(Self::WantsResponses);
        }
        if is_chat && says(&["single tool-call"]) {
            return Some(Self::RefusesSeveralCalls);
        }
        if says(&["not support tool", "support tool use", "enable-auto-tool-choice", "--jinja"])
            || says(&["tool calling", "function calling", "'tools' is", "`tools` is", "tools are"])
                && says(&["not supported", "not enabled"])
        {
            return Some(Self::RefusesTools);
        }
        if (OUTPUT_LIMITS.into_iter().any(names) || says(&["maximum tokens", "max tokens"]))
            && let Some(size) = output_size(reason, max_output)
        {
            return Some(Self::OutputTokens(size));
        }
        if request.get("max_tokens").is_some() && names("max_completion_tokens") {
            return Some(Self::WantsMaxCompletionTokens);
        }
        if request["messages"][0]["role"] == "system"
            && says(&[
                "system role",
                "system message",
                "system prompt",
                "roles must alternate",
                "developer instruction",
                "'system'",
            ])
        {
            return Some(Self::RefusesSystemRole);
        }
        if says(&["non-empty", "not be empty", "is blank"])
            && list(&request["messages"]).iter().any(|message| message["content"] == "")
        {
            return Some(Self::RefusesEmptyText);
        }
        if says(&REFUSALS)
            && let Some(field) = echoed_fields(request).into_iter().find(|field| names(field))
        {
            return Some(Self::RefusesEcho(field));
        }
        for (name, aliases) in OPTIONAL {
            let is_named = names(name) || aliases.iter().any(|alias| names(alias));
            if is_named && remove_parameter(&mut request.clone(), name) {
                return Some(Self::RefusesParameter(name.into()));
            }
        }
        None
    }

    /// Whether the server's word proves it. Any other is a guess until a request succeeds.
    pub fn is_certain(&self) -> bool {
        matches!(self, Self::ContextTokens(_) | Self::RefusesTools)
    }

    fn apply(&self, body: &mut Value) {
        match self {
            Self::RefusesParameter(name) => {
                remove_parameter(body, name);
            }
            Self::RefusesEcho(field) => for_each_echo(body, &mut |echo| {
                remove(echo, field);
            }),
            Self::RefusesEmptyText => for_each_echo(body, &mut |echo| {
                if echo["content"] == "" {
                    remove(echo, "content");
                }
            }),
            Self::RefusesSystemRole => move_system_to_user(body),
            Self::RefusesSeveralCalls => one_call_a_message(body),
            Self::WantsMaxCompletionTokens => {
                if let Some(limit) = remove(body, "max_tokens") {
                    body["max_completion_tokens"] = limit;
                }
            }
            // These shape a request before it has a body.
            Self::RefusesTools | Self::WantsResponses => {}
            Self::ContextTokens(_) | Self::OutputTokens(_) => {}
        }
    }
}

impl std::fmt::Display for Quirk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::RefusesParameter(name) => write!(f, "refuses `{name}`"),
            Self::RefusesEcho(field) => write!(f, "refuses its own `{field}` when it is sent back"),
            Self::RefusesTools => write!(f, "takes no tools"),
            Self::RefusesSystemRole => write!(f, "takes no system message"),
            Self::RefusesSeveralCalls => write!(f, "takes one tool call a message"),
            Self::RefusesEmptyText => write!(f, "refuses empty text"),
            Self::WantsMaxCompletionTokens => write!(f, "wants `max_completion_tokens`"),
            Self::WantsResponses => write!(f, "wants the Responses API"),
            Self::ContextTokens(size) => write!(f, "takes {size} tokens a request"),
            Self::OutputTokens(size) => write!(f, "writes at most {size} tokens"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quirks(BTreeSet<Quirk>);

impl Quirks {
    /// None, where the file is missing, old or unreadable.
    pub fn load(file: &Path) -> Self {
        let read = || -> Result<Self> {
            let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
            anyhow::ensure!(age < MEMORY, "too old");
            Ok(serde_json::from_slice(&std::fs::read(file)?)?)
        };
        read().unwrap_or_default()
    }

    /// Adds to what the file holds. If two processes write at once, a quirk is only met again.
    pub fn remember(file: &Path, learnt: &[Quirk]) -> Result<()> {
        let mut all = Self::load(file);
        all.0.extend(learnt.iter().cloned());
        replace_file(file, &serde_json::to_vec(&all)?)
    }

    /// Returns whether it is news.
    pub fn learn(&mut self, quirk: &Quirk) -> bool {
        self.0.insert(quirk.clone())
    }

    pub fn has(&self, quirk: &Quirk) -> bool {
        self.0.contains(quirk)
    }

    /// The set is in order, so this and the next find the smallest.
    pub fn context_tokens(&self) -> Option<u32> {
        self.0.iter().find_map(|quirk| match quirk {
            Quirk::ContextTokens(size) => Some(*size),
            _ => None,
        })
    }

    pub fn output_tokens(&self) -> Option<u32> {
        self.0.iter().find_map(|quirk| match quirk {
            Quirk::OutputTokens(size) => Some(*size),
            _ => None,
        })
    }

    pub fn apply(&self, body: &mut Value) {
        for quirk in &self.0 {
            quirk.apply(body);
        }
    }
}

fn without_thousands_commas(text: &str) -> String {
    static COMMA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\d\d?\d?),(\d{3})\b").expect("a fixed pattern"));
    COMMA.replace_all(text, "$1$2").into_owned()
}

pub(super) fn context_size(reason: &str) -> Option<u32> {
    let reason = without_thousands_commas(reason);
    let size = CONTEXT_SIZE.captures(&reason)?.iter().skip(1).flatten().next()?.as_str();
    size.parse().ok().filter(|&size| size > 0)
}

/// The largest number below what was asked for. Smaller ones are statuses and lower bounds.
fn output_size(reason: &str, asked: u32) -> Option<u32> {
    let reason = without_thousands_commas(reason);
    // A number inside a model's name is no word of its own.
    let words = reason.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_'));
    let numbers = words.filter_map(|word| word.parse::<u32>().ok());
    let limit = numbers.filter(|number| (1000..asked).contains(number)).max()?;
    Some(if reason.contains("exclusive") { limit - 1 } else { limit })
}

fn remove(object: &mut Value, field: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(field)
}

fn entries<'a>(object: &'a mut Value, field: &str) -> &'a mut [Value] {
    match object.get_mut(field) {
        Some(Value::Array(entries)) => entries,
        _ => &mut [],
    }
}

/// Returns whether the body had it.
fn remove_parameter(body: &mut Value, name: &str) -> bool {
    let mut had = false;
    let mut take = |object: &mut Value| had |= remove(object, name).is_some();
    take(body);
    for group in ["output_config", "reasoning", "generationConfig"] {
        if let Some(group) = body.get_mut(group) {
            take(group);
        }
    }
    for tool in entries(body, "tools") {
        take(tool);
        if let Some(function) = tool.get_mut("function") {
            take(function);
        }
    }
    entries(body, "system").iter_mut().for_each(&mut take);
    for history in ["messages", "input"] {
        for message in entries(body, history) {
            entries(message, "content").iter_mut().for_each(&mut take);
        }
    }
    for group in ["output_config", "reasoning"] {
        if body[group] == json!({}) {
            remove(body, group);
        }
    }
    if name == "stream" {
        remove(body, "stream_options");
    }
    had
}

/// Visits each object of a request that the model itself wrote.
fn for_each_echo(body: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    for history in ["messages", "input"] {
        for message in entries(body, history) {
            let is_item = matches!(message["type"].as_str(), Some("reasoning" | "function_call"));
            if message["role"] == "assistant" || is_item {
                visit(message);
                entries(message, "content").iter_mut().for_each(&mut *visit);
                entries(message, "tool_calls").iter_mut().for_each(&mut *visit);
            }
        }
    }
}

fn echoed_fields(request: &Value) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    for_each_echo(&mut request.clone(), &mut |echo| {
        fields.extend(echo.as_object().into_iter().flat_map(|echo| echo.keys().cloned()));
    });
    fields.retain(|field| !ESSENTIAL.split_whitespace().any(|essential| essential == field));
    fields
}

fn move_system_to_user(body: &mut Value) {
    let Some(Value::Array(messages)) = body.get_mut("messages") else { return };
    if messages.len() < 2 || messages[0]["role"] != "system" {
        return;
    }
    let text_of = |message: &Value| {
        let content = &message["content"];
        let part = list(content).first().map_or(content, |part| &part["text"]);
        part.as_str().unwrap_or("").to_owned()
    };
    let system = text_of(&messages.remove(0));
    messages[0]["content"] = json!(format!("{system}\n\n{}", text_of(&messages[0])));
}

/// Each call gets a message of its own, which its result follows.
fn one_call_a_message(body: &mut Value) {
    let Some(Value::Array(messages)) = body.get_mut("messages") else { return };
    let mut rest = std::mem::take(messages).into_iter();
    while let Some(mut message) = rest.next() {
        let calls = list(&message["tool_calls"]).to_vec();
        if calls.len() < 2 {
            messages.push(message);
            continue;
        }
        for call in calls {
            message["tool_calls"] = json!([call]);
            messages.push(std::mem::replace(&mut message, json!({"role": "assistant"})));
            messages.extend(rest.next());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_from_each_servers_words() {
        use Quirk::{ContextTokens as Context, OutputTokens as Output};
        let cases = [
            ("n_keep (4358) >= n_ctx (4096)", Context(4096)),
            ("greater than the context length (n_keep: 4358>= n_ctx: 4096)", Context(4096)),
            (
                "maximum context length is 16,384 tokens. however, you requested 19591",
                Context(16384),
            ),
            ("prompt is too long: 210000 tokens > 200000 maximum", Context(200_000)),
            ("and `max_tokens` exceed context limit: 190000 + 32000 > 200000", Context(200_000)),
            ("request too large for model `m` (tpm): limit 6000, requested 34000", Context(6000)),
            ("`inputs` tokens + `max_new_tokens` must be <= 16384. given: 1934", Context(16384)),
            ("exceeds the model's maximum context length of 16384 tokens", Context(16384)),
            (
                "max_tokens cannot be greater than max_model_len=max_total_tokens=16384",
                Context(16384),
            ),
            ("the maximum tokens you requested exceeds the model limit of 8192", Output(8192)),
            ("however, the model's context length is only 16384 tokens", Context(16384)),
            ("current length is 35100 while limit is 16384", Context(16384)),
            ("your request exceeded model token limit: 16384", Context(16384)),
            ("max tokens must be less than or equal to 8192 - received 32000.", Output(8192)),
            ("the valid range of max_tokens is [1, 8192]", Output(8192)),
            (
                "max_tokens is too large: 32000. it supports at most 16384 completion tokens",
                Output(16384),
            ),
            ("400 max_tokens: 32000 > 4096, the maximum for m-2025-08-06", Output(4096)),
            ("maxoutputtokens value of 32000 but the range is 1 to 8193 (exclusive)", Output(8192)),
        ];
        for (reason, quirk) in cases {
            assert_eq!(Quirk::taught_by(reason, &json!({}), 32_000), Some(quirk), "{reason}");
        }
    }

    #[test]
    fn a_refusal_is_understood_in_other_words() {
        let turn = json!({"role": "assistant", "content": "", "reasoning_content": "Hm"});
        let request = json!({"messages": [{"role": "system", "content": "Review"}, turn]});
        for (reason, quirk) in [
            ("unsupported parameter: 'tools' is not supported", Quirk::RefusesTools),
            ("tools param requires --jinja flag", Quirk::RefusesTools),
            ("system messages are not supported", Quirk::RefusesSystemRole),
            ("text content blocks must be non-empty", Quirk::RefusesEmptyText),
            (
                "messages[2].reasoning_content must not be included",
                Quirk::RefusesEcho("reasoning_content".into()),
            ),
        ] {
            assert_eq!(Quirk::taught_by(reason, &request, 32_000), Some(quirk), "{reason}");
        }
    }

    #[test]
    fn calls_are_parted_for_a_template_that_takes_one() {
        let result = |id| json!({"role": "tool", "tool_call_id": id});
        let both = json!({"role": "assistant", "content": "Hm", "tool_calls": ["a", "b"]});
        let mut body = json!({"messages": [both, result("a"), result("b"), {"role": "user"}]});
        let reason = "this model only supports single tool-calls at once!";
        Quirk::taught_by(reason, &body, 32_000).unwrap().apply(&mut body);
        let first = json!({"role": "assistant", "content": "Hm", "tool_calls": ["a"]});
        let second = json!({"role": "assistant", "tool_calls": ["b"]});
        let wanted = json!([first, result("a"), second, result("b"), {"role": "user"}]);
        assert_eq!(body["messages"], wanted);
    }

    #[test]
    fn a_field_that_is_wanted_back_or_was_not_sent_teaches_nothing() {
        let turn = json!({"role": "assistant", "content": "", "reasoning_content": "Hm"});
        let request = json!({"store": false, "messages": [turn]});
        for reason in [
            "the `reasoning_content` must be passed back to the api",
            "unsupported parameter: stream_options",
            "unsupported parameter: store",
            "unknown field `content`",
        ] {
            assert_eq!(Quirk::taught_by(reason, &request, 32_000), None, "{reason}");
        }
    }
}
