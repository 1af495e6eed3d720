//! The fixed part of every request: the texts in `prompts/` and the shapes of the answers.
//!
//! Nothing here may vary between reviews, or providers could not cache it.

use serde_json::{Map, Value, json};

use crate::text::Digest;
use crate::tools::ToolSpec;

pub const REVIEW: &str = include_str!("../../prompts/review.md");
pub const VERIFY: &str = include_str!("../../prompts/verify.md");
pub const EXTRACT: &str = include_str!("../../prompts/extract.md");
pub const EARLIER: &str = include_str!("../../prompts/earlier.md");
pub const REJECTED: &str = include_str!("../../prompts/rejected.md");
const INPUT: &str = include_str!("../../prompts/input.md");
const NO_TOOLS: &str = include_str!("../../prompts/no-tools.md");
const REMINDER: &str = include_str!("../../prompts/reminder.md");
const REPAIR: &str = include_str!("../../prompts/repair.md");
const EDITED: &str = include_str!("../../prompts/edited.md");

/// Few and far apart, so that one problem gets the same category each time.
const CATEGORIES: [&str; 5] =
    ["correctness", "security", "concurrency", "performance", "compatibility"];

/// Changes when any prompt does.
pub fn digest() -> Digest {
    Digest::of([
        REVIEW, VERIFY, EXTRACT, EARLIER, REJECTED, INPUT, NO_TOOLS, REMINDER, REPAIR, EDITED,
    ])
}

pub fn system(instructions: &str, has_tools: bool) -> String {
    let parts = [instructions, INPUT].into_iter().chain((!has_tools).then_some(NO_TOOLS));
    parts.collect::<Vec<_>>().join("\n")
}

pub fn reminder(tool: &str) -> String {
    REMINDER.replace("{tool}", tool)
}

pub fn repair(tool: &str, problem: &str) -> String {
    REPAIR.replace("{tool}", tool).replace("{problem}", problem)
}

pub fn edited(lines: &str) -> String {
    EDITED.replace("{lines}", lines)
}

pub fn submit_review() -> ToolSpec {
    let finding = object([
        ("path", text()),
        ("line", json!({"type": "integer"})),
        ("quote", text()),
        ("severity", one_of(&["critical", "high", "medium", "low"])),
        ("category", one_of(&CATEGORIES)),
        ("title", text()),
        ("detail", text()),
        ("replacement", json!({"type": ["string", "null"]})),
        ("edits", list(object([("path", text()), ("quote", text()), ("replacement", text())]))),
        ("evidence", list(object([("path", text()), ("quote", text())]))),
    ]);
    ToolSpec {
        name: "submit_review".into(),
        description: "Ends the review.".into(),
        schema: object([("summary", text()), ("findings", list(finding))]),
    }
}

pub fn submit_verdicts() -> ToolSpec {
    // Models write keys in this order, so the reason is there before the verdict is chosen.
    let verdict = object([
        ("index", json!({"type": "integer"})),
        ("reason", text()),
        ("verdict", one_of(&["keep", "downgrade", "refute"])),
    ]);
    ToolSpec {
        name: "submit_verdicts".into(),
        description: "Ends the verification.".into(),
        schema: object([("verdicts", list(verdict))]),
    }
}

/// Strict schemas want every key required and no others allowed.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    let properties: Map<_, _> =
        fields.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

fn text() -> Value {
    json!({"type": "string"})
}
