//! Google's generateContent API.

use serde_json::{Value, json};

use super::{Wire, call, count, list, text, without_gaps};
use crate::model::conversation::Message;
use crate::model::{CallResult, Completion, Ending, Request, Tokens, Turn};

pub struct GenerateContent;

impl Wire for GenerateContent {
    fn route(&self, model: &str) -> String {
        let model = model.strip_prefix("models/").unwrap_or(model);
        format!("/v1beta/models/{model}:streamGenerateContent?alt=sse")
    }

    fn key_header(&self) -> &'static str {
        "x-goog-api-key"
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let conversation = request.conversation;
        let parts = |message: &Message| match message {
            Message::User(said) => vec![json!({"text": said})],
            Message::Assistant(parts) => list(parts).to_vec(),
            Message::Results(results) => results.iter().map(function_response).collect(),
        };
        let turns = conversation.messages.chunk_by(|a, b| !a.is_assistant() && !b.is_assistant());
        let contents = turns.map(|turn| {
            let role = if turn[0].is_assistant() { "model" } else { "user" };
            json!({"role": role, "parts": turn.iter().flat_map(parts).collect::<Vec<_>>()})
        });
        let functions: Vec<_> = (conversation.tools.iter())
            .map(|it| json!({"name": it.name, "description": it.description, "parametersJsonSchema": it.schema}))
            .collect();
        let schema = conversation.schema.as_ref().map(|(_, schema)| schema);
        without_gaps(json!({
            "systemInstruction": {"parts": [{"text": conversation.system.join("\n\n")}]},
            "tools": (!functions.is_empty()).then(|| json!([{"functionDeclarations": functions}])),
            "generationConfig": without_gaps(json!({
                "maxOutputTokens": request.max_output,
                "thinkingConfig": request.effort.map(|it| json!({"thinkingLevel": it.to_uppercase()})),
                "responseMimeType": schema.map(|_| "application/json"),
                "responseJsonSchema": schema,
            })),
            "contents": contents.collect::<Vec<_>>(),
        }))
    }

    fn read(&self, events: Vec<Value>) -> Result<Completion, Value> {
        let last = |pointer: &str| events.iter().rev().find_map(|event| event.pointer(pointer));
        let parts =
            events.iter().flat_map(|event| list(&event["candidates"][0]["content"]["parts"]));
        let parts: Vec<_> = parts.filter(|part| **part != json!({"text": ""})).cloned().collect();
        let mut turn = Turn::default();
        for part in parts.iter().filter(|part| part["thought"] != true) {
            turn.text.push_str(text(&part["text"]));
            turn.calls.extend(
                part.get("functionCall").map(|it| call(&it["id"], &it["name"], &it["args"])),
            );
        }
        let reason = last("/promptFeedback/blockReason").or(last("/candidates/0/finishReason"));
        let ending = match reason.map(text) {
            Some("STOP") => Ending::Done,
            Some("MAX_TOKENS" | "CONTINUATION") => Ending::CutOff,
            // The model slipped, and may not the next time.
            None
            | Some("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL") => {
                Ending::BrokenOff
            }
            Some(reason) => Ending::Withheld(reason.into()),
        };
        let usage = last("/usageMetadata").unwrap_or(&Value::Null);
        let tokens = Tokens {
            input: count(&usage["promptTokenCount"]),
            cache_read: count(&usage["cachedContentTokenCount"]),
            output: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
            ..Tokens::default()
        };
        Ok(Completion { raw: parts.into(), turn, ending, tokens })
    }
}

fn function_response(result: &CallResult) -> Value {
    let field = if result.is_error { "error" } else { "output" };
    let id = (!result.id.is_empty()).then_some(&result.id);
    let response = json!({"id": id, "name": result.name, "response": {field: result.text}});
    json!({"functionResponse": without_gaps(response)})
}
