//! Writes a reply in each wire format, both whole and as a stream.

use serde_json::{Value, json};

use super::reply::Ending;
use super::{Billed, Reply, Seen, Wire};

pub struct Rendered {
    pub whole: Value,
    /// The events up to the end of the content, and those that close the stream.
    pub content: Vec<Value>,
    pub closing: Vec<Value>,
}

struct Turn<'a> {
    text: &'a str,
    /// Id, name and arguments.
    calls: Vec<(String, &'a str, &'a str)>,
    ending: Ending,
    signature: String,
    billed: Billed,
}

impl Turn<'_> {
    fn reason(&self, [done, called, cut_off, refused]: [&'static str; 4]) -> &'static str {
        match self.ending {
            Ending::CutOff => cut_off,
            Ending::Refusal => refused,
            _ if self.calls.is_empty() => done,
            _ => called,
        }
    }
}

pub fn error(wire: Wire, status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    match wire {
        Wire::Anthropic => json!({"type": "error", "error": {"type": kind, "message": message}}),
        Wire::Gemini => json!({"error": {"code": status, "message": message}}),
        Wire::Ollama => json!({"error": message}),
        _ => json!({"error": {"message": message, "type": kind, "param": null, "code": null}}),
    }
}

pub fn frame(wire: Wire, event: &Value) -> String {
    match (wire, event) {
        (Wire::Ollama, _) => format!("{event}\n"),
        (_, Value::String(marker)) => format!("data: {marker}\n\n"),
        (Wire::Chat, _) => format!(": processing\n\ndata: {event}\n\n"),
        (Wire::Gemini, _) => format!("data: {event}\r\n\r\n"),
        _ => format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("error")),
    }
}

pub fn turn(wire: Wire, seen: &Seen, reply: &Reply, billed: Billed) -> Rendered {
    let calls = reply.calls.iter().enumerate();
    let calls =
        calls.map(|(n, (name, args))| (format!("call_{}_{n}", seen.turn), &**name, &**args));
    let (signature, ending) = (seen.signature(), reply.ending);
    let mut turn = Turn { text: &reply.text, calls: calls.collect(), ending, signature, billed };
    if let (true, Some(&(_, _, arguments))) = (seen.tools.is_empty(), turn.calls.first()) {
        (turn.text, turn.calls) = (arguments, Vec::new());
    }
    let mut rendered = match wire {
        Wire::Anthropic => anthropic(&turn),
        Wire::Chat => chat(&turn),
        Wire::Responses => responses(&turn),
        Wire::Gemini => gemini(&turn),
        Wire::Ollama => ollama(&turn),
    };
    if ending == Ending::Error {
        rendered.whole = error(wire, 500, "The server had an error");
        rendered.closing = vec![rendered.whole.clone()];
    }
    rendered
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [head, tail].into_iter().filter(|half| !half.is_empty())
}

fn object(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or(json!({}))
}

fn anthropic(turn: &Turn) -> Rendered {
    let Billed { input, cached, written, output } = turn.billed;
    let usage = json!({"input_tokens": input - cached - written, "output_tokens": 1,
        "cache_read_input_tokens": cached, "cache_creation_input_tokens": written});
    let mut whole = json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "m",
        "content": [], "stop_reason": null, "usage": usage});
    let mut content =
        vec![json!({"type": "message_start", "message": whole}), json!({"type": "ping"})];
    let mut blocks = Vec::new();
    let mut block = |mut block: Value,
                     field: &str,
                     empty: Value,
                     kind: &str,
                     key: &str,
                     text: &str| {
        let index = blocks.len();
        blocks.push(block.clone());
        block[field] = empty;
        content
            .push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        let pieces = if field == "signature" { vec![text] } else { halves(text).collect() };
        content.extend(pieces.into_iter().map(|piece| {
            json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}})
        }));
        content.push(json!({"type": "content_block_stop", "index": index}));
    };
    let thinking = json!({"type": "thinking", "thinking": "", "signature": turn.signature});
    block(thinking, "signature", json!(""), "signature_delta", "signature", &turn.signature);
    if !turn.text.is_empty() {
        let text = json!({"type": "text", "text": turn.text});
        block(text, "text", json!(""), "text_delta", "text", turn.text);
    }
    for (id, name, arguments) in &turn.calls {
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": object(arguments)});
        block(call, "input", json!({}), "input_json_delta", "partial_json", arguments);
    }
    let reason = turn.reason(["end_turn", "tool_use", "max_tokens", "refusal"]);
    whole["content"] = blocks.into();
    whole["stop_reason"] = reason.into();
    whole["usage"]["output_tokens"] = output.into();
    let delta = json!({"type": "message_delta", "delta": {"stop_reason": reason},
        "usage": {"input_tokens": null, "output_tokens": output}});
    Rendered { whole, content, closing: vec![delta, json!({"type": "message_stop"})] }
}

