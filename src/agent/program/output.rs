//! Reads what an agent program printed.

use serde_json::Value;

use crate::config::Provider;
use crate::model::Tokens;
use crate::process::Output;
use crate::text::json::count;

#[derive(Default)]
pub struct Said {
    /// Its last words, which may hold the answer.
    pub text: String,
    pub tokens: Tokens,
    pub error: Option<String>,
}

pub fn read(provider: Provider, output: &Output) -> Said {
    let mut said = Said::default();
    let mut events = objects(&output.stdout);
    if events.is_empty() {
        events = objects(&output.stderr);
    }
    for event in &events {
        match provider {
            Provider::Codex => codex(event, &mut said),
            Provider::GeminiCli => gemini(event, &mut said),
            _ => claude(event, &mut said),
        }
    }
    if !output.status.success() && said.error.is_none() {
        let mut lines = output.stderr.lines().chain(output.stdout.lines());
        let cause = lines.clone().find(|line| line.to_lowercase().contains("error"));
        let cause = cause.or_else(|| lines.rfind(|line| !line.trim().is_empty()));
        said.error = Some(cause.map_or_else(|| output.status.to_string(), String::from));
    }
    said
}

/// Whether running it again is useless until the user has signed in or a quota has renewed.
pub fn needs_the_user(error: &str) -> bool {
    let words = [
        "login",
        "log in",
        "sign in",
        "auth",
        "api key",
        "401",
        "403",
        "quota",
        "usage limit",
        "credit",
    ];
    words.iter().any(|word| error.to_lowercase().contains(word))
}

/// The JSON objects that start a line. Programs print other things between them.
fn objects(text: &str) -> Vec<Value> {
    let (mut objects, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match stream.next() {
            Some(Ok(value)) if value.is_object() => {
                objects.push(value);
                rest = &rest[stream.byte_offset()..];
            }
            _ => rest = rest.trim_start().split_once('\n').map_or("", |(_, after)| after),
        }
    }
    objects
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn claude(event: &Value, said: &mut Said) {
    if event["type"] != "result" {
        return;
    }
    let (usage, structured) =
        (&event["usage"], event.get("structured_output").filter(|it| it.is_object()));
    said.text = structured.map(Value::to_string).or(text(&event["result"])).unwrap_or_default();
    let tokens = &mut said.tokens;
    tokens.cache_read = count(&usage["cache_read_input_tokens"]);
    tokens.input = count(&usage["input_tokens"])
        + count(&usage["cache_creation_input_tokens"])
        + tokens.cache_read;
    tokens.output = count(&usage["output_tokens"]);
    if event["is_error"] == true || event["subtype"] != "success" {
        said.error = text(&event["errors"][0])
            .or(text(&event["result"]))
            .or(Some(event["subtype"].to_string()));
    }
}

fn codex(event: &Value, said: &mut Said) {
    match event["type"].as_str().unwrap_or("") {
        "item.completed" if event["item"]["type"] == "agent_message" => {
            said.text = text(&event["item"]["text"]).unwrap_or_default();
        }
        "turn.completed" => {
            // An earlier error was one that it recovered from.
            said.error = None;
            said.tokens.input += count(&event["usage"]["input_tokens"]);
            said.tokens.cache_read += count(&event["usage"]["cached_input_tokens"]);
            said.tokens.output += count(&event["usage"]["output_tokens"]);
        }
        "turn.failed" | "error" => {
            said.error = text(&event["error"]["message"])
                .or(text(&event["message"]))
                .or(Some(event.to_string()));
        }
        _ => {}
    }
}

fn gemini(event: &Value, said: &mut Said) {
    said.text.extend(text(&event["response"]));
    said.error = said.error.take().or(text(&event["error"]["message"]));
    for tokens in
        event["stats"]["models"].as_object().into_iter().flatten().map(|(_, it)| &it["tokens"])
    {
        said.tokens.input += count(&tokens["prompt"]);
        said.tokens.cache_read += count(&tokens["cached"]);
        said.tokens.output += count(&tokens["candidates"]) + count(&tokens["thoughts"]);
    }
}
