//! The rules that a repository already has for people and for other tools.

use std::sync::Arc;

use dashmap::DashMap;

use super::files::Files;
use super::front_matter::MarkdownFile;
use crate::text::{Globs, RepoPath, Source, clip};
use crate::workspace::Scope;

/// In order of precedence: those written for reviewers first.
const NAMES: [&str; 7] = [
    "REVIEWERS.md",
    "REVIEW.md",
    ".cursor/BUGBOT.md",
    ".gemini/styleguide.md",
    "AGENTS.md",
    "CLAUDE.md",
    ".github/copilot-instructions.md",
];
const INSTRUCTIONS: &str = ".github/instructions";
const MAX_RULE_BYTES: usize = 8_000;
const MAX_TOTAL_BYTES: usize = 16_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub path: RepoPath,
    pub text: Arc<str>,
}

#[derive(Default)]
pub struct Rules {
    by_folder: DashMap<String, Vec<Rule>>,
    by_glob: Vec<(Globs, Rule)>,
}

/// Whether editing this file changes how later reviews are made.
pub fn is_guidance(path: &RepoPath) -> bool {
    let path = format!("/{}", path.as_str().to_lowercase());
    NAMES.iter().any(|name| path.ends_with(&format!("/{}", name.to_lowercase())))
        || [INSTRUCTIONS, ".sidelong"].iter().any(|folder| path.starts_with(&format!("/{folder}/")))
}

impl Rules {
    pub fn load(files: &Files, warnings: &mut Vec<String>) -> Self {
        let mut rules = Self::default();
        let is_rule = |path: &RepoPath| path.as_str().to_lowercase().ends_with(".instructions.md");
        for path in files.markdown_in(INSTRUCTIONS).into_iter().filter(is_rule) {
            let text = files.read(&path).unwrap_or_else(|| Source::new(""));
            let read = MarkdownFile::read(text.as_str())
                .and_then(|it| Ok((Globs::new(it.list("applyto"))?, it)));
            match read {
                Ok((_, document))
                    if document.list("excludeagent").contains(&"code-review".into()) => {}
                Ok((globs, document)) => {
                    rules.by_glob.push((globs, Rule { path, text: document.body.into() }))
                }
                Err(error) => warnings.push(format!("Ignoring {path}: {error:#}")),
            }
        }
        rules
    }

    /// The rules for one file, the most general first. When they are too long, the nearest win.
    pub fn of(&self, files: &Files, path: &RepoPath) -> Vec<Rule> {
        let path_text = path.as_str();
        let folders = path_text.rmatch_indices('/').map(|(at, _)| &path_text[..=at]).chain([""]);
        let by_glob = self.by_glob.iter().filter(|(globs, _)| globs.matches(path));
        let nearest_first = by_glob
            .map(|(_, rule)| rule.clone())
            .chain(folders.flat_map(|it| self.in_folder(files, it)));
        let (mut rules, mut room) = (Vec::<Rule>::new(), MAX_TOTAL_BYTES);
        for Rule { path, text } in nearest_first {
            let text: Arc<str> = clip(&text, room.min(MAX_RULE_BYTES)).into();
            // CLAUDE.md is often a copy of AGENTS.md.
            if room > 0 && !text.is_empty() && rules.iter().all(|rule| rule.text != text) {
                room = room.saturating_sub(text.len());
                rules.push(Rule { path, text });
            }
        }
        rules.reverse();
        rules
    }

    fn in_folder(&self, files: &Files, folder: &str) -> Vec<Rule> {
        let read = |name: &&str| {
            let path = files.find(folder, name)?;
            let text = files.read(&path).filter(|text| !Scope::is_own_report(text))?;
            Some(Rule { text: text.as_str().trim().into(), path })
        };
        self.by_folder
            .entry(folder.into())
            .or_insert_with(|| NAMES.iter().filter_map(read).collect())
            .clone()
    }
}
