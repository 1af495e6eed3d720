//! Chat Completions, as llama.cpp, vLLM, OpenRouter and Azure speak it.

use serde_json::{Value, json};

use super::{
    DONE, Wire, append, call, count, is_strict, list, text, wants_cache_breakpoints, without_gaps,
};
use crate::model::conversation::Message;
use crate::model::{Completion, Conversation, Ending, Request, Tokens, Turn};

pub struct Chat;

impl Wire for Chat {
    fn route(&self, _model: &str) -> String {
        "/chat/completions".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let conversation = request.conversation;
        let mut messages = messages(conversation);
        // Through a gateway too, these models cache only up to a mark.
        if conversation.model.contains("claude") {
            for index in [0, messages.len() - 1] {
                mark(&mut messages[index], "cache_control", json!({"type": "ephemeral"}));
            }
        } else if wants_cache_breakpoints(&conversation.model) {
            mark(&mut messages[0], "prompt_cache_breakpoint", json!({"mode": "explicit"}));
        }
        let format = conversation.schema.as_ref().map(|(name, schema)| {
            json!({"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": true}})
        });
        without_gaps(json!({
            // A server with one model takes any name, but wants one.
            "model": if conversation.model.is_empty() { "default" } else { &conversation.model },
            "max_tokens": request.max_output,
            "stream": true,
            "stream_options": {"include_usage": true},
            "reasoning_effort": request.effort,
            "tools": tools(conversation, true),
            "response_format": format,
            "messages": messages,
        }))
    }

    fn read(&self, events: Vec<Value>) -> Result<Completion, Value> {
        let (mut message, mut calls) = (json!({"role": "assistant", "content": ""}), Vec::new());
        let (mut usage, mut finish_reason, mut is_closed) = (&Value::Null, None, false);
        for event in &events {
            let choice = &event["choices"][0];
            usage = event.get("usage").filter(|usage| usage.is_object()).unwrap_or(usage);
            let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
            finish_reason = reason.or(finish_reason);
            is_closed |= event["type"] == DONE
                || events.len() == 1 && choice["message"]["role"] == "assistant";
            // A whole message replaces what was streamed before it.
            let whole = &choice["message"];
            let has_calls = !list(&whole["tool_calls"]).is_empty();
            let is_blank = !has_calls && (whole["content"].is_null() || whole["content"] == "");
            if whole.is_object() && (!is_blank || events.len() == 1) {
                (message, calls) = (json!({"role": "assistant", "content": ""}), Vec::new());
                fold(&mut message, &mut calls, whole);
            } else {
                fold(&mut message, &mut calls, &choice["delta"]);
            }
        }
        let mut turn = Turn { text: text(&message["content"]).into(), calls: Vec::new() };
        let mut calls: Vec<Value> = calls.into_iter().map(|(_, call)| call).collect();
        for raw in &mut calls {
            let id = text(&raw["id"]);
            if id.is_empty() || turn.calls.iter().any(|earlier| earlier.id == id) {
                // Mistral takes nine letters and digits, and nothing else.
                raw["id"] = format!("c{:08x}", fastrand::u32(..)).into();
            }
            raw["function"]["name"] = plain_name(text(&raw["function"]["name"])).into();
            let call = call(&raw["id"], &raw["function"]["name"], &raw["function"]["arguments"]);
            // Servers parse the arguments in the history, and refuse all of it for one broken call.
            if call.arguments.is_err() || text(&raw["function"]["arguments"]).trim().is_empty() {
                raw["function"]["arguments"] = "{}".into();
            }
            turn.calls.push(call);
        }
        message["tool_calls"] = calls.into();
        let is_whole = is_closed && turn.calls.iter().all(|call| call.arguments.is_ok());
        let ending = match finish_reason {
            _ if !text(&message["refusal"]).is_empty() => Ending::Withheld("refusal".into()),
            None if is_whole => Ending::Done,
            None => Ending::BrokenOff,
            Some(reason) => ending_of(reason),
        };
        let tokens = Tokens {
            input: count(&usage["prompt_tokens"]),
            cache_read: count(&usage["prompt_tokens_details"]["cached_tokens"]),
            cache_write: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["completion_tokens"]),
            cost_usd: usage["cost"].as_f64().filter(|cost| *cost > 0.0),
        };
        Ok(Completion { raw: without_gaps(message), turn, ending, tokens })
    }
}

/// Gateways pass on each vendor's own words.
fn ending_of(reason: &str) -> Ending {
    let lower = reason.to_lowercase();
    let says = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    if says(&["length", "max_", "context"]) {
        Ending::CutOff
    } else if says(&["error", "abort", "cancel", "resource", "timeout", "malformed"]) {
        Ending::BrokenOff
    } else if says(&["filter", "safety", "guardrail", "refus", "recitation", "block", "prohibit"])
        || lower == "sensitive"
    {
        Ending::Withheld(reason.into())
    } else {
        Ending::Done
    }
}

/// Some servers leave parts of the model's own notation in it.
fn plain_name(name: &str) -> &str {
    name.split("<|").next().unwrap_or(name).trim_start_matches("functions.")
}

fn mark(message: &mut Value, field: &str, mark: Value) {
    if let Some(said) = message["content"].as_str() {
        message["content"] = json!([{"type": "text", "text": said, field: mark}]);
    }
}

pub fn tools(conversation: &Conversation, can_be_strict: bool) -> Vec<Value> {
    let functions = conversation.tools.iter().map(|tool| {
        let strict = (can_be_strict && is_strict(&tool.schema)).then_some(true);
        without_gaps(json!({"name": tool.name, "description": tool.description,
            "parameters": tool.schema, "strict": strict}))
    });
    functions.map(|function| json!({"type": "function", "function": function})).collect()
}

