//! Ollama's own chat route, the only one on which the context size can be set.

use serde_json::{Value, json};

use super::{Wire, append, call, chat, count, list, text, without_gaps};
use crate::model::conversation::Message;
use crate::model::{Completion, Ending, Request, Tokens, Turn};

pub struct Ollama;

impl Wire for Ollama {
    fn route(&self, _model: &str) -> String {
        "/api/chat".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let conversation = request.conversation;
        let mut messages = chat::messages(conversation);
        let results = conversation.messages.iter().flat_map(|message| match message {
            Message::Results(results) => results.as_slice(),
            _ => &[],
        });
        for (message, result) in messages.iter_mut().filter(|it| it["role"] == "tool").zip(results)
        {
            message["tool_name"] = result.name.clone().into();
        }
        let think = request.effort.map(|effort| match effort {
            "none" | "false" => json!(false),
            "true" => json!(true),
            level => json!(level),
        });
        without_gaps(json!({
            "model": conversation.model,
            "stream": true,
            // Left on, these drop what does not fit without saying so.
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": request.context_tokens, "num_predict": request.max_output},
            "think": think,
            "tools": chat::tools(conversation, false),
            "format": conversation.schema.as_ref().map(|(_, schema)| schema),
            "messages": messages,
        }))
    }

    fn read(&self, events: Vec<Value>) -> Result<Completion, Value> {
        let (mut message, mut calls) = (json!({"role": "assistant", "content": ""}), Vec::new());
        for piece in events.iter().map(|event| &event["message"]) {
            for field in ["content", "thinking"] {
                piece[field].as_str().inspect(|more| append(&mut message, field, more));
            }
            calls.extend_from_slice(list(&piece["tool_calls"]));
        }
        let read =
            |raw: &Value| call(&raw["id"], &raw["function"]["name"], &raw["function"]["arguments"]);
        let turn = Turn {
            text: text(&message["content"]).into(),
            calls: calls.iter().map(read).collect(),
        };
        message["tool_calls"] = calls.into();
        let last = events.iter().find(|event| event["done"] == true).unwrap_or(&Value::Null);
        let ending = match text(&last["done_reason"]) {
            _ if last.is_null() => Ending::BrokenOff,
            "length" => Ending::CutOff,
            _ => Ending::Done,
        };
        let (input, output) = (count(&last["prompt_eval_count"]), count(&last["eval_count"]));
        let tokens = Tokens { input, output, ..Tokens::default() };
        Ok(Completion { raw: without_gaps(message), turn, ending, tokens })
    }
}
