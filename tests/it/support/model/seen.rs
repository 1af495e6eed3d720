//! Reads a request in any wire format, and finds what the real service would reject in it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use serde_json::Value;

use super::Wire;

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub name: String,
    pub text: String,
}

/// One request, as a script sees it.
#[derive(Clone, Debug)]
pub struct Seen {
    /// Its place among all requests to this server, from 0.
    pub index: usize,
    /// How many turns the model already took in this conversation.
    pub turn: usize,
    pub at: Instant,
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub model: String,
    pub max_output: u64,
    pub system: String,
    /// The user's messages, joined.
    pub prompt: String,
    /// The newest of them, or the note that came with the newest tool result.
    pub last_user: String,
    /// The system text, the user's messages and the tool results, joined.
    pub text: String,
    pub tools: Vec<String>,
    /// The schema that the answer is to follow, or null.
    pub schema: Value,
    /// Every tool result of the conversation, oldest first.
    pub results: Vec<ToolResult>,
    /// The prompt in the order in which a provider caches it.
    pub(super) segments: Vec<String>,
    /// The lengths of `segments` at which the request marks the cache.
    pub(super) marks: Vec<usize>,
    /// Calls that await a result, as id and name.
    open: Vec<(String, String)>,
}

type Checked = Result<(), String>;

fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string, or the texts of a list of parts.
fn content(value: &Value) -> String {
    list(value).iter().map(|part| string(&part["text"])).chain([string(value)]).collect()
}

impl Seen {
    pub fn is_verification(&self) -> bool {
        self.tools.iter().any(|name| name == "submit_verdicts")
            || !self.schema["properties"]["verdicts"].is_null()
    }

    pub fn is_review(&self) -> bool {
        !self.is_verification()
    }

    /// Covers everything so far, so an edit to the history shows in every later turn.
    pub fn signature(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.segments.hash(&mut hasher);
        format!("sig{:016x}", hasher.finish())
    }

    pub(super) fn read(
        wire: Wire,
        path: String,
        headers: HashMap<String, String>,
        body: &Value,
    ) -> Result<Self, String> {
        let mut seen = Self {
            index: 0,
            turn: 0,
            at: Instant::now(),
            path,
            headers,
            body: body.clone(),
            model: string(&body["model"]).to_owned(),
            max_output: 0,
            system: String::new(),
            prompt: String::new(),
            last_user: String::new(),
            text: String::new(),
            tools: Vec::new(),
            schema: Value::Null,
            results: Vec::new(),
            segments: Vec::new(),
            marks: Vec::new(),
            open: Vec::new(),
        };
        for place in [body, &body["generationConfig"], &body["options"]] {
            for name in ["temperature", "top_p", "top_k", "topP", "topK", "stop"] {
                require(place[name].is_null(), "sampling parameters are not supported")?;
            }
            let limits =
                "max_tokens max_completion_tokens max_output_tokens maxOutputTokens num_predict";
            seen.max_output +=
                limits.split(' ').filter_map(|name| place[name].as_u64()).sum::<u64>();
        }
        require(seen.max_output > 0, "the output limit is required")?;
        require(body["tool_choice"].is_null(), "forced tool choice is not supported")?;
        require(body["tools"] != Value::Array(Vec::new()), "tools must not be empty")?;
        match wire {
            Wire::Anthropic => seen.anthropic(body),
            Wire::Chat | Wire::Ollama => seen.chat(wire, body),
            Wire::Responses => seen.responses(body),
            Wire::Gemini => seen.gemini(body),
        }?;
        require(!seen.model.is_empty(), "model is required")?;
        require(seen.open.is_empty(), "a tool call has no result")?;
        require(seen.segments.last().is_some_and(|s| !s.starts_with("model:")), "no prefill")?;
        Ok(seen)
    }

