//! Anthropic's Messages API.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Wire, append, call, count, is_strict, list, text, without_gaps};
use crate::model::conversation::Message;
use crate::model::{Completion, Ending, Request, Tokens, Turn};

pub struct Messages;

impl Wire for Messages {
    fn route(&self, _model: &str) -> String {
        "/v1/messages".into()
    }

    fn key_header(&self) -> &'static str {
        "x-api-key"
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let conversation = request.conversation;
        let mut system: Vec<_> = conversation.system.iter().map(|part| text_block(part)).collect();
        let mut messages = messages(&conversation.messages);
        // Four marks at most: what every repository shares, what this one's reviews share, and the
        // ends of the last two requests, so that each turn reads what the one before wrote.
        mark_for_cache(system.first_mut());
        mark_for_cache(system.last_mut());
        for message in messages.iter_mut().rev().step_by(2).take(2) {
            mark_for_cache(message["content"].as_array_mut().and_then(|blocks| blocks.last_mut()));
        }
        let tools = conversation.tools.iter().map(|tool| {
            let strict = is_strict(&tool.schema).then_some(true);
            without_gaps(json!({"name": tool.name, "description": tool.description,
                "input_schema": tool.schema, "strict": strict}))
        });
        let format = conversation
            .schema
            .as_ref()
            .map(|(_, schema)| json!({"type": "json_schema", "schema": schema}));
        let output = without_gaps(json!({"effort": request.effort, "format": format}));
        without_gaps(json!({
            "model": conversation.model,
            "max_tokens": request.max_output,
            "stream": true,
            "tools": tools.collect::<Vec<_>>(),
            "system": system,
            "output_config": (output != json!({})).then_some(output),
            "messages": messages,
        }))
    }

    fn read(&self, events: Vec<Value>) -> Result<Completion, Value> {
        let Whole { mut blocks, usage, stop_reason } = fold(events);
        let mut turn = Turn::default();
        for block in &mut blocks {
            let streamed = block.as_object_mut().and_then(|it| it.shift_remove("partial_json"));
            let streamed = streamed.filter(|json| json != "");
            match text(&block["type"]) {
                "text" => turn.text.push_str(text(&block["text"])),
                "tool_use" => {
                    let call = call(
                        &block["id"],
                        &block["name"],
                        streamed.as_ref().unwrap_or(&block["input"]),
                    );
                    block["input"] =
                        call.arguments.clone().ok().filter(Value::is_object).unwrap_or(json!({}));
                    turn.calls.push(call);
                }
                _ => {}
            }
        }
        blocks.retain(|block| block["type"] != "text" || block["text"] != "");
        let ending = match stop_reason.as_str() {
            "" => Ending::BrokenOff,
            "max_tokens" | "model_context_window_exceeded" => Ending::CutOff,
            "refusal" | "schema_enforcement_failed" => Ending::Withheld(stop_reason),
            _ => Ending::Done,
        };
        let cache_read = count(&usage["cache_read_input_tokens"]);
        let cache_write = count(&usage["cache_creation_input_tokens"]);
        let input = count(&usage["input_tokens"]) + cache_read + cache_write;
        let output = count(&usage["output_tokens"]);
        let tokens = Tokens { input, cache_read, cache_write, output, cost_usd: None };
        Ok(Completion { raw: blocks.into(), turn, ending, tokens })
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn mark_for_cache(block: Option<&mut Value>) {
    if let Some(Value::Object(block)) = block {
        block.insert("cache_control".into(), json!({"type": "ephemeral"}));
    }
}

/// Roles alternate, so what follows one reply makes one message.
fn messages(history: &[Message]) -> Vec<Value> {
    let turns = history.chunk_by(|a, b| !a.is_assistant() && !b.is_assistant());
    let blocks = |message: &Message| match message {
        Message::User(said) => vec![text_block(said)],
        Message::Assistant(raw) => list(raw).to_vec(),
        Message::Results(results) => (results.iter())
            .map(|result| {
                json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text,
                    "is_error": result.is_error})
            })
            .collect(),
    };
    let message = |turn: &[Message]| {
        let role = if turn[0].is_assistant() { "assistant" } else { "user" };
        json!({"role": role, "content": turn.iter().flat_map(blocks).collect::<Vec<_>>()})
    };
    turns.map(message).collect()
}

struct Whole {
    blocks: Vec<Value>,
    usage: Value,
    stop_reason: String,
}

fn fold(events: Vec<Value>) -> Whole {
    let mut whole = Whole { blocks: Vec::new(), usage: json!({}), stop_reason: String::new() };
    // An index is a label: through a gateway, the first may not be 0.
    let mut positions = HashMap::new();
    for event in &events {
        let (message, delta) = (event.get("message").unwrap_or(event), &event["delta"]);
        let usage = message["usage"].as_object().into_iter().flatten();
        for (name, value) in usage.filter(|(_, value)| !value.is_null()) {
            whole.usage[name] = value.clone();
        }
        if let Some(reason) = message["stop_reason"].as_str().or(delta["stop_reason"].as_str()) {
            whole.stop_reason = reason.into();
        }
        if event["type"] == "message_stop" && whole.stop_reason.is_empty() {
            whole.stop_reason = "end_turn".into();
        }
        whole.blocks.extend_from_slice(list(&message["content"]));
        let label = count(&event["index"]);
        if let Some(block) = event.get("content_block") {
            positions.insert(label, whole.blocks.len());
            whole.blocks.push(block.clone());
        }
        if let Some(block) = positions.get(&label).and_then(|&at| whole.blocks.get_mut(at)) {
            for field in ["text", "thinking", "signature", "partial_json"] {
                delta[field].as_str().inspect(|piece| append(block, field, piece));
            }
        }
    }
    whole
}
