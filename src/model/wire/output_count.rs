//! Counts a reply's output as it arrives. A reply that fails midway reports no usage, yet is billed.

use serde_json::Value;

use super::{events, text};
use crate::model::conversation::BYTES_PER_TOKEN;

/// Where the formats put what a model writes.
const WRITTEN: [&str; 10] = [
    "content",
    "text",
    "delta",
    "thinking",
    "reasoning",
    "reasoning_content",
    "refusal",
    "partial_json",
    "arguments",
    "args",
];

#[derive(Default)]
pub struct OutputCount {
    /// The start of a line whose end has not arrived.
    unfinished: Vec<u8>,
    piece_bytes: usize,
    /// The Responses API repeats each item once it is whole, and some gateways send only that.
    item_bytes: usize,
}

impl OutputCount {
    pub fn add(&mut self, chunk: &[u8]) {
        for part in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished);
                for event in events(&String::from_utf8_lossy(&line)) {
                    self.add_event(&event);
                }
            }
        }
    }

    fn add_event(&mut self, event: &Value) {
        let kind = text(&event["type"]);
        if kind == "response.output_item.done" {
            self.item_bytes += written_bytes(event);
        } else if !kind.starts_with("response.") || kind.ends_with(".delta") {
            self.piece_bytes += written_bytes(event);
        }
    }

    pub fn tokens(&self) -> u64 {
        self.piece_bytes.max(self.item_bytes).div_ceil(BYTES_PER_TOKEN) as u64
    }
}

fn written_bytes(value: &Value) -> usize {
    let of_field = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        // A second copy of `reasoning`.
        ("reasoning_details", _) => 0,
        ("arguments" | "args", Value::Object(_)) => value.to_string().len(),
        (name, Value::String(text)) if WRITTEN.contains(&name) => text.len(),
        _ => written_bytes(value),
    };
    match value {
        Value::Array(values) => values.iter().map(written_bytes).sum(),
        Value::Object(fields) => fields.iter().map(of_field).sum(),
        _ => 0,
    }
}
