//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Wire, call, count, is_strict, list, text, wants_cache_breakpoints, without_gaps};
use crate::model::conversation::Message;
use crate::model::{Completion, Ending, Request, Tokens, Turn};
use crate::text::Digest;

pub struct Responses;

impl Wire for Responses {
    fn route(&self, _model: &str) -> String {
        "/responses".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let conversation = request.conversation;
        let input = conversation.messages.iter().flat_map(|message| match message {
            Message::User(said) => vec![json!({"role": "user", "content": said})],
            Message::Assistant(items) => list(items).to_vec(),
            Message::Results(results) => (results.iter())
                .map(|it| json!({"type": "function_call_output", "call_id": it.id, "output": it.text}))
                .collect(),
        });
        let tools = conversation.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description,
                "parameters": tool.schema, "strict": is_strict(&tool.schema)})
        });
        let format = conversation.schema.as_ref().map(|(name, schema)| {
            json!({"format": {"type": "json_schema", "name": name, "schema": schema, "strict": true}})
        });
        let mut input: Vec<Value> = input.collect();
        let mut instructions = Some(conversation.system.join("\n\n"));
        // `instructions` cannot carry a breakpoint.
        if wants_cache_breakpoints(&conversation.model) && !conversation.system.is_empty() {
            instructions = None;
            input.insert(0, developer_message(&conversation.system));
        }
        without_gaps(json!({
            "model": conversation.model,
            "max_output_tokens": request.max_output,
            "stream": true,
            // The default keeps the exchange, source code included, on OpenAI's servers.
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": format!("sidelong-{:08x}", Digest::of(&conversation.system).short()),
            "reasoning": request.effort.map(|effort| json!({"effort": effort})),
            "tools": tools.collect::<Vec<_>>(),
            "text": format,
            "instructions": instructions,
            "input": input,
        }))
    }

    fn read(&self, events: Vec<Value>) -> Result<Completion, Value> {
        // The event that closes a stream holds the whole response.
        let mut responses = events.iter().map(|event| event.get("response").unwrap_or(event));
        let is_final =
            |it: &&Value| matches!(text(&it["status"]), "completed" | "incomplete" | "failed");
        let Some(response) = responses.rfind(is_final) else { return Ok(Completion::default()) };
        if response["status"] == "failed" {
            return Err(json!({"error": response["error"]}));
        }
        let usage = &response["usage"];
        let mut ending = match text(&response["incomplete_details"]["reason"]) {
            _ if response["status"] == "completed" => Ending::Done,
            "max_output_tokens" => Ending::CutOff,
            reason => Ending::Withheld(reason.into()),
        };
        let mut turn = Turn::default();
        let mut items = list(&response["output"]).to_vec();
        // Some gateways leave out of the last event what they have streamed already.
        if items.is_empty() {
            let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
            items = done.map(|event| event["item"].clone()).collect();
        }
        for item in &items {
            if item["type"] == "function_call" {
                turn.calls.push(call(&item["call_id"], &item["name"], &item["arguments"]));
            }
            for part in list(&item["content"]) {
                match text(&part["type"]) {
                    "output_text" => turn.text.push_str(text(&part["text"])),
                    "refusal" => ending = Ending::Withheld("refusal".into()),
                    _ => {}
                }
            }
        }
        let tokens = Tokens {
            input: count(&usage["input_tokens"]),
            cache_read: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
            cost_usd: None,
        };
        Ok(Completion { raw: items.into(), turn, ending, tokens })
    }
}

/// With breakpoints after what every repository shares and after what this one's reviews share.
fn developer_message(system: &[String]) -> Value {
    let mut parts = Vec::new();
    for (index, text) in system.iter().enumerate() {
        let is_last = index + 1 == system.len();
        let gap = if is_last { "" } else { "\n\n" };
        let mut part = json!({"type": "input_text", "text": format!("{text}{gap}")});
        if index == 0 || is_last {
            part["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
        }
        parts.push(part);
    }
    json!({"role": "developer", "content": parts})
}
