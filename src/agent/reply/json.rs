//! Finds JSON, and tool calls written as JSON, in the text of a reply.

use serde_json::Value;

use crate::text::json::parse_whole;

const THINKING: [(&str, &str); 4] = [
    ("[THINK]", "[/THINK]"),
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
];

/// What the text of a reply holds.
#[derive(Debug, Default, PartialEq)]
pub struct Written {
    /// Tool names with their arguments.
    pub calls: Vec<(String, Value)>,
    pub values: Vec<Value>,
    /// Some JSON in it, readable or not, holds what looks like a finding.
    pub has_finding: bool,
}

/// Whether some object in `value` has a finding's `quote`, also inside a string.
pub fn has_finding(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.contains_key("quote") || fields.values().any(has_finding),
        Value::Array(values) => values.iter().any(has_finding),
        Value::String(text) => text.split_once('{').is_some_and(|(_, inside)| names_quote(inside)),
        _ => false,
    }
}

/// For JSON that is not parsed.
fn names_quote(json: &str) -> bool {
    json.contains(r#""quote":"#) || json.contains(r#"\"quote\":"#)
}

/// Reads `text`, leaving out thinking. Text that ends inside JSON holds nothing.
pub fn written(text: &str, tools: &[&str]) -> Written {
    let mut found = Written::default();
    let mut rest = text;
    while let Some(at) = rest.find(['{', '[', '<']) {
        let (before, here) = rest.split_at(at);
        if let Some((_, close)) = THINKING.iter().find(|(open, _)| here.starts_with(open)) {
            rest = here.split_once(close).map_or("", |(_, after)| after);
        } else if let Some(after) = THINKING.iter().find_map(|(_, close)| here.strip_prefix(close))
        {
            // Some chat templates write the opening tag themselves.
            found = Written::default();
            rest = after;
        } else if starts_json(here) {
            let Some((mended, length)) = balanced(here) else {
                return Written { has_finding: names_quote(here), ..Written::default() };
            };
            if let Ok(value) = parse_whole(&mended) {
                found.has_finding |= has_finding(&value);
                found.add(value, (before, &here[length..]), tools);
            } else {
                found.has_finding |= names_quote(&mended);
            }
            rest = &here[length..];
        } else {
            rest = &here[1..];
        }
    }
    found
}

impl Written {
    /// Every value that could be the answer, whether it was written as a call or not.
    pub fn answers(&self) -> Vec<Value> {
        self.calls.iter().map(|(_, arguments)| arguments).chain(&self.values).cloned().collect()
    }

    fn add(&mut self, value: Value, (before, after): (&str, &str), tools: &[&str]) {
        let entries = match value.get("tool_calls").unwrap_or(&value) {
            Value::Array(entries) => entries.as_slice(),
            single => std::slice::from_ref(single),
        };
        let calls: Vec<_> = entries.iter().filter_map(call).collect();
        // `read_file({..})` and `<function=read_file>{..}`.
        let head = before.trim_end().strip_suffix(['(', '>']).unwrap_or("");
        if !calls.is_empty() {
            self.calls.extend(calls);
        } else if let Some(tool) = tools.iter().find(|tool| head.ends_with(**tool)) {
            self.calls.push(((*tool).to_owned(), value));
        } else if !is_aside(&value, before, after) {
            self.values.push(value);
        }
    }
}

/// An empty list in mid-sentence may be quoted code or an example, and must not pass for a clean review.
fn is_aside(value: &Value, before: &str, after: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or("").trim();
    let in_sentence = !(line.is_empty() || line.starts_with("```") || line.ends_with('>'));
    let empty = value["findings"].as_array().is_some_and(Vec::is_empty);
    let is_announced = line.ends_with(':') && after.lines().next().unwrap_or("").trim().is_empty();
    in_sentence && empty && !(is_announced && value.get("summary").is_some())
}

fn call(value: &Value) -> Option<(String, Value)> {
    let value = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value);
    let name = ["name", "tool"].iter().find_map(|key| value.get(key)?.as_str())?;
    let arguments =
        ["arguments", "parameters", "input", "args"].iter().find_map(|key| value.get(key))?;
    Some((name.to_owned(), decoded(arguments)))
}

/// The value itself, or the JSON that a model wrapped in a string.
pub fn decoded(value: &Value) -> Value {
    let inner = value.as_str().map(str::trim).filter(|text| text.starts_with(['{', '[']));
    let parsed = inner.and_then(balanced).and_then(|(text, _)| parse_whole(&text).ok());
    parsed.unwrap_or_else(|| value.clone())
}

fn starts_json(text: &str) -> bool {
    let object = text.strip_prefix('[').map_or(text, str::trim_start);
    object.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"'))
}

/// The value that `text` starts with and its length, with two common slips mended:
/// raw line ends in strings, and trailing commas.
fn balanced(text: &str) -> Option<(String, usize)> {
    let mut mended = String::new();
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' if in_string => escaped = true,
            '"' => in_string = !in_string,
            '\0'..'\u{20}' if in_string => {
                mended.push_str(&format!("\\u{:04x}", u32::from(c)));
                continue;
            }
            _ if in_string => {}
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.checked_sub(1)?,
            ',' if text[at + 1..].trim_start().starts_with(['}', ']']) => continue,
            _ => {}
        }
        mended.push(c);
        if depth == 0 {
            return Some((mended, at + c.len_utf8()));
        }
    }
    None
}