    fn anthropic(&mut self, body: &Value) -> Checked {
        require(self.headers.contains_key("anthropic-version"), "anthropic-version is required")?;
        for tool in list(&body["tools"]) {
            self.tool(tool, "input_schema")?;
        }
        self.answer_schema(&body["output_config"]["format"]["schema"], true)?;
        for block in list(&body["system"]) {
            self.instruction(string(&block["text"]));
            self.mark(block);
        }
        for (index, message) in list(&body["messages"]).iter().enumerate() {
            let role = ["user", "assistant"][index % 2];
            require(message["role"] == role, "roles must alternate")?;
            let blocks = list(&message["content"]);
            require(blocks.iter().all(|b| b["text"] != ""), "text blocks must be non-empty")?;
            if role == "assistant" {
                let calls = blocks.iter().filter(|block| block["type"] == "tool_use");
                require(calls.clone().all(|c| c["input"].is_object()), "input must be an object")?;
                let calls = calls.map(|call| (&call["id"], &call["name"]));
                self.assistant(
                    Some(&message["content"][0]["signature"]),
                    &message["content"],
                    calls,
                )?;
                continue;
            }
            for block in blocks {
                match string(&block["type"]) {
                    "tool_result" => self.result(&block["tool_use_id"], content(&block["content"])),
                    _ => self.user(string(&block["text"])),
                }?;
                self.mark(block);
            }
        }
        require(self.marks.len() <= 4, "at most 4 blocks may have cache_control")
    }

    fn chat(&mut self, wire: Wire, body: &Value) -> Checked {
        for tool in list(&body["tools"]) {
            self.tool(&tool["function"], "parameters")?;
        }
        let format = &body["response_format"]["json_schema"];
        self.answer_schema(&format["schema"], format["strict"] == true)?;
        self.answer_schema(&body["format"], false)?;
        for (index, message) in list(&body["messages"]).iter().enumerate() {
            let text = content(&message["content"]);
            match string(&message["role"]) {
                "system" if index == 0 => self.instruction(&text),
                "user" => {
                    let last = index.checked_sub(1).map(|last| &body["messages"][last]["role"]);
                    require(last.is_none_or(|role| role != "user"), "roles must alternate")?;
                    require(
                        last.is_none_or(|role| role != "tool"),
                        "Unexpected role 'user' after role 'tool'",
                    )?;
                    self.user(&text)?;
                }
                "tool" => self.result(&message["tool_call_id"], text)?,
                "assistant" => {
                    let calls = list(&message["tool_calls"]);
                    let readable = |call: &Value| match (wire, &call["function"]["arguments"]) {
                        (Wire::Chat, text) => serde_json::from_str::<Value>(string(text)).is_ok(),
                        (_, arguments) => arguments.is_object(),
                    };
                    require(calls.iter().all(readable), "failed to parse tool call arguments")?;
                    let calls = calls.iter().map(|call| (&call["id"], &call["function"]["name"]));
                    let signature = &message["reasoning_details"][0]["data"];
                    self.assistant((wire == Wire::Chat).then_some(signature), message, calls)?;
                }
                _ => return Err("unexpected role".to_owned()),
            }
        }
        let sized = body["options"]["num_ctx"].is_u64() && body["truncate"] == false;
        require(wire == Wire::Chat || sized, "the prompt would be cut silently")
    }

    fn responses(&mut self, body: &Value) -> Checked {
        require(body["store"] == false, "the exchange would be stored")?;
        for tool in list(&body["tools"]) {
            self.tool(tool, "parameters")?;
        }
        let format = &body["text"]["format"];
        self.answer_schema(&format["schema"], format["strict"] == true)?;
        self.instruction(string(&body["instructions"]));
        let ours = |item: &Value| {
            item["role"] == "user"
                || item["role"] == "developer"
                || item["type"] == "function_call_output"
        };
        for items in list(&body["input"]).chunk_by(|a, b| !ours(a) && !ours(b)) {
            let first = &items[0];
            if first["role"] == "user" {
                self.user(&content(&first["content"]))?;
            } else if first["role"] == "developer" {
                self.instruction(&content(&first["content"]));
            } else if ours(first) {
                self.result(&first["call_id"], content(&first["output"]))?;
            } else {
                let calls = items.iter().filter(|item| item["type"] == "function_call");
                let calls = calls.map(|call| (&call["call_id"], &call["name"]));
                self.assistant(Some(&first["encrypted_content"]), &items.into(), calls)?;
            }
        }
        Ok(())
    }

