//! The YAML block at the top of a lens, a skill or an instructions file.
//!
//! Read by line, since people write `applyTo: **/*.ts`, which is not YAML.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::config::split_list;

#[derive(Debug, Default, PartialEq)]
pub struct MarkdownFile {
    /// Keys in lower case, each with its value or its list's items.
    fields: BTreeMap<String, Vec<String>>,
    pub body: String,
}

impl MarkdownFile {
    pub fn read(text: &str) -> Result<Self> {
        let mut lines = text.trim_start().lines();
        if lines.next().map(str::trim_end) != Some("---") {
            return Ok(Self { body: text.trim().into(), ..Self::default() });
        }
        let mut fields = BTreeMap::<String, Vec<String>>::new();
        let mut key = String::new();
        while let Some(line) = lines.next() {
            let value = match line.split_once(':') {
                _ if line.trim_end() == "---" => {
                    return Ok(Self {
                        fields,
                        body: lines.collect::<Vec<_>>().join("\n").trim().into(),
                    });
                }
                _ if line.trim_start().starts_with('#') => continue,
                Some((name, value)) if !line.starts_with([' ', '\t', '-']) => {
                    key = name.trim().to_lowercase();
                    value
                }
                _ => line.trim_start().strip_prefix("- ").unwrap_or(line),
            };
            let value = value.split(" #").next().unwrap_or("").trim();
            if !matches!(value, "" | ">" | "|" | ">-" | "|-") {
                fields.entry(key.clone()).or_default().push(value.into());
            }
        }
        bail!("its front matter has no closing `---`")
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.fields.get(key).map(|lines| unquoted(&lines.join(" ")).into())
    }

    /// From `a, b`, `"a, b"`, `[a, "b"]` or one item a line.
    pub fn list(&self, key: &str) -> Vec<String> {
        let lines = self.fields.get(key).into_iter().flatten();
        let bare = lines
            .map(|line| line.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(line));
        bare.flat_map(split_list).map(|item| unquoted(item).into()).collect()
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', ' '])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lists_are_read_in_each_way_that_people_write_them() {
        for paths in [
            " *.{a,b}, c/**",
            " \"*.{a,b},c/**\"",
            " ['*.{a,b}', c/**] # two",
            "\n  - \"*.{a,b}\"\n  - c/**",
        ] {
            let document =
                MarkdownFile::read(&format!("---\nPaths:{paths}\n---\n\nLook.\n")).unwrap();
            assert_eq!(document.list("paths"), ["*.{a,b}", "c/**"], "{paths}");
            assert_eq!(document.body, "Look.");
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded(300))]

        #[test]
        fn the_body_survives_any_front_matter(head in r#"([a-c:\[\]{},"' #é]|- |\n){0,40}"#) {
            let document = MarkdownFile::read(&format!("---\n{head}\n---\nbody")).unwrap();
            document.keys().for_each(|key| drop((document.list(key), document.text(key))));
            prop_assert_eq!(document.body, "body");
        }
    }
}
