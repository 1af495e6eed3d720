//! Python: `from module import name`, and `module.name`.

use std::collections::{HashMap, HashSet};

use super::family::{LostFunction, Relation, folder, join};
use super::parsed::{ParsedFile, References, says};
use super::texts::Texts;
use crate::text::RepoPath;

pub fn has_unknown_exports(text: &str) -> bool {
    ["import *", "__getattr__", "globals()", "sys.modules"].iter().any(|mark| text.contains(mark))
}

/// The path without its extension, or the folder for a package.
fn module_of(home: &RepoPath) -> Option<&str> {
    let stem = home.as_str().strip_suffix(".py")?;
    Some(stem.strip_suffix("/__init__").unwrap_or(stem))
}

/// An import spells the module's last name, or reaches a package by dots from inside it.
pub fn could_import(path: &RepoPath, text: &str, lost: &LostFunction) -> bool {
    let Some(module) = module_of(&lost.home) else { return false };
    path.as_str().starts_with(module) || says(text, module.rsplit('/').next().unwrap_or(module))
}

pub fn relations(
    file: &ParsedFile,
    lost: &[&LostFunction],
    texts: &Texts,
) -> Vec<Option<Relation>> {
    let references = references(file);
    let first_use = |lost: &&LostFunction| {
        let (home, name) = (&lost.home, &lost.name);
        let module = module_of(home)?;
        let mut uses = references.get(name.as_str())?.iter();
        let (_, span) = uses.find(|(dotted, _)| names_module(file.path, dotted, home, texts))?;
        let others =
            ["/__init__.py", ".py", &format!("/{name}.py")].map(|end| module.to_owned() + end);
        let is_replaced = others.iter().any(|path| path != home.as_str() && texts.exists(path));
        (!is_replaced).then(|| Relation::Uses(span.clone()))
    };
    lost.iter().map(first_use).collect()
}

fn references<'a>(file: &ParsedFile<'a>) -> References<'a> {
    let mut references = References::new();
    // What each imported name would be if it is a module.
    let mut modules = HashMap::<&str, Vec<String>>::new();
    let (mut variables, mut attributes) = (HashSet::new(), Vec::new());
    file.walk(|node, ancestors| match node.kind() {
        "import_statement" | "import_from_statement" => {
            // An import that may fail is guarded.
            if ancestors.iter().any(|ancestor| ancestor.kind() == "try_statement") {
                return;
            }
            let from = file.field(node, "module_name");
            let dot = if from.is_empty() || from.ends_with('.') { "" } else { "." };
            for item in node.children_by_field_name("name", &mut node.walk()) {
                let (name, alias) = match item.kind() {
                    "aliased_import" => (file.field(item, "name"), file.field(item, "alias")),
                    _ => (file.text(item), file.text(item)),
                };
                if !from.is_empty() {
                    references.entry(name).or_default().push((from.into(), item.byte_range()));
                }
                modules.entry(alias).or_default().push(format!("{from}{dot}{name}"));
            }
        }
        "parameters" | "assignment" | "for_statement" | "as_pattern_target" => {
            let bound = file.text(node.child_by_field_name("left").unwrap_or(node));
            variables.extend(bound.split(|c: char| "(),:= *\n".contains(c)));
        }
        "attribute" => attributes.push(node),
        _ => {}
    });
    // A variable or parameter of the module's name hides it.
    modules.retain(|alias, _| !variables.contains(alias));
    for attribute in attributes {
        let Some((object, name)) = file.text(attribute).rsplit_once('.') else { continue };
        for dotted in modules.get(object).into_iter().flatten() {
            references.entry(name).or_default().push((dotted.clone(), attribute.byte_range()));
        }
    }
    references
}

/// Whether `dotted`, as an import in `user`, means the file `home`.
fn names_module(user: &RepoPath, dotted: &str, home: &RepoPath, texts: &Texts) -> bool {
    let Some(module) = module_of(home) else { return false };
    let rest = dotted.trim_start_matches('.');
    let (dots, path) = (dotted.len() - rest.len(), rest.replace('.', "/"));
    if dots > 0 {
        return join(folder(user), &("../".repeat(dots - 1) + &path)).as_deref() == Some(module);
    }
    // An absolute name starts at a folder that is no package itself.
    let Some(root) =
        module.strip_suffix(&path).filter(|root| root.is_empty() || root.ends_with('/'))
    else {
        return false;
    };
    let beside = join(folder(user), &format!("{path}.py")).unwrap_or_default();
    let is_reachable = user.as_str().starts_with(root) || root == "src/" || path.contains('/');
    is_reachable
        && !texts.exists(&format!("{root}__init__.py"))
        && (beside == home.as_str() || !texts.exists(&beside))
}
