//! The providers' formats. Each folds its stream into the shape of a whole reply, and reads that.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod output_count;
mod responses;

use serde_json::{Value, json};

pub use output_count::OutputCount;

use super::{Call, Completion, Ending, Request};
use crate::config::Provider;
use crate::text::json::{count, list, parse_whole};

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
    // OpenRouter puts an error that comes in mid-stream in the choice.
    for place in events.iter().flat_map(|event| [event, &event["choices"][0]]) {
        if is_error(place) {
            return Err(place.clone());
        }
    }
    let has_lost = has_lost_a_finding(body, &events);
    let completion = wire.read(events)?;
    if has_lost && completion.ending == Ending::Done {
        return Err(json!({"error": "a finding in the reply is not readable as JSON"}));
    }
    Ok(completion)
}

/// Arguments that come as an object are parsed with their event, where the second of two equal
/// keys drops the first without a trace.
fn has_lost_a_finding(body: &str, events: &[Value]) -> bool {
    let quotes = |json: &str| json.matches(r#""quote":"#).count();
    let sent = quotes(body);
    sent > 0 && sent > events.iter().map(|event| quotes(&event.to_string())).sum()
}

/// The body of a reply whose status is an error. Some servers frame that as a stream too.
pub fn error_body(body: String) -> Value {
    let framed = || events(&body).into_iter().next();
    serde_json::from_str(&body).ok().or_else(framed).unwrap_or(Value::String(body))
}

/// Some servers give every event an `error` that is empty.
fn is_error(event: &Value) -> bool {
    let has_error = match &event["error"] {
        Value::String(text) => !text.is_empty(),
        Value::Object(fields) => fields.values().any(|value| !value.is_null()),
        _ => false,
    };
    has_error || event["type"] == "error" || event["object"] == "error"
}

/// The `type` of the event that stands for a stream's closing `[DONE]`.
const DONE: &str = "[DONE]";

/// Server-sent events, one JSON value a line, or one whole value. Other data is passed over.
fn events(body: &str) -> Vec<Value> {
    let body = body.trim_start_matches('\u{feff}').trim_start();
    if body.starts_with(['{', '[']) {
        return objects(body);
    }
    let mut events = Vec::new();
    for lines in body.lines().collect::<Vec<_>>().split(|line| line.is_empty()) {
        let data: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("data:")).collect();
        if let Some(error) = framed_error(lines, &data) {
            events.push(error);
            continue;
        }
        // One value may take several lines, and some servers leave no blank line between values.
        if let Ok(event @ Value::Object(_)) = serde_json::from_str(&data.join("\n")) {
            events.push(event);
            continue;
        }
        for line in data {
            if line.trim() == DONE {
                events.push(json!({"type": DONE}));
            } else {
                events.extend(objects(line));
            }
        }
    }
    events
}

/// An error that only its frame calls one: `event: error`, or llama.cpp's field `error:`.
fn framed_error(lines: &[&str], data: &[&str]) -> Option<Value> {
    let field = |name| lines.iter().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let named = (field("event:") == Some("error")).then(|| data.join("\n"));
    let said = field("error:").map(String::from).or(named)?;
    let error = serde_json::from_str(&said).unwrap_or(Value::String(said));
    Some(if is_error(&error) { error } else { json!({"error": error}) })
}

fn objects(text: &str) -> Vec<Value> {
    let values = serde_json::Deserializer::from_str(text).into_iter().map_while(Result::ok);
    let flat = values.flat_map(|value| match value {
        Value::Array(values) => values,
        value => vec![value],
    });
    flat.filter(Value::is_object).collect()
}

/// From GPT-5.6 on, a prefix is read from the cache only where an earlier request had a breakpoint,
/// and the automatic one is at the very end.
fn wants_cache_breakpoints(model: &str) -> bool {
    let Some((_, name)) = model.split_once("gpt-") else { return false };
    let version = name.split('-').next().unwrap_or("");
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
    let (major, minor) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    // Azure writes 3.5 as 35.
    (major, minor) >= (5, 6) && major != 35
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
        Value::String(json) => parse_whole(json),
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

    #[test]
    fn reasoning_among_the_parts_of_a_reply_is_not_its_text() {
        let parts = json!([{"type": "reasoning", "text": "Hm"}, {"type": "text", "text": "No"}]);
        let reply = json!({"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]});
        assert_eq!(read(&chat::Chat, &reply.to_string()).unwrap().turn.text, "No");
    }

    proptest! {
        #![proptest_config(crate::text::seeded(400))]

        #[test]
        fn events_of_any_shape_never_read_as_a_finished_reply(events in prop::collection::vec(any_json(), 1..5)) {
            let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
            use Provider::*;
            for provider in [Anthropic, Openai, Gemini, Ollama, OpenaiCompatible] {
                let ending = read(of(provider), &body).map(|answer| answer.ending);
                prop_assert_ne!(ending, Ok(Ending::Done));
            }
        }
    }
}
