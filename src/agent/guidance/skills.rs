//! Skills: a team's longer notes, which cost tokens only when the reviewer loads one.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::Value;

use super::files::Files;
use super::front_matter::MarkdownFile;
use crate::agent::plain::one_line;
use crate::tools::schema::{object, text};
use crate::tools::{Reader, Tool, ToolOutcome, ToolSpec, required};

const MAX_SKILLS: usize = 30;

/// Description and body, by name.
#[derive(Debug, Default)]
pub struct Skills(pub BTreeMap<String, (String, String)>);

impl Skills {
    /// From `NAME.md` and `NAME/SKILL.md`.
    pub fn load(files: &Files, warnings: &mut Vec<String>) -> Self {
        let mut skills = BTreeMap::new();
        for path in files.markdown_in(".sidelong/skills") {
            let lower = path.as_str().to_lowercase();
            let name = match lower.split('/').collect::<Vec<_>>()[2..] {
                [name, "skill.md"] => name,
                [file] => file.trim_end_matches(".md"),
                _ => continue,
            };
            match files.read(&path).map(|text| MarkdownFile::read(text.as_str())) {
                Some(Ok(document)) if skills.len() < MAX_SKILLS => {
                    let first_line =
                        document.body.lines().next().unwrap_or("").trim_matches(['#', ' ']);
                    let description =
                        one_line(&document.text("description").unwrap_or(first_line.into()), 200);
                    skills.insert(name.into(), (description, document.body));
                }
                Some(Ok(_)) => {
                    warnings.push(format!("Ignoring {path}: only {MAX_SKILLS} skills are read"))
                }
                Some(Err(error)) => warnings.push(format!("Ignoring {path}: {error}")),
                None => warnings.push(format!("Ignoring {path}: it is not a text file")),
            }
        }
        Self(skills)
    }
}

#[async_trait]
impl Tool for Skills {
    fn spec(&self) -> ToolSpec {
        let listing: String =
            self.0.iter().map(|(name, (about, _))| format!("\n- {name}: {about}")).collect();
        let description =
            format!("The team's notes on a subject. Load one when the change touches it:{listing}");
        ToolSpec::new("load_skill", &description, object([("name", text())]))
    }

    async fn call(&self, arguments: Value, _reader: Reader) -> ToolOutcome {
        let name = required(&arguments, "name")?.trim().to_lowercase();
        let known =
            || format!("The skills are {}.", self.0.keys().cloned().collect::<Vec<_>>().join(", "));
        self.0.get(&name).map(|(_, body)| body.clone()).ok_or_else(known)
    }
}
