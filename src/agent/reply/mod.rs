//! Reads a model's answer where its meaning is plain. An error says what to repair.

mod json;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::plain::{one_line, paragraphs};
use crate::finding::{Failure, FailureKind, Severity};
pub use json::written;

const MAX_FINDINGS: usize = 100;
const MAX_EVIDENCE: usize = 5;
const MAX_EDITS: usize = 8;
const MAX_TITLE: usize = 160;
const MAX_DETAIL: usize = 2000;
const MAX_SENTENCES: usize = 600;
const MAX_CODE: usize = 8000;

/// A review as the model gave it: bounded, but not yet checked against the code.
#[derive(Debug, PartialEq)]
pub struct Draft {
    pub summary: String,
    pub claims: Vec<Claim>,
    /// How many findings were unreadable or over the limit.
    pub lost: usize,
}

#[derive(Debug, PartialEq)]
pub struct Claim {
    pub at: Citation,
    pub severity: Severity,
    pub category: String,
    /// Empty when the model named none.
    pub lens: String,
    pub title: String,
    pub detail: String,
    /// `None` when a part of it could not be read.
    pub fix: Option<Proposal>,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, PartialEq)]
pub struct Proposal {
    pub replacement: Option<String>,
    pub edits: Vec<(Citation, String)>,
}

/// Where the model says that some text stands. Missing parts are empty.
#[derive(Debug, PartialEq)]
pub struct Citation {
    pub path: String,
    /// Counted from 0.
    pub line: Option<usize>,
    pub quote: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The id of another finding, open or dismissed, that is the same defect.
    #[serde(default)]
    pub same_as: Option<String>,
    /// In place of the claim's own words, where those were partly wrong.
    #[serde(default)]
    pub title: Option<String>,
    #[serde(default)]
    pub detail: Option<String>,
    #[serde(default)]
    pub is_fix_wrong: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Keep,
    Downgrade,
    Refute,
}

pub fn unreadable(problem: String) -> Failure {
    let cause = format!("The model gave no readable answer: {problem}");
    Failure::new(FailureKind::BadReply, cause, "Review again, or try a stronger `model`")
}

/// Joins the reviews among `values`, so that an empty one never hides another.
pub fn review(values: &[Value]) -> Result<Draft, String> {
    let entries = entries(values, "findings")?;
    let mut claims: Vec<_> = entries.iter().filter_map(claim).collect();
    if claims.is_empty() && !entries.is_empty() {
        return Err("each finding must be an object with `path`, `quote` and `title`".into());
    }
    if claims.is_empty() && values.iter().any(json::has_finding) {
        return Err("every finding must be in the `findings` list".into());
    }
    claims.sort_by_key(|claim| Reverse(claim.severity));
    claims.truncate(MAX_FINDINGS);
    let summary = values.iter().rev().find_map(|value| text(value, &["summary"])).unwrap_or("");
    let summary = paragraphs(summary, MAX_SENTENCES).trim().to_owned();
    Ok(Draft { summary, lost: entries.len() - claims.len(), claims })
}

pub fn is_clean(values: &[Value]) -> bool {
    review(values).is_ok_and(|draft| draft.claims.is_empty())
}

/// Refuses an empty review that came beside a lookup, or beside a finding in the text.
pub fn stands_alone(values: &[Value], has_loose_ends: bool) -> Result<(), String> {
    if has_loose_ends && is_clean(values) {
        return Err("a review with no findings must come with no other call or finding".into());
    }
    Ok(())
}

/// One entry for each of `count` claims; `None` where the model gave no verdict.
pub fn verdicts(values: &[Value], count: usize) -> Result<Vec<Option<Ruling>>, String> {
    let entries = entries(values, "verdicts")?;
    let mut verdicts: Vec<Option<Ruling>> = vec![None; count];
    let mut out_of_range = false;
    let mut from_zero = false;
    for (position, entry) in entries.iter().enumerate() {
        let index = number(&entry["index"]).or((entries.len() == count).then_some(position));
        let (Some(index), Some(verdict)) = (index, verdict(entry)) else { continue };
        from_zero |= index == 0;
        match verdicts.get_mut(index) {
            // Of two verdicts on one claim, the one that hides less stands.
            Some(slot) => *slot = slot.take().into_iter().chain([verdict]).min(),
            None => out_of_range = true,
        }
    }
    // Counted from 1, every verdict would land on its neighbour.
    if out_of_range && !from_zero || verdicts.iter().all(Option::is_none) {
        return Err("each verdict needs `index`, counted from 0, and `verdict`".into());
    }
    Ok(verdicts)
}

fn entries(values: &[Value], key: &str) -> Result<Vec<Value>, String> {
    let mut lists = Vec::new();
    for value in values.iter().map(json::decoded) {
        match (value.get(key).map(json::decoded), value) {
            (Some(Value::Array(list)), _) => lists.push(list),
            (Some(single @ Value::Object(_)), _) => lists.push(vec![single]),
            (Some(_), _) => return Err(format!("`{key}` must be a list")),
            (None, Value::Array(list)) if !list.is_empty() => lists.push(list),
            (None, _) => {}
        }
    }
    if lists.is_empty() {
        return Err(format!("it holds no JSON object with a `{key}` list"));
    }
    Ok(lists.concat())
}

