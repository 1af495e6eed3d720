//! Files that have no grammar here, and that a library can still tell sound from broken.

use serde::de::IgnoredAny;

use crate::text::{RepoPath, json};

#[derive(Clone, Copy)]
pub enum DataFormat {
    Json,
    LenientJson,
    Toml,
    Yaml,
}

impl DataFormat {
    pub fn of(path: &RepoPath) -> Option<Self> {
        match path.extension().as_str() {
            "json" | "ipynb" => Some(Self::Json),
            "jsonc" => Some(Self::LenientJson),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    /// JSON may gain comments and trailing commas only if it had some.
    pub fn is_broken(self, before: &str, after: &str) -> bool {
        let breaks = |format: Self| !format.accepts(after) && format.accepts(before);
        breaks(self) || matches!(self, Self::Json) && breaks(Self::LenientJson)
    }

    fn accepts(self, text: &str) -> bool {
        match self {
            Self::Json => serde_json::from_str::<IgnoredAny>(text).is_ok(),
            Self::LenientJson => Self::Json.accepts(&json::without_comments(text)),
            Self::Toml => toml::de::DeTable::parse(text).is_ok(),
            Self::Yaml => saphyr_parser::Parser::new_from_str(text).all(|event| event.is_ok()),
        }
    }
}
