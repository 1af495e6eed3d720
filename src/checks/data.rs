//! JSON, TOML and YAML that stopped parsing.

use serde::de::IgnoredAny;

use super::{CheckedFile, Spotted};
use crate::finding::Severity;
use crate::text::{self, Source};

/// The line, counted from 0, and the parser's words.
type ParseFault = (usize, String);

pub(super) fn check(file: &CheckedFile) -> Vec<Spotted> {
    let (format, parse): (_, fn(&Source) -> Option<ParseFault>) =
        match file.path.extension().as_str() {
            "json" if allows_comments(file) => ("JSON", json_with_comments),
            "json" => ("JSON", json),
            "jsonc" => ("JSON", json_with_comments),
            "toml" => ("TOML", toml),
            "yaml" | "yml" => ("YAML", yaml),
            _ => return Vec::new(),
        };
    let is_blank = |text: &Source| text.as_str().trim().is_empty();
    let is_template =
        ["{{", "{%", "<%"].iter().any(|mark| file.new.as_str().replace("${{", "").contains(mark));
    if is_blank(file.new) || is_template || file.is_fixture() {
        return Vec::new();
    }
    let error = parse(file.new).filter(|_| match is_blank(file.old) {
        // Nothing says that a new file's reader is strict.
        true => {
            format != "JSON"
                || json_with_comments(file.new).is_some()
                || file.path.file_name() == "package.json"
        }
        false => parse(file.old).is_none(),
    });
    let spotted = error.and_then(|(line, cause)| {
        let line = line.min(file.new.line_count() - 1);
        let line = (0..=line)
            .rev()
            .chain(line..file.new.line_count())
            .find(|&it| !file.new.line(it).trim().is_empty())?;
        Some(Spotted {
            span: file.new.trimmed(line),
            severity: Severity::High,
            category: "correctness",
            title: format!("This file is not valid {format}"),
            detail: format!("The parser stops here: {}.", cause.trim().replace('\n', ", ")),
            fix: None,
        })
    });
    spotted.into_iter().collect()
}

fn allows_comments(file: &CheckedFile) -> bool {
    let path = file.path.as_str().to_lowercase();
    let known = [
        "tsconfig",
        "jsconfig",
        ".vscode/",
        ".zed/",
        "devcontainer",
        "eslintrc",
        "appsettings",
        "deno.json",
        "turbo.json",
    ];
    known.iter().any(|name| path.contains(name))
        || file.old.line_count() > 0 && json(file.old).is_some()
}

fn json(text: &Source) -> Option<ParseFault> {
    let error = serde_json::from_str::<IgnoredAny>(text.as_str()).err()?;
    let message = error.to_string();
    Some((error.line().saturating_sub(1), message.split(" at line ").next().unwrap_or("").into()))
}

fn json_with_comments(text: &Source) -> Option<ParseFault> {
    json(&Source::new(&text::json::without_comments(text.as_str())))
}

fn toml(text: &Source) -> Option<ParseFault> {
    let error = toml::de::DeTable::parse(text.as_str()).err()?;
    Some((text.line_of(error.span()?.start), error.message().into()))
}

fn yaml(text: &Source) -> Option<ParseFault> {
    let mut events = saphyr_parser::Parser::new_from_str(text.as_str());
    let error = events.find_map(Result::err)?;
    // Most readers allow these, although the specification does not.
    let is_pedantic =
        ["invalid indentation", "wrongly indented"].iter().any(|it| error.info().contains(it));
    let breaks_later = || {
        let (quotes, line) = (text.as_str(), text.line(error.marker().line().saturating_sub(1)));
        let count = |c: char| quotes.matches(c).count();
        line.contains('\t')
            || count('"') % 2 == 1
            || count('[') != count(']')
            || count('{') != count('}')
    };
    (!is_pedantic || breaks_later())
        .then(|| (error.marker().line().saturating_sub(1), error.info().into()))
}