fn claim(entry: &Value) -> Option<Claim> {
    let detail = text(entry, &["detail", "details", "description", "message", "explanation"]);
    let title = text(entry, &["title"]).or(detail.and_then(|detail| detail.trim().lines().next()));
    let title = one_line(title?, MAX_TITLE);
    let evidence = entry["evidence"].as_array().into_iter().flatten();
    title.contains(char::is_alphanumeric).then(|| Claim {
        at: citation(entry),
        severity: severity(&word(entry, &["severity", "priority", "level"])),
        category: category(&word(entry, &["category"])),
        lens: entry["lens"].as_str().unwrap_or("").trim().to_lowercase(),
        title,
        detail: paragraphs(detail.unwrap_or(""), MAX_DETAIL),
        fix: proposal(entry),
        evidence: evidence.take(MAX_EVIDENCE).map(citation).collect(),
    })
}

fn citation(entry: &Value) -> Citation {
    let path = text(entry, &["path", "file", "file_path", "filename"]).unwrap_or("");
    let line = ["line", "start_line"].iter().find_map(|key| number(&entry[key]));
    let quote = ["quote", "snippet", "code"].iter().find_map(|key| code(&entry[key]));
    Citation {
        path: paragraphs(path, MAX_SENTENCES).replace('\n', " "),
        line: line.and_then(|line| line.checked_sub(1)),
        quote: quote.unwrap_or_default(),
    }
}

fn proposal(entry: &Value) -> Option<Proposal> {
    let replacement = match &entry["replacement"] {
        Value::Null => None,
        given => Some(code(given)?),
    };
    let edits = match &entry["edits"] {
        Value::Null => &[],
        given => given.as_array().filter(|edits| edits.len() <= MAX_EDITS)?.as_slice(),
    };
    let edits = edits.iter().map(|edit| Some((citation(edit), code(&edit["replacement"])?)));
    Some(Proposal { replacement, edits: edits.collect::<Option<_>>()? })
}

fn verdict(entry: &Value) -> Option<Ruling> {
    let verdict = match word(entry, &["verdict"]).as_str() {
        "keep" | "kept" | "confirm" | "confirmed" | "uphold" | "valid" => Verdict::Keep,
        "downgrade" | "downgraded" | "lower" => Verdict::Downgrade,
        "refute" | "refuted" | "reject" | "rejected" | "drop" | "false-positive" => Verdict::Refute,
        _ => return None,
    };
    let reason = text(entry, &["reason"]).unwrap_or("No reason was given.");
    let same_as = Some(word(entry, &["same_as"])).filter(|id| !id.is_empty());
    // Small models write the word where the schema has the value.
    let correction = |key| text(entry, &[key]).filter(|text| text.trim() != "null");
    Some(Ruling {
        verdict,
        reason: one_line(reason, MAX_SENTENCES),
        same_as,
        title: correction("title").map(|title| one_line(title, MAX_TITLE)),
        detail: correction("detail").map(|detail| paragraphs(detail, MAX_DETAIL)),
        is_fix_wrong: entry["is_fix_wrong"] == true,
    })
}

fn severity(word: &str) -> Severity {
    match word {
        "critical" | "blocker" | "fatal" | "p0" => Severity::Critical,
        "high" | "major" | "severe" | "serious" | "error" | "important" | "p1" => Severity::High,
        "low" | "minor" | "trivial" | "nit" | "nitpick" | "info" | "informational" | "note"
        | "hint" | "suggestion" | "style" | "p3" => Severity::Low,
        _ => Severity::Medium,
    }
}

/// A word outside our set is kept: calling a remark on style `correctness` would mislead.
fn category(word: &str) -> String {
    match word {
        "" | "bug" | "logic" | "logic-error" | "error-handling" | "reliability" => "correctness",
        "vulnerability" | "injection" | "prompt-injection" => "security",
        "race" | "race-condition" | "deadlock" | "thread-safety" => "concurrency",
        "conventions" | "rule" | "rules" => "convention",
        "perf" | "efficiency" => "performance",
        "api" | "breaking-change" => "compatibility",
        other => other,
    }
    .to_owned()
}

fn text<'a>(entry: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| entry[key].as_str().filter(|text| !text.trim().is_empty()))
}

/// In lower case, joined with hyphens.
fn word(entry: &Value, keys: &[&str]) -> String {
    let text: String = text(entry, keys).unwrap_or("").chars().take(32).collect();
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// Code is never shortened: half of it would be another quote, or another fix.
fn code(value: &Value) -> Option<String> {
    value.as_str().filter(|code| code.len() <= MAX_CODE).map(|code| code.replace("\r\n", "\n"))
}

fn number(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => text.trim().split('-').next()?.parse().ok(),
        other => other.as_u64()?.try_into().ok(),
    }
}
