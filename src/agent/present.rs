//! Writes units and claims for a model to read.

use std::collections::BTreeSet;

use serde_json::json;

use super::excerpt;
use super::plain::{fenced, one_line};
use super::prompt::prompt;
use super::{Assignment, Brief, Item, Lens, Question};
use crate::finding::Finding;
use crate::syntax;
use crate::text::secrets::Masks;

const MAX_OUTLINE_BYTES: usize = 600;

/// The system parts after the fixed one: this repository's, then these files'.
pub fn guidance(brief: &Brief, lenses: &[&Lens], is_pull_request: bool) -> Vec<String> {
    let mut team = brief.style.to_string();
    if is_pull_request {
        team += concat!("\n\n", prompt!("pull-request"));
    }
    // Alone, the built-in default adds nothing to the instructions.
    if lenses.iter().any(|lens| lens.text != prompt!("lenses/default").trim()) {
        team += concat!("\n\n", prompt!("lenses"));
        team.extend(lenses.iter().map(|lens| format!("\n## {}\n{}\n", lens.name, lens.text)));
    }
    vec![team, rules(brief)]
}

pub fn rules(brief: &Brief) -> String {
    let files = brief
        .rules
        .iter()
        .map(|rule| format!("\n<rules path={:?}>\n{}\n</rules>", rule.path, rule.text));
    if brief.rules.is_empty() {
        String::new()
    } else {
        prompt!("rules").to_string() + &files.collect::<String>()
    }
}

pub fn review(assignment: &Assignment, masks: &Masks) -> String {
    let mut parts = Vec::new();
    if !assignment.intent.is_empty() {
        parts.push(format!("About the change:\n{}", fenced("", &assignment.intent)));
    }
    for of_file in assignment.items.chunk_by(|a, b| a.unit.path == b.unit.path) {
        parts.extend(outline(of_file, masks));
        parts.extend(of_file.iter().map(|it| item(it, masks)));
    }
    if !assignment.rejected.is_empty() {
        let lines = assignment.rejected.iter().map(|(finding, reason)| {
            let reason = reason.as_ref().map(|reason| one_line(reason, 300));
            json!({"path": finding.path, "title": finding.title, "reason": reason}).to_string()
        });
        parts.push(
            prompt!("rejected").to_string() + &fenced("", &lines.collect::<Vec<_>>().join("\n")),
        );
    }
    parts.join("\n\n")
}

/// The file's other symbols, the nearest to the change first.
fn outline(items: &[Item], masks: &Masks) -> Option<String> {
    let first = &items.first()?.unit;
    let outline = syntax::recent::outline(&first.path, &first.new);
    let mut symbols: Vec<_> = outline.symbols().iter().filter(|symbol| symbol.depth < 2).collect();
    symbols.retain(|symbol| items.iter().all(|item| item.unit.name != symbol.name));
    symbols.sort_by_key(|symbol| symbol.lines.start.abs_diff(first.new_lines.start));
    let names = symbols
        .iter()
        .take(40)
        .map(|symbol| format!("{}:{}", symbol.short_name, symbol.lines.start + 1));
    let names = one_line(&masks.mask(&names.collect::<Vec<_>>().join(" ")), MAX_OUTLINE_BYTES);
    (!names.is_empty()).then(|| format!("Also in {:?}: {names:?}", first.path))
}

fn item(item: &Item, masks: &Masks) -> String {
    let mut text = excerpt::unit(&item.unit, masks);
    if !item.earlier.is_empty() {
        text += &format!(
            "\n{}{}",
            prompt!("earlier"),
            claims(&item.earlier.iter().collect::<Vec<_>>(), false)
        );
    }
    if let Some(edited) = item.edited.as_ref().filter(|it| it.len() < item.unit.new_lines.len()) {
        text += &format!("\n{}", prompt!("edited").trim().replace("{lines}", &ranges(edited)));
    }
    text
}

fn ranges(lines: &BTreeSet<usize>) -> String {
    let lines: Vec<_> = lines.iter().map(|line| line + 1).collect();
    let runs = lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.reduce(|all, run| all + ", " + &run).unwrap_or("none".into())
}

/// The dismissed findings that go beside claims, if there are any.
pub fn dismissed(questions: &[Question]) -> Option<String> {
    let mut lines = Vec::new();
    for (index, question) in questions.iter().enumerate() {
        for old in &question.dismissed {
            let entry =
                json!({"claim": index, "id": old.id, "title": old.title, "detail": old.detail});
            lines.push(entry.to_string());
        }
    }
    (!lines.is_empty()).then(|| prompt!("dismissed").to_string() + &fenced("", &lines.join("\n")))
}

/// One JSON object a line.
pub fn claims(findings: &[&Finding], with_index: bool) -> String {
    let lines = findings.iter().enumerate().map(|(index, finding)| {
        let evidence =
            finding.evidence.iter().map(|it| json!({"path": it.path, "quote": it.anchor.quote}));
        let mut claim = json!({
            "index": with_index.then_some(index),
            "path": finding.path,
            "quote": finding.anchor().map(|anchor| &anchor.quote),
            "severity": finding.severity,
            "category": finding.category,
            "title": finding.title,
            "detail": finding.detail,
            "evidence": (!finding.evidence.is_empty()).then(|| evidence.collect::<Vec<_>>()),
        });
        claim
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        claim.to_string()
    });
    fenced("", &lines.collect::<Vec<_>>().join("\n"))
}