    fn gemini(&mut self, body: &Value) -> Checked {
        let name = self.path.strip_prefix("/v1beta/models/").and_then(|rest| rest.split_once(':'));
        self.model = name.map(|(name, _)| name.to_owned()).unwrap_or_default();
        for tool in list(&body["tools"][0]["functionDeclarations"]) {
            require(tool["strict"].is_null(), "Unknown name \"strict\"")?;
            self.tool(tool, "parametersJsonSchema")?;
        }
        self.answer_schema(&body["generationConfig"]["responseJsonSchema"], false)?;
        for part in list(&body["systemInstruction"]["parts"]) {
            self.instruction(string(&part["text"]));
        }
        for turn in list(&body["contents"]) {
            let parts = list(&turn["parts"]);
            if turn["role"] == "model" {
                let signed = parts.iter().find_map(|part| part.get("thoughtSignature"));
                let calls = parts.iter().filter_map(|part| part.get("functionCall"));
                let calls = calls.map(|call| (&call["id"], &call["name"]));
                self.assistant(signed.or(Some(&Value::Null)), turn, calls)?;
                continue;
            }
            require(turn["role"] == "user", "unexpected role")?;
            let results =
                parts.iter().filter(|part| part.get("functionResponse").is_some()).count();
            require(results == 0 || results == parts.len(), "Requests ending with a model turn")?;
            for part in parts {
                let Some(result) = part.get("functionResponse") else {
                    self.user(string(&part["text"]))?;
                    continue;
                };
                let text = ["output", "error"].map(|key| string(&result["response"][key]));
                self.result(&result["id"], text.concat())?;
            }
            require(self.open.is_empty(), "one function response is needed for each call")?;
        }
        Ok(())
    }

    fn tool(&mut self, tool: &Value, schema: &str) -> Checked {
        self.tools.push(string(&tool["name"]).to_owned());
        self.segments.push(tool.to_string());
        require(tool[schema]["type"] == "object", "a tool's schema must be an object")?;
        check_schema(&tool[schema], tool["strict"] == true)
    }

    fn answer_schema(&mut self, schema: &Value, strict: bool) -> Checked {
        if !schema.is_null() {
            self.schema = schema.clone();
            self.segments.push(schema.to_string());
        }
        check_schema(schema, strict)
    }

    fn mark(&mut self, block: &Value) {
        self.marks.extend(block.get("cache_control").map(|_| self.segments.len()));
    }

    fn hear(&mut self, role: &str, text: &str) {
        self.segments.push(format!("{role}:{text}"));
        self.text.extend([text, "\n"]);
    }

    fn instruction(&mut self, text: &str) {
        self.system.extend([text, "\n"]);
        self.hear("system", text);
    }

    fn user(&mut self, text: &str) -> Checked {
        self.prompt.extend([text, "\n"]);
        self.last_user = text.to_owned();
        self.hear("user", text);
        require(self.open.is_empty(), "a tool call has no result")
    }

    fn result(&mut self, id: &Value, mut text: String) -> Checked {
        let awaited = self.open.first().is_some_and(|(open, _)| open == string(id));
        require(awaited, "a tool result answers no call, or is out of order")?;
        self.hear("tool", &text);
        if let Some((result, note)) = text.clone().rsplit_once("\n\nFrom sidelong: ") {
            (text, self.last_user) = (result.to_owned(), note.to_owned());
        }
        self.results.push(ToolResult { name: self.open.remove(0).1, text });
        Ok(())
    }

    fn assistant<'a>(
        &mut self,
        signature: Option<&Value>,
        raw: &Value,
        calls: impl Iterator<Item = (&'a Value, &'a Value)>,
    ) -> Checked {
        require(self.open.is_empty(), "a tool call has no result")?;
        let signed = signature.is_none_or(|signature| *signature == self.signature());
        require(signed, "the signature is missing, or bound to a different conversation")?;
        self.open = calls.map(|(id, name)| (string(id).into(), string(name).into())).collect();
        self.segments.push(format!("model:{raw}"));
        self.turn += 1;
        Ok(())
    }
}

/// Holds a schema to the keywords that every provider takes, and a strict one to closed objects.
fn check_schema(schema: &Value, strict: bool) -> Checked {
    let known = "type description enum items properties required additionalProperties anyOf";
    for keyword in schema.as_object().into_iter().flat_map(|schema| schema.keys()) {
        let fault = format!("unsupported schema keyword {keyword}");
        require(known.split(' ').any(|known| known == keyword), &fault)?;
    }
    let properties = schema["properties"].as_object();
    if let (true, Some(properties)) = (strict, properties) {
        require(schema["additionalProperties"] == false, "additionalProperties must be false")?;
        require(list(&schema["required"]).len() == properties.len(), "all keys must be required")?;
    }
    let inner = properties.into_iter().flat_map(|properties| properties.values());
    let mut inner = inner.chain(schema.get("items")).chain(list(&schema["anyOf"]));
    inner.try_for_each(|inner| check_schema(inner, strict))
}
