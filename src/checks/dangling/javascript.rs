//! JavaScript and TypeScript: names taken from a relative `import`, `export from` or `require`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::family::{LostFunction, Relation, folder, join};
use super::parsed::{ParsedFile, References};
use super::texts::Texts;
use crate::text::RepoPath;

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

static RELATIVE_STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"["'`]\.[^"'`\n]*"#).expect("a fixed pattern"));

fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end)).map_or(path, |(stem, _)| stem)
}

pub fn has_unknown_exports(text: &str) -> bool {
    text.contains("export *")
        || text.contains("exports") && (text.contains("...") || text.contains("require("))
}

/// The path, without its extension, that a quoted specifier in `user` names.
///
/// Aliases and packages depend on settings that are not read here, so they name none.
fn target(user: &RepoPath, quoted: &str) -> Option<String> {
    let specifier = quoted.trim_matches(['"', '\'', '`']);
    if !specifier.starts_with('.') {
        return None;
    }
    Some(without_extension(&join(folder(user), specifier)?).into())
}

/// The targets that lead to `home`: its own stem and, for an index file, its folder.
fn targets_for(home: &RepoPath) -> impl Iterator<Item = &str> {
    let is_index = without_extension(home.file_name()) == "index";
    [without_extension(home.as_str())].into_iter().chain(is_index.then(|| folder(home)))
}

/// What each string that looks like a relative path would name.
pub fn relative_targets(path: &RepoPath, text: &str) -> HashSet<String> {
    RELATIVE_STRING.find_iter(text).filter_map(|string| target(path, string.as_str())).collect()
}

pub fn could_import(targets: &HashSet<String>, lost: &LostFunction) -> bool {
    targets_for(&lost.home).any(|target| targets.contains(target))
}

pub fn relations(
    file: &ParsedFile,
    lost: &[&LostFunction],
    texts: &Texts,
) -> Vec<Option<Relation>> {
    let references = references(file);
    let first_use = |lost: &&LostFunction| {
        let mut uses = references.get(lost.name.as_str())?.iter();
        let (_, span) = uses.find(|(target, _)| leads_only_to(target, &lost.home, texts))?;
        Some(Relation::Uses(span.clone()))
    };
    lost.iter().map(first_use).collect()
}

fn leads_only_to(target: &str, home: &RepoPath, texts: &Texts) -> bool {
    if !targets_for(home).any(|own| own == target) {
        return false;
    }
    let stems = [target.to_string(), join(target, "index").unwrap_or_default()];
    let mut candidates =
        stems.iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
    candidates.all(|path| path == home.as_str() || !texts.exists(&path))
}

fn references<'a>(file: &ParsedFile<'a>) -> References<'a> {
    let mut references = References::new();
    let mut add = |name: &'a str, target: &String, node: Node| {
        references.entry(name).or_default().push((target.clone(), node.byte_range()));
    };
    // Names that stand for a whole module, and each `object.property` in the file.
    let (mut namespaces, mut members) = (HashMap::<&str, Vec<String>>::new(), Vec::new());
    file.walk(|node, ancestors| match node.kind() {
        "import_specifier" | "export_specifier" => {
            if let Some(target) = imported_by(file, ancestors) {
                add(file.field(node, "name"), &target, node);
            }
        }
        "namespace_import" => {
            if let Some((name, target)) = node.named_child(0).zip(imported_by(file, ancestors)) {
                namespaces.entry(file.text(name)).or_default().push(target);
            }
        }
        "variable_declarator" => {
            let Some((bound, target)) = required_by(file, node) else { return };
            for part in bound.named_children(&mut bound.walk()) {
                add(file.text(part.child_by_field_name("key").unwrap_or(part)), &target, part);
            }
            if bound.kind() == "identifier" {
                namespaces.entry(file.text(bound)).or_default().push(target);
            }
        }
        "member_expression" => members.push(node),
        _ => {}
    });
    for member in members {
        let Some((object, name)) = file.text(member).split_once('.') else { continue };
        for target in namespaces.get(object).into_iter().flatten() {
            add(name, target, member);
        }
    }
    references
}

/// The target of the statement that the innermost of `ancestors` is in.
fn imported_by(file: &ParsedFile, ancestors: &[Node]) -> Option<String> {
    let statement = ancestors.iter().rfind(|node| node.kind().ends_with("_statement"))?;
    target(file.path, file.field(*statement, "source"))
}

/// The name or pattern that a declarator binds to a `require`, and the target of that.
fn required_by<'a>(file: &ParsedFile, declarator: Node<'a>) -> Option<(Node<'a>, String)> {
    let specifier = file.field(declarator, "value").strip_prefix("require(")?.strip_suffix(')')?;
    Some((declarator.child_by_field_name("name")?, target(file.path, specifier)?))
}
