//! Go: a call within the package, and `package.Name` from another.

use std::collections::{HashMap, HashSet};

use super::family::{LostFunction, Relation, folder, join};
use super::parsed::{ParsedFile, References};
use super::texts::Texts;
use crate::text::{RepoPath, Source, Span};

/// These became built in, and are removed for that reason.
const BUILT_IN: [&str; 3] = ["min", "max", "clear"];

fn declared(text: &Source, keyword: &str) -> Option<String> {
    let rest = text.as_str().lines().find_map(|line| line.strip_prefix(keyword))?;
    rest.split_whitespace().next().map(String::from)
}

pub fn package(text: &Source) -> Option<String> {
    declared(text, "package ")
}

pub fn import_path(home: &RepoPath, texts: &Texts) -> Option<String> {
    let home = folder(home);
    let mut roots = std::iter::successors(Some(home.to_string()), |root| join(root, ".."));
    roots.find_map(|root| {
        let manifest = texts.saved(&join(&root, "go.mod")?)?;
        join(&declared(&manifest, "module ")?, &home[root.len()..])
    })
}

pub fn could_import(path: &RepoPath, text: &str, lost: &LostFunction) -> bool {
    folder(path) == folder(&lost.home)
        || lost.import_path.as_ref().is_some_and(|import_path| text.contains(import_path))
}

/// The names in one Go file.
#[derive(Default)]
struct GoNames<'a> {
    package: Option<String>,
    /// Each import's path and the name given to it, which is mostly empty.
    imports: Vec<(&'a str, &'a str)>,
    /// The first plain call of each name.
    calls: HashMap<&'a str, Span>,
    /// Names that stand anywhere but in a plain call.
    others: HashSet<&'a str>,
    /// With the name before the dot as the module.
    selectors: References<'a>,
}

pub fn relations(file: &ParsedFile, lost: &[&LostFunction]) -> Vec<Option<Relation>> {
    let names = GoNames::of(file);
    lost.iter().map(|lost| names.relation(file.path, lost)).collect()
}

impl<'a> GoNames<'a> {
    fn of(file: &ParsedFile<'a>) -> Self {
        let mut names = Self { package: package(file.outline.source()), ..Self::default() };
        file.walk(|node, ancestors| match node.kind() {
            "import_spec" => {
                let path = file.field(node, "path").trim_matches('"');
                names.imports.push((path, file.field(node, "name")));
            }
            "selector_expression" => {
                let uses = names.selectors.entry(file.field(node, "field")).or_default();
                uses.push((file.field(node, "operand").into(), node.byte_range()));
            }
            "identifier" | "type_identifier" => {
                // Arguments have a list of their own, so a direct child is what is called.
                if ancestors.last().is_some_and(|parent| parent.kind() == "call_expression") {
                    names.calls.entry(file.text(node)).or_insert(node.byte_range());
                } else {
                    names.others.insert(file.text(node));
                }
            }
            _ => {}
        });
        names
    }

    fn relation(&self, path: &RepoPath, lost: &LostFunction) -> Option<Relation> {
        let name = lost.name.as_str();
        let is_beside = folder(path) == folder(&lost.home);
        // Any file of the package may declare it. Whatever is not a plain call might be that.
        if BUILT_IN.contains(&name) || is_beside && self.others.contains(name) {
            return Some(Relation::Declares);
        }
        if is_beside && self.package == lost.package {
            let has_dot_import = self.imports.iter().any(|(_, alias)| *alias == ".");
            return self.calls.get(name).filter(|_| !has_dot_import).cloned().map(Relation::Uses);
        }
        let is_the_package = |operand: &str| {
            self.imports.iter().any(|(path, alias)| {
                let known_as =
                    if alias.is_empty() { lost.package.as_deref() } else { Some(*alias) };
                Some(*path) == lost.import_path.as_deref() && known_as == Some(operand)
            })
        };
        let (_, span) =
            self.selectors.get(name)?.iter().find(|(operand, _)| is_the_package(operand))?;
        Some(Relation::Uses(span.clone()))
    }
}