fn chat(turn: &Turn) -> Rendered {
    let Billed { input, cached, output, .. } = turn.billed;
    let usage = json!({"prompt_tokens": input, "completion_tokens": output,
        "prompt_tokens_details": {"cached_tokens": cached}});
    let chunk =
        |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let refusal = (turn.ending == Ending::Refusal).then_some("I cannot help with that.");
    let mut message = json!({"role": "assistant", "content": null, "refusal": refusal,
        "reasoning_details": [{"type": "reasoning.encrypted", "data": turn.signature}]});
    let mut content = vec![chunk(message.clone())];
    content.extend(halves(turn.text).map(|half| chunk(json!({"content": half}))));
    let mut calls = Vec::new();
    for (index, (id, name, arguments)) in turn.calls.iter().enumerate() {
        calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
        let start =
            json!({"index": index, "id": id, "type": "function", "function": {"name": name}});
        let rest =
            halves(arguments).map(|half| json!({"index": index, "function": {"arguments": half}}));
        content.extend(
            [start].into_iter().chain(rest).map(|call| chunk(json!({"tool_calls": [call]}))),
        );
    }
    message["content"] = json!((!turn.text.is_empty()).then_some(turn.text));
    message["tool_calls"] = json!((!calls.is_empty()).then_some(calls));
    let reason = turn.reason(["stop", "tool_calls", "length", "stop"]);
    let closing = vec![
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}),
        json!({"choices": [], "usage": usage}),
        json!("[DONE]"),
    ];
    let choice = json!({"index": 0, "finish_reason": reason, "message": message});
    Rendered { whole: json!({"choices": [choice], "usage": usage}), content, closing }
}

fn responses(turn: &Turn) -> Rendered {
    let Billed { input, cached, output, .. } = turn.billed;
    let message = |part: Value| json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]});
    let mut items = vec![
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": turn.signature}),
    ];
    if turn.ending == Ending::Refusal {
        items.push(message(json!({"type": "refusal", "refusal": "I cannot help with that."})));
    } else if !turn.text.is_empty() {
        items.push(message(json!({"type": "output_text", "text": turn.text, "annotations": []})));
    }
    items.extend(turn.calls.iter().map(|(id, name, arguments)| {
        json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments})
    }));
    let begun = json!({"id": "resp_1", "status": "in_progress", "error": null, "output": []});
    let mut content = vec![json!({"type": "response.created", "response": begun})];
    content.extend(items.iter().enumerate().map(|(index, item)| {
        json!({"type": "response.output_item.done", "output_index": index, "item": item})
    }));
    let status = turn.reason(["completed", "completed", "incomplete", "completed"]);
    let details = (status == "incomplete").then(|| json!({"reason": "max_output_tokens"}));
    let whole = json!({"id": "resp_1", "object": "response", "status": status, "error": null,
        "incomplete_details": details, "output": items, "usage": {"input_tokens": input,
        "input_tokens_details": {"cached_tokens": cached}, "output_tokens": output}});
    let closing = vec![json!({"type": format!("response.{status}"), "response": whole})];
    Rendered { whole, content, closing }
}

fn gemini(turn: &Turn) -> Rendered {
    let Billed { input, cached, output, .. } = turn.billed;
    let mut parts = vec![json!({"text": "Weighing it up.", "thought": true})];
    parts.extend(halves(turn.text).map(|half| json!({"text": half})));
    // Gemini may give a call no id, and signs only the first call, or else a last, empty part.
    let calls = turn.calls.iter();
    let calls =
        calls.map(|(_, name, args)| json!({"functionCall": {"name": name, "args": object(args)}}));
    let signed = parts.len();
    parts.extend(calls.chain(turn.calls.is_empty().then(|| json!({"text": ""}))));
    parts[signed]["thoughtSignature"] = turn.signature.clone().into();
    let body =
        |parts: &[Value]| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let finished = |mut body: Value| {
        body["candidates"][0]["finishReason"] =
            turn.reason(["STOP", "STOP", "MAX_TOKENS", "SAFETY"]).into();
        body["usageMetadata"] = json!({"promptTokenCount": input, "cachedContentTokenCount": cached,
            "candidatesTokenCount": output - output / 2, "thoughtsTokenCount": output / 2});
        body
    };
    let content = parts.chunks(1).map(body).collect();
    Rendered { whole: finished(body(&parts)), content, closing: vec![finished(body(&[]))] }
}

fn ollama(turn: &Turn) -> Rendered {
    let calls = turn.calls.iter();
    let calls: Vec<Value> = calls
        .map(|(id, name, args)| json!({"id": id, "function": {"name": name, "arguments": object(args)}}))
        .collect();
    let line = |text: &str, calls: &[Value]| {
        let calls = (!calls.is_empty()).then_some(calls);
        json!({"message": {"role": "assistant", "content": text, "tool_calls": calls}, "done": false})
    };
    let finished = |mut line: Value| {
        line["done"] = true.into();
        line["done_reason"] = turn.reason(["stop", "stop", "length", "stop"]).into();
        line["prompt_eval_count"] = turn.billed.input.into();
        line["eval_count"] = turn.billed.output.into();
        line
    };
    let texts = halves(turn.text).map(|half| line(half, &[]));
    let content = texts.chain(calls.chunks(1).map(|call| line("", call))).collect();
    Rendered {
        whole: finished(line(turn.text, &calls)),
        content,
        closing: vec![finished(line("", &[]))],
    }
}