pub fn messages(conversation: &Conversation) -> Vec<Value> {
    let mut all = vec![json!({"role": "system", "content": conversation.system.join("\n\n")})];
    for message in &conversation.messages {
        match message {
            Message::User(said) => all.push(json!({"role": "user", "content": said})),
            Message::Assistant(raw) => all.push(raw.clone()),
            Message::Results(results) => all.extend(results.iter().map(
                |result| json!({"role": "tool", "tool_call_id": result.id, "content": result.text}),
            )),
        }
    }
    all
}

/// A call, and the `index` that the server streams it under: a label, which need not count from 0.
type LabelledCall = (Option<u64>, Value);

/// Keeps every field, known or not: gateways sign their reasoning and want it back.
fn fold(message: &mut Value, calls: &mut Vec<LabelledCall>, delta: &Value) {
    for (field, value) in delta.as_object().into_iter().flatten() {
        match (field.as_str(), value) {
            ("role", _) | (_, Value::Null) => {}
            ("tool_calls", pieces) => list(pieces).iter().for_each(|piece| fold_call(calls, piece)),
            ("content", Value::Array(parts)) => {
                let is_said =
                    |part: &&Value| !matches!(text(&part["type"]), "reasoning" | "thinking");
                parts
                    .iter()
                    .filter(is_said)
                    .for_each(|part| append(message, field, text(&part["text"])));
            }
            (_, Value::String(piece)) => append(message, field, piece),
            (_, Value::Array(more)) => {
                let mut kept = match message[field].take() {
                    Value::Array(kept) => kept,
                    _ => Vec::new(),
                };
                for fragment in more {
                    fold_reasoning(&mut kept, fragment);
                }
                message[field] = kept.into();
            }
            _ => message[field] = value.clone(),
        }
    }
}

/// Reasoning streams in fragments, and its signature holds only for the whole. A change of type or
/// a signature ends a block; the fragments' own `index` does not tell blocks apart.
fn fold_reasoning(blocks: &mut Vec<Value>, fragment: &Value) {
    let field = match text(&fragment["type"]) {
        "reasoning.text" => "text",
        "reasoning.summary" => "summary",
        // LiteLLM's `thinking_blocks`.
        "thinking" => "thinking",
        _ => return blocks.push(fragment.clone()),
    };
    let is_open = |block: &&mut Value| {
        block["type"] == fragment["type"] && text(&block["signature"]).is_empty()
    };
    let Some(block) = blocks.last_mut().filter(is_open) else {
        return blocks.push(fragment.clone());
    };
    append(block, field, text(&fragment[field]));
    for (name, value) in fragment.as_object().into_iter().flatten() {
        let is_missing = block[name].is_null() || block[name] == "";
        if name != field && is_missing && !value.is_null() {
            block[name] = value.clone();
        }
    }
}

/// The call that `piece` goes on with, if it begins none.
///
/// Some servers label every call 0 and some none. Some repeat the name in each piece, some give
/// each piece a new id, and some give every call the same.
fn continued_call(calls: &[LabelledCall], piece: &Value) -> Option<usize> {
    let (label, id, function) = (piece["index"].as_u64(), text(&piece["id"]), &piece["function"]);
    let has_label = |(other, _): &LabelledCall| label.is_none() || *other == label;
    let is_unfinished = |&at: &usize| {
        serde_json::from_str::<Value>(text(&calls[at].1["function"]["arguments"])).is_err()
    };
    let latest = calls.iter().rposition(has_label);
    let same_id = calls.iter().rposition(|call| has_label(call) && call.1["id"] == id);
    let adds_nothing = function["arguments"].is_null() || function["arguments"] == "";
    let repeats_name = |&at: &usize| calls[at].1["function"]["name"] == function["name"];
    match (id, text(&function["name"])) {
        ("", "") => latest.or(calls.len().checked_sub(1)),
        ("", _) => latest.filter(|at| is_unfinished(at) || adds_nothing && repeats_name(at)),
        (_, "") => same_id.or(latest.filter(is_unfinished)),
        _ => same_id.filter(|at| is_unfinished(at) || adds_nothing && repeats_name(at)),
    }
}

fn fold_call(calls: &mut Vec<LabelledCall>, piece: &Value) {
    let at = continued_call(calls, piece).unwrap_or_else(|| {
        let function = json!({"name": "", "arguments": ""});
        let call = json!({"id": text(&piece["id"]), "type": "function", "function": function});
        calls.push((piece["index"].as_u64(), call));
        calls.len() - 1
    });
    let (call, function) = (&mut calls[at].1, &piece["function"]);
    let so_far = text(&call["function"]["arguments"]);
    // Some servers open with `{}`, and some repeat the whole at the end.
    let more = text(&function["arguments"]);
    let starts_anew = so_far == "{}" && more.starts_with('{')
        || so_far == more && serde_json::from_str::<Value>(more).is_ok_and(|it| it.is_object());
    let (known, name) = (text(&call["function"]["name"]), text(&function["name"]));
    if name.starts_with(known) {
        call["function"]["name"] = name.into();
    } else if so_far.is_empty() {
        append(&mut call["function"], "name", name);
    }
    match &function["arguments"] {
        Value::Null => {}
        Value::String(whole) if starts_anew => {
            call["function"]["arguments"] = whole.as_str().into();
        }
        Value::String(more) => append(&mut call["function"], "arguments", more),
        whole => call["function"]["arguments"] = whole.to_string().into(),
    }
    for (field, value) in piece.as_object().into_iter().flatten() {
        if !value.is_null() && !["index", "id", "type", "function"].contains(&field.as_str()) {
            call[field] = value.clone();
        }
    }
}
