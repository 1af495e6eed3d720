//! Recall at 5 of the conventions index, on questions about the current repository.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{read_lines, share};
use crate::index::Ranking;
use crate::review::Project;

#[derive(Deserialize)]
struct LabelledQuery {
    question: String,
    /// A passage of any of these files answers it.
    paths: Vec<String>,
}

pub fn retrieval(project: &Project, file: &Path) -> Result<Value> {
    let (questions, snapshot) = (read_lines::<LabelledQuery>(file)?, project.snapshot());
    project.index.update(&snapshot, &mut |_, _, _| true)?;
    let mut figures =
        json!({"questions": questions.len(), "passages": project.index.counts()?.chunks});
    let rankings =
        [("bm25", Ranking::Words), ("embeddings", Ranking::Meaning), ("both", Ranking::Both)];
    for (name, ranking) in
        rankings.into_iter().take(if project.index.lacks_embeddings().is_some() { 1 } else { 3 })
    {
        let mut answered = 0;
        for LabelledQuery { question, paths } in &questions {
            let found = project.index.search_by(ranking, &snapshot, question, 5)?;
            answered += usize::from(
                found.passages.iter().any(|it| paths.iter().any(|path| path == it.path.as_str())),
            );
        }
        figures[format!("recall_at_5_{name}")] = json!(share(answered, questions.len()));
    }
    Ok(figures)
}
