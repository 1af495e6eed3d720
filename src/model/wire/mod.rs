//! The providers' formats. Each folds its stream into the shape of a whole reply, and reads that.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod output_count;
mod responses;

use serde_json::{Value, json};

pub use output_count::OutputCount;

use super::{Call, Completion, Request};
use crate::config::Provider;
use crate::text::json::{count, list};

pub trait Wire: Send + Sync {
    /// After the provider's address.
    fn route(&self, model: &str) -> String;

    fn key_header(&self) -> &'static str {
        "authorization"
    }

    fn body(&self, request: &Request<'_>) -> Value;

    /// `events` are JSON objects: those of a stream, or one whole reply. `Err` is an error's body.
    fn read(&self, events: Vec<Value>) -> Result<Completion, Value>;
}

pub fn of(provider: Provider) -> &'static dyn Wire {
    match provider {
        Provider::Anthropic => &anthropic::Messages,
        Provider::Openai => &responses::Responses,
        Provider::Gemini => &gemini::GenerateContent,
        Provider::Ollama => &ollama::Ollama,
        _ => &chat::Chat,
    }
}

/// Reads the body of a 200, which may still hold an error.
pub fn read(wire: &dyn Wire, body: &str) -> Result<Completion, Value> {
    let events = events(body);
    if events.is_empty() {
        return Err(json!({"error": "the reply is not in this provider's format"}));
    }
    match events.iter().find(|event| !event["error"].is_null() || event["type"] == "error") {
        Some(error) => Err(error.clone()),
        None => wire.read(events),
    }
}

/// Server-sent events, one JSON value a line, or one whole value.
fn events(body: &str) -> Vec<Value> {
    let body = body.trim_start_matches('\u{feff}').trim_start();
    let data: String = match body.starts_with(['{', '[']) {
        true => body.into(),
        false => body.lines().filter_map(|line| line.strip_prefix("data:")).collect(),
    };
    let values = serde_json::Deserializer::from_str(&data).into_iter().map_while(Result::ok);
    let flat = values.flat_map(|value| match value {
        Value::Array(values) => values,
        value => vec![value],
    });
    flat.filter(Value::is_object).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

/// Adds a piece of streamed text to a field of an object.
fn append(object: &mut Value, field: &str, piece: &str) {
    match object.as_object_mut().map(|object| object.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(piece),
        Some(other) => *other = piece.into(),
        None => {}
    }
}

/// `arguments` is an object, or JSON in a string.
fn call(id: &Value, name: &Value, arguments: &Value) -> Call {
    let arguments = match arguments {
        Value::Null => Ok(json!({})),
        Value::String(json) if json.trim().is_empty() => Ok(json!({})),
        Value::String(json) => serde_json::from_str(json).map_err(|error| error.to_string()),
        value => Ok(value.clone()),
    };
    Call { id: text(id).into(), name: text(name).into(), arguments }
}

/// Whether a provider can hold a model to this schema: every object closed, every field required.
fn is_strict(schema: &Value) -> bool {
    let fields = schema["properties"].as_object();
    let is_closed = |fields: &serde_json::Map<_, _>| {
        schema["additionalProperties"] == false
            && list(&schema["required"]).len() == fields.len()
            && fields.values().all(is_strict)
    };
    let known =
        ["type", "description", "enum", "items", "properties", "required", "additionalProperties"];
    schema.as_object().is_some_and(|all| all.keys().all(|key| known.contains(&key.as_str())))
        && (schema["type"] != "object" || fields.is_some_and(is_closed))
        && schema.get("items").is_none_or(is_strict)
}

/// Leaves out the fields that are null or empty lists, which some servers refuse.
fn without_gaps(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    body
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const KEYS: &str = "type|index|delta|content|content_block|message|choices|tool_calls|function|\
        arguments|usage|response|output|candidates|parts|functionCall|text|partial_json|reasoning_details";
    const KINDS: &str = "message|message_start|message_delta|content_block_start|content_block_delta|\
        tool_use|response.completed|function_call|\\{";

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            prop_oneof![0..3_u64, Just(u64::MAX)].prop_map(Value::from),
            KINDS.prop_map(Value::from)
        ];
        leaf.prop_recursive(6, 60, 5, |inner| {
            prop_oneof![
                1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                3 => prop::collection::vec((KEYS, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::text::seeded(400))]

        #[test]
        fn events_of_any_shape_never_read_as_a_finished_reply(events in prop::collection::vec(any_json(), 1..5)) {
            let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
            use Provider::*;
            for provider in [Anthropic, Openai, Gemini, Ollama, OpenaiCompatible] {
                let ending = read(of(provider), &body).map(|answer| answer.ending);
                prop_assert_ne!(ending, Ok(crate::model::Ending::Done));
            }
        }
    }
}
