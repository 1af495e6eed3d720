//! Chat Completions, as llama.cpp, vLLM, OpenRouter and Azure speak it.

use serde_json::{Value, json};

use super::{Wire, append, call, count, is_strict, list, text, without_gaps};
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
        // Through OpenRouter, Claude caches only up to a mark.
        if conversation.model.starts_with("anthropic/") {
            for index in [0, messages.len() - 1] {
                let Some(said) = messages[index]["content"].as_str() else { continue };
                messages[index]["content"] =
                    json!([{"type": "text", "text": said, "cache_control": {"type": "ephemeral"}}]);
            }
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
        let (mut usage, mut finish_reason) = (&Value::Null, None);
        for event in &events {
            let choice = &event["choices"][0];
            usage = event.get("usage").filter(|usage| usage.is_object()).unwrap_or(usage);
            finish_reason = choice["finish_reason"].as_str().or(finish_reason);
            let delta = choice.get("message").unwrap_or(&choice["delta"]);
            fold(&mut message, &mut calls, delta);
        }
        let mut turn = Turn { text: text(&message["content"]).into(), calls: Vec::new() };
        for (index, raw) in calls.iter_mut().enumerate() {
            if text(&raw["id"]).is_empty() {
                raw["id"] = format!("call_{index}_{:08x}", fastrand::u32(..)).into();
            }
            let call = call(&raw["id"], &raw["function"]["name"], &raw["function"]["arguments"]);
            // Servers parse the arguments in the history, and refuse all of it for one broken call.
            if call.arguments.is_err() || text(&raw["function"]["arguments"]).trim().is_empty() {
                raw["function"]["arguments"] = "{}".into();
            }
            turn.calls.push(call);
        }
        message["tool_calls"] = calls.into();
        let ending = match finish_reason {
            _ if !text(&message["refusal"]).is_empty() => Ending::Withheld("refusal".into()),
            None | Some("error") => Ending::BrokenOff,
            Some("length") => Ending::CutOff,
            Some(reason @ "content_filter") => Ending::Withheld(reason.into()),
            Some(_) => Ending::Done,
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

/// Keeps every field, known or not: gateways sign their reasoning and want it back.
fn fold(message: &mut Value, calls: &mut Vec<Value>, delta: &Value) {
    for (field, value) in delta.as_object().into_iter().flatten() {
        match (field.as_str(), value) {
            ("role", _) | (_, Value::Null) => {}
            ("tool_calls", pieces) => list(pieces).iter().for_each(|piece| fold_call(calls, piece)),
            ("content", Value::Array(parts)) => {
                parts.iter().for_each(|part| append(message, field, text(&part["text"])));
            }
            (_, Value::String(piece)) => append(message, field, piece),
            (_, Value::Array(more)) => match &mut message[field] {
                Value::Array(kept) => kept.extend(more.iter().cloned()),
                other => *other = value.clone(),
            },
            _ => message[field] = value.clone(),
        }
    }
}

fn fold_call(calls: &mut Vec<Value>, piece: &Value) {
    // Some servers number every call 0, and some number none; a new id then starts a new call.
    let id = text(&piece["id"]);
    let known = match piece["index"].as_u64() {
        _ if !id.is_empty() => calls.iter().position(|call| call["id"] == id),
        Some(index) => Some(index as usize).filter(|&index| index < calls.len()),
        None => calls.len().checked_sub(1).filter(|_| piece["function"]["name"].is_null()),
    };
    let index = known.unwrap_or_else(|| {
        calls
            .push(json!({"id": id, "type": "function", "function": {"name": "", "arguments": ""}}));
        calls.len() - 1
    });
    let (call, function) = (&mut calls[index], &piece["function"]);
    if !text(&function["name"]).is_empty() {
        call["function"]["name"] = function["name"].clone();
    }
    match &function["arguments"] {
        Value::Null => {}
        Value::String(more) => append(&mut call["function"], "arguments", more),
        whole => call["function"]["arguments"] = whole.to_string().into(),
    }
    for (field, value) in piece.as_object().into_iter().flatten() {
        if !["index", "id", "type", "function"].contains(&field.as_str()) {
            call[field] = value.clone();
        }
    }
}
