//! See `docs/architecture.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec { pub name: String, pub description: String, pub schema: serde_json::Value }
