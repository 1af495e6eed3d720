//! Valid code that a grammar cannot read, respelt for the parser with every offset kept.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Language;
use crate::text::Source;

/// In `f<typeof import("x")>()`, which tests that mock a module often have, this is an error.
/// Without semicolons, that error takes the rest of the file with it.
static IMPORT_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"typeof import(\(['"][^'"\n]*['"]\))"#).expect("a fixed pattern")
});

pub fn for_parser(language: Language, source: &Source) -> Source {
    if !matches!(language, Language::TypeScript | Language::Tsx) {
        return source.clone();
    }
    let as_name = |found: &Captures<'_>| format!("typeof Import{}", " ".repeat(found[1].len()));
    match IMPORT_TYPE.replace_all(source.as_str(), as_name) {
        // `Source` would drop a second byte-order mark, and so move every offset.
        Cow::Owned(text) if !text.starts_with('\u{feff}') => Source::new(&text),
        _ => source.clone(),
    }
}
