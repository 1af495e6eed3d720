//! Stacks the sources of settings, weakest first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::layer::Layer;
use super::trust::{Trust, as_value, needs_trust};
use super::{Settings, user_config_dir};
use crate::text::{Digest, encoding};

pub const REPOSITORY_FILE: &str = ".sidelong/config.toml";

/// What a door adds to the files and the environment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    /// Read in place of the user's own file.
    pub config_file: Option<PathBuf>,
    pub editor: Map<String, Value>,
    pub flags: Map<String, Value>,
}

impl Overrides {
    pub fn user_file(&self) -> Option<PathBuf> {
        let usual = || Some(user_config_dir().ok()?.join("sidelong").join("config.toml"));
        self.config_file.clone().or_else(usual)
    }
}

#[derive(Default)]
pub struct RepositorySettings {
    /// The text of [`REPOSITORY_FILE`].
    pub text: Option<String>,
    /// What its other files ask for that needs trust.
    pub other_asks: Vec<(String, String)>,
    /// What the user has agreed to.
    pub trusted: Option<Digest>,
    /// The operator of a CI job or service has agreed to whatever it asks.
    pub always_trusted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loaded {
    /// With defaults in place of the values that `errors` names.
    pub settings: Settings,
    /// Where each key that is not at its default came from.
    pub sources: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    pub trust: Trust,
}

pub fn load(overrides: &Overrides, repository: RepositorySettings) -> Loaded {
    let user = overrides.user_file().map(|file| read_user(&file, overrides)).unwrap_or_default();
    let mut own = Layer::from_toml(REPOSITORY_FILE, repository.text.as_deref().unwrap_or(""));

    let below = as_value(&merge([&user]).settings);
    let guarded: Vec<String> = (own.values.iter())
        .filter(|(key, value)| needs_trust(key, value, &below))
        .map(|(key, _)| key.clone())
        .collect();
    let mut asks: Vec<_> =
        guarded.iter().map(|key| (key.clone(), shown(key, &own.values[key]))).collect();
    asks.extend(repository.other_asks);
    asks.sort();
    let mut trust = Trust { asks, granted: false };
    trust.granted = repository.always_trusted || repository.trusted == Some(trust.digest());
    if !trust.granted && !trust.asks.is_empty() {
        own.values.retain(|key, _| !guarded.contains(key));
        let names: Vec<_> = trust.asks.iter().map(|(name, _)| format!("`{name}`")).collect();
        own.warnings.push(format!(
            "Ignoring this repository's {}. Run `sidelong trust` to read and allow that",
            names.join(", ")
        ));
    }

    let editor = Layer::of("the editor's settings", overrides.editor.clone());
    let flags = Layer::of("the command line", overrides.flags.clone());
    Loaded { trust, ..merge([&user, &own, &editor, &Layer::from_environment(), &flags]) }
}

/// A setting as it may be printed. A header's value gives way to a digest, which changes with it.
pub fn shown(key: &str, value: &Value) -> String {
    let Some(headers) = value.as_object().filter(|_| key == "headers") else {
        return value.to_string();
    };
    let mut hidden = Map::new();
    for (name, value) in headers {
        hidden.insert(name.clone(), format!("hidden:{}", Digest::of([value.to_string()])).into());
    }
    Value::Object(hidden).to_string()
}

fn read_user(file: &Path, overrides: &Overrides) -> Layer {
    let name = file.display().to_string();
    match std::fs::read(file).map(|bytes| encoding::decode(&bytes)) {
        Ok(Some(text)) => Layer::from_toml(&name, &text),
        Ok(None) => Layer::broken(&name, format!("{name} is not a text file")),
        Err(_) if overrides.config_file.is_none() && !file.exists() => Layer::default(),
        Err(error) => Layer::broken(&name, format!("cannot read {name}: {error}")),
    }
}

fn merge<const N: usize>(layers: [&Layer; N]) -> Loaded {
    let mut loaded = Loaded::default();
    let mut values = Map::new();
    for layer in layers {
        for (key, value) in &layer.values {
            // A repository adds to what the user keeps from models; it cannot take from it.
            match (values.get_mut(key), value) {
                (Some(Value::Array(kept)), Value::Array(more)) if key == "exclude" => {
                    kept.extend(more.iter().cloned());
                }
                _ => drop(values.insert(key.clone(), value.clone())),
            }
            loaded.sources.insert(key.clone(), layer.name.clone());
        }
        loaded.warnings.extend(layer.warnings.iter().cloned());
        loaded.errors.extend(layer.errors.iter().cloned());
    }
    // Each value was accepted on its own.
    loaded.settings = serde_json::from_value(Value::Object(values)).unwrap_or_default();
    loaded
}

/// Flags as the values that their keys take, for writing into a file.
pub fn typed(flags: Map<String, Value>) -> anyhow::Result<Map<String, Value>> {
    let layer = Layer::of("the command line", flags);
    let faults = [layer.errors, layer.warnings].concat();
    if faults.is_empty() { Ok(layer.values) } else { anyhow::bail!("{}", faults.join("\n")) }
}
