//! The settings reference and JSON Schema, made from the type so that they cannot drift.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Settings;
use super::layer::DEFAULTS;

pub fn schema() -> Value {
    let generator = SchemaSettings::draft07().with(|s| s.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<Settings>().to_value();
    schema["title"] = "sidelong settings".into();
    schema["additionalProperties"] = false.into();
    schema
}

/// A Markdown table of every key.
pub fn markdown_reference() -> String {
    let schema = schema();
    let mut table = String::from("| Key | Default | Meaning |\n|---|---|---|\n");
    for (key, default) in DEFAULTS.iter() {
        let property = &schema["properties"][key];
        let mut meaning = property["description"].as_str().unwrap_or("").replace('\n', " ");
        let choices = choices(property);
        if !choices.is_empty() {
            meaning += &format!(" One of {}.", choices.join(", "));
        }
        let default = match default.to_string().as_str() {
            "null" | "[]" | "{}" => String::new(),
            text => format!("`{text}`"),
        };
        table += &format!("| `{key}` | {default} | {meaning} |\n");
    }
    table
}

fn choices(property: &Value) -> Vec<String> {
    let list = |name: &str| property[name].as_array().into_iter().flatten();
    let own = list("enum").chain([&property["const"]]).filter_map(Value::as_str);
    let nested = list("oneOf").chain(list("anyOf")).flat_map(choices);
    own.map(|choice| format!("`{choice}`")).chain(nested).collect()
}
