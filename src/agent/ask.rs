//! Answers a question about the repository's conventions. Every citation is checked without a model.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::plain::{fenced, paragraphs};
use super::prompt::{self, prompt};
use super::spelling::{Spelling, spellings};
use super::{Agent, Task};
use crate::finding::Failure;
use crate::index::Passage;
use crate::model::{Meter, Role, model_name};
use crate::text::{RepoPath, quote};
use crate::workspace::Snapshot;

const STEPS: usize = 3;
const MAX_CITATIONS: usize = 8;
/// A shorter quote is found anywhere, and so proves nothing.
const LEAST_QUOTE_BYTES: usize = 6;

pub struct Answer {
    pub text: String,
    pub citations: Vec<Passage>,
}

impl Agent {
    pub async fn ask(
        &self,
        question: &str,
        snapshot: &Snapshot,
        meter: &Meter,
    ) -> Result<Answer, Failure> {
        let first = self.attempt(question, question, "", snapshot, meter).await?;
        if !first.citations.is_empty() {
            return Ok(first);
        }
        // The weak answer's own words are the best guess at what to search for.
        self.attempt(
            question,
            &format!("{question} {}", first.text),
            prompt!("ask-again"),
            snapshot,
            meter,
        )
        .await
    }

    async fn attempt(
        &self,
        question: &str,
        query: &str,
        note: &str,
        snapshot: &Snapshot,
        meter: &Meter,
    ) -> Result<Answer, Failure> {
        let tools = self.toolbox(snapshot, None).await;
        let (Ok(found) | Err(found)) =
            tools.call("search_conventions", json!({"query": query})).await;
        let task = Task {
            model: model_name(&self.client.settings, Role::Review),
            system: vec![prompt!("ask").into()],
            prompt: format!(
                "{note}{}\n\nThe question:\n{}",
                fenced("", &found),
                fenced("", question)
            ),
            submit: prompt::submit_answer(),
            steps: STEPS,
            related: Vec::new(),
        };
        let has_answer = |value: &&Value| value["answer"].is_string();
        let check = |values: &[Value]| {
            values.iter().find(has_answer).map(drop).ok_or("`answer` is missing".into())
        };
        let values = self.reviewer.answer(&task, &tools, &meter.part("ask"), &check).await?;
        let value = values.iter().rfind(has_answer).unwrap_or(&Value::Null);

        let claimed = value["citations"].as_array().into_iter().flatten();
        let mut citations: Vec<_> =
            claimed.take(4 * MAX_CITATIONS).filter_map(|it| self.checked(it, snapshot)).collect();
        let mut seen = HashSet::new();
        citations.retain(|it| seen.insert((it.path.clone(), it.lines)));
        citations.truncate(MAX_CITATIONS);
        let text =
            paragraphs(&self.client.masks.mask(value["answer"].as_str().unwrap_or("")), 4000);
        Ok(Answer { text: without_line_references(&text, snapshot), citations })
    }

    fn checked(&self, citation: &Value, snapshot: &Snapshot) -> Option<Passage> {
        let path = RepoPath::new(citation["path"].as_str()?)?;
        let text = snapshot.read_for_model(&path).ok()?;
        let written = self.client.masks.unmask(citation["quote"].as_str()?);
        let span =
            spellings(&written).into_iter().find_map(|Spelling { new: quote, .. }| {
                let is_telling = quote::squeeze(&quote).len() >= LEAST_QUOTE_BYTES;
                quote::find(&text, 0..text.as_str().len(), &quote)
                    .into_iter()
                    .next()
                    .filter(|_| is_telling)
            })?;
        Some(Passage { lines: text.lines_of(&span), symbol: String::new(), path, text })
    }
}

/// Whether the number after it is a port, as in `db.internal:5432`.
fn is_host(name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["com", "org", "net", "io", "dev", "internal", "local", "localhost", "test"];
    let ending = name.rsplit('.').next().unwrap_or("");
    name.starts_with("//") || !name.contains('/') && ENDINGS.contains(&ending)
}

/// A `path:line` in prose looks like a citation, and only its path can be checked.
fn without_line_references(text: &str, snapshot: &Snapshot) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([\w./-]+\.[A-Za-z]\w*):\d+(-\d+)?").expect("a fixed pattern")
    });
    let replace =
        |found: &Captures| match RepoPath::new(&found[1]).map(|it| snapshot.read_for_model(&it)) {
            Some(Ok(_)) => found[1].to_string(),
            _ if is_host(&found[1]) => found[0].to_string(),
            _ => "(no such file)".into(),
        };
    REFERENCE.replace_all(text, replace).into_owned()
}
