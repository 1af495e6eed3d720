//! `search_conventions`: how the repository already does a thing.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::schema::{object, text};
use super::{Reader, Tool, ToolOutcome, ToolSpec, blocking, required};
use crate::index::Index;
use crate::text::Lines;

const PASSAGES: usize = 5;
const MAX_LINES: usize = 40;

pub struct SearchConventions(pub Arc<Index>);

#[async_trait]
impl Tool for SearchConventions {
    fn spec(&self) -> ToolSpec {
        let description =
            "Code, docs and lint settings that show how this repository does a thing.";
        ToolSpec::new("search_conventions", description, object([("query", text())]))
    }

    async fn call(&self, arguments: Value, reader: Reader) -> ToolOutcome {
        let index = self.0.clone();
        blocking(move || {
            let found = index.search(&reader.snapshot, required(&arguments, "query")?, PASSAGES);
            let found = found.map_err(|error| format!("The index failed: {error:#}. Use grep."))?;
            let mut answer = format!("({})\n", found.method);
            for passage in &found.passages {
                let (path, lines) = (&passage.path, &passage.lines);
                let shown = Lines::new(lines.start, lines.end.min(lines.start + MAX_LINES));
                answer += &format!("{path}:\n{}", reader.excerpt(path, &passage.text, shown));
            }
            Ok(if found.passages.is_empty() { answer + "Nothing found." } else { answer })
        })
        .await
    }
}
