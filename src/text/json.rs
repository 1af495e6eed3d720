//! Reads other programs' JSON, in which a missing field is an empty one.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Bounded, so that no sum of counts can overflow.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 32)
}

/// A model's JSON. Of a key that comes twice only the last value is kept, so this refuses a text
/// in which that would lose an object, such as a finding.
pub fn parse_whole(text: &str) -> Result<Value, String> {
    let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    // Braces in strings count too, since a model may wrap its list in one.
    let has_lost = text.matches('{').count() > value.to_string().matches('{').count();
    if has_lost { Err("a key comes twice".into()) } else { Ok(value) }
}

/// Also without trailing commas, as editors allow both in their settings.
pub fn without_comments(text: &str) -> String {
    static PASSES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"//[^\n]*|/\*(?s:.*?)\*/", r",(\s*[\]}])"].map(|extra| {
            Regex::new(&format!(r#"("(?:[^"\\\n]|\\.)*")|{extra}"#)).expect("a fixed pattern")
        })
    });
    // Keeps strings, closing brackets and the number of lines.
    let keep = |found: &Captures| match found.iter().skip(1).flatten().next() {
        Some(kept) => kept.as_str().into(),
        None => "\n".repeat(found[0].matches('\n').count()),
    };
    PASSES.iter().fold(text.to_string(), |text, pass| pass.replace_all(&text, keep).into())
}
