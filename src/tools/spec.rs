//! How a tool is described to a model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, schema: Value) -> Self {
        Self { name: name.into(), description: description.into(), schema }
    }
}

/// The part of JSON Schema that every provider takes.
pub mod schema {
    use serde_json::{Map, Value, json};

    /// A name that ends in `?` is optional. With none such, providers can enforce the schema.
    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, schema) in fields {
            properties.insert(name.trim_end_matches('?').into(), schema);
            required.extend((!name.ends_with('?')).then_some(name));
        }
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    /// What is wrong with a value's type, if anything. Null stands for a field that is left out.
    pub fn fault(schema: &Value, name: &str, value: &Value) -> Option<String> {
        let words = schema["enum"].as_array();
        match (schema["type"].as_str()?, value) {
            (_, Value::Null) | ("boolean", Value::Bool(_)) | ("integer", Value::Number(_)) => None,
            ("string", Value::String(_)) if words.is_none_or(|it| it.contains(value)) => None,
            ("array", Value::Array(items)) => {
                items.iter().find_map(|it| fault(&schema["items"], name, it))
            }
            ("object", Value::Object(fields)) => {
                fields.iter().find_map(|(name, value)| match schema["properties"].get(name) {
                    Some(field) => fault(field, name, value),
                    None => Some(format!("there is no argument `{name}`")),
                })
            }
            _ if words.is_some() => Some(format!("`{name}` must be one of {}", schema["enum"])),
            (kind, _) => Some(format!("`{name}` must be of type {kind}")),
        }
    }

    pub fn list(items: Value) -> Value {
        json!({"type": "array", "items": items})
    }

    pub fn one_of(words: &[&str]) -> Value {
        json!({"type": "string", "enum": words})
    }

    pub fn text() -> Value {
        json!({"type": "string"})
    }

    pub fn described(description: &str) -> Value {
        json!({"type": "string", "description": description})
    }

    pub fn integer() -> Value {
        json!({"type": "integer"})
    }
}
