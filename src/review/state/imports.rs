//! Keeps a fix from importing what its file imports already, as when two fixes need one name.

use std::sync::LazyLock;

use regex::Regex;

use crate::review::inputs::words;
use crate::text::Source;
use crate::text::quote::skeleton;

/// A whole import on one line. The last form is one of a Go import list.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let statement =
        r"(?:import|from|use|using|require|require_relative|#include|#import)\b.*[^{(,\\]";
    let bound = r"(?:const|let|var) .*=\s*require\(.*\);?";
    Regex::new(&format!(r#"^(?:{statement}|{bound}|\t(?:\w+ )?"[\w./-]+")$"#))
        .expect("a fixed pattern")
});

pub fn is_import(line: &str) -> bool {
    IMPORT.is_match(line.trim_end())
}

/// `new` replaces `old` in `source`.
pub fn without_present_imports(new: &str, old: &str, source: &Source) -> String {
    let mut kept = Vec::new();
    for line in new.split('\n') {
        // An edit starts after its line's indentation, so its first line has none.
        let is_added_import = (is_import(line) || is_import(&format!("\t{line}")))
            && !old.lines().any(|own| own.trim() == line.trim());
        if is_added_import {
            kept.extend(missing_part(line, old, source));
        } else {
            kept.push(line.to_string());
        }
    }
    let kept = kept.join("\n");
    if kept == new || old.starts_with(char::is_whitespace) {
        kept
    } else {
        kept.trim_start().into()
    }
}

/// What is left of an import once the names that `source` has are out. `None` if nothing is.
fn missing_part(line: &str, old: &str, source: &Source) -> Option<String> {
    // The lines that the edit replaces will be gone.
    let stays = |own: &&str| is_import(own) && !old.contains(own.trim());
    let present: Vec<&str> = source.as_str().lines().filter(stays).collect();
    if present.iter().any(|own| skeleton(own) == skeleton(line)) {
        return None;
    }
    let Some(added) = NameList::of(line) else { return Some(line.into()) };
    let lists: Vec<_> = present.into_iter().filter_map(NameList::of).collect();
    let is_present = |name: &str| {
        lists.iter().any(|own| own.module() == added.module() && own.names.contains(&name))
    };
    let missing: Vec<&str> = added.names.iter().copied().filter(|name| !is_present(name)).collect();
    if missing.len() == added.names.len() {
        return Some(line.into());
    }
    (!missing.is_empty()).then(|| format!("{}{}{}", added.before, missing.join(", "), added.after))
}

/// An import, cut around the names that it lists.
struct NameList<'a> {
    before: &'a str,
    names: Vec<&'a str>,
    after: &'a str,
}

impl<'a> NameList<'a> {
    fn of(line: &'a str) -> Option<Self> {
        static NAMES: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"^[^{}]*\{ *([^{}]*?) *\}[^{}]*$|^from .* import (.*)|^use .*::(\w+);";
            Regex::new(pattern).expect("a fixed pattern")
        });
        let list = NAMES.captures(line)?.iter().skip(1).flatten().next()?;
        let names = list.as_str().split(',').map(str::trim).filter(|name| !name.is_empty());
        let (before, after) = (&line[..list.start()], &line[list.end()..]);
        Some(Self { before, names: names.collect(), after })
    }

    fn module(&self) -> Vec<&'a str> {
        words::split(self.before).chain(words::split(self.after)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_are_missing_are_imported() {
        let cases = [
            ("import { X } from 'y';", "import { X } from \"y\"", ""),
            ("import { X } from 'y';", "import { X, Y } from 'y';", "import { Y } from 'y';\n"),
            ("import { X } from 'y';", "import { X } from 'z';", "import { X } from 'z';\n"),
            ("use a::{B, C};", "use a::C;", ""),
            ("use a::B;", "use a::{B, C};", "use a::{C};\n"),
            ("from m import a, b", "from m import b, c", "from m import c\n"),
            ("\t\"fmt\"", "\t\"fmt\"", ""),
        ];
        for (present, added, kept) in cases {
            let source = Source::new(&format!("{present}\nrest\n"));
            let needed = without_present_imports(&format!("{added}\nrest"), "rest", &source);
            assert_eq!(needed, format!("{kept}rest"));
        }
    }
}
