//! Rust: paths that lead to the function from within its crate, or through the crate's name.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::family::{LostFunction, Relation};
use super::parsed::{ParsedFile, says};
use super::texts::Texts;
use crate::syntax::{self, Outline};
use crate::text::{RepoPath, Span};

/// `use` lists nested deeper than this are not read.
const MAX_USE_DEPTH: usize = 16;

/// The crate's folder, and the modules below its `src`.
fn module_of(path: &RepoPath) -> Option<(&str, Vec<&str>)> {
    let stem = path.as_str().strip_suffix(".rs")?;
    let at = stem.rfind("/src/").map(|at| at + 1).or(stem.starts_with("src/").then_some(0))?;
    let mut modules: Vec<_> = stem[at + 4..].split('/').collect();
    if modules.last() == Some(&"mod") || matches!(modules[..], ["lib" | "main"]) {
        modules.pop();
    }
    (modules.first() != Some(&"bin")).then_some((&stem[..at], modules))
}

pub fn crate_name(home: &RepoPath, texts: &Texts) -> Option<String> {
    let (root, _) = module_of(home)?;
    let manifest: toml::Table = texts.saved(&format!("{root}Cargo.toml"))?.as_str().parse().ok()?;
    let name = |table: &str| manifest.get(table)?.get("name")?.as_str();
    Some(name("lib").or(name("package"))?.replace('-', "_"))
}

/// Through a glob or a macro at the top of the file.
pub fn has_unknown_exports(outline: &Outline) -> bool {
    let Some(tree) = outline.tree() else { return false };
    let mut is_found = false;
    syntax::walk(tree, |node, _| {
        is_found |= matches!(node.kind(), "use_wildcard" | "macro_invocation");
        !matches!(node.kind(), "function_item" | "mod_item" | "impl_item")
    });
    is_found
}

/// With the file gone, its parent may hold the module inline or re-export another under its name.
pub fn parent_may_hold(home: &RepoPath, texts: &Texts) -> bool {
    let Some((root, modules)) = module_of(home) else { return true };
    let Some((name, above)) = modules.split_last() else { return true };
    let above = format!("{root}src/{}", above.join("/"));
    let parents = [".rs", "/mod.rs", "lib.rs", "main.rs"];
    let mut parents = parents.iter().filter_map(|end| texts.current(&format!("{above}{end}")));
    parents.any(|text| text.as_str().contains("::*") || says(text.as_str(), name))
}

/// A path spells the module's last name, or reaches it by `super` from inside it.
pub fn could_import(path: &RepoPath, text: &str, lost: &LostFunction) -> bool {
    let Some((root, modules)) = module_of(&lost.home) else { return false };
    let is_inside = module_of(path).is_some_and(|own| own.0 == root && own.1.starts_with(&modules));
    let last_name = modules.last().copied().or(lost.package.as_deref());
    is_inside || last_name.is_some_and(|name| says(text, name))
}

/// A path as it is written, in a `use` or in code.
#[derive(Clone)]
struct WrittenPath<'a> {
    parts: Vec<&'a str>,
    /// The modules of this file that it stands in, outermost first.
    within: Vec<&'a str>,
    span: Span,
}

/// The paths in one Rust file.
#[derive(Default)]
struct RustPaths<'a> {
    /// By their last part.
    all: HashMap<&'a str, Vec<WrittenPath<'a>>>,
    /// The first `use` of each last part. `None` when it gives another name.
    imports: HashMap<&'a str, Option<WrittenPath<'a>>>,
    declared_modules: HashSet<&'a str>,
}

pub fn relations(
    file: &ParsedFile,
    lost: &[&LostFunction],
    texts: &Texts,
) -> Vec<Option<Relation>> {
    let paths = RustPaths::of(file);
    let first_use = |lost: &&LostFunction| {
        let (root, modules) = module_of(&lost.home)?;
        let own = module_of(file.path).filter(|own| own.0 == root).map(|own| own.1);
        let wanted = [&modules[..], &[lost.name.as_str()]].concat();
        let leads_there = |path: &&WrittenPath| {
            paths.resolve(path, own.as_deref(), lost.package.as_deref()).as_ref() == Some(&wanted)
        };
        let used = paths.all.get(lost.name.as_str())?.iter().find(leads_there)?;
        let stem = format!("{root}src/{}", modules.join("/"));
        let others = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
        let is_replaced =
            others.iter().any(|path| path != lost.home.as_str() && texts.exists(path));
        (!is_replaced).then(|| Relation::Uses(used.span.clone()))
    };
    lost.iter().map(first_use).collect()
}

impl<'a> RustPaths<'a> {
    fn of(file: &ParsedFile<'a>) -> Self {
        let mut paths = Self::default();
        let modules_among = |ancestors: &[Node]| -> Vec<&'a str> {
            let modules = ancestors.iter().filter(|ancestor| ancestor.kind() == "mod_item");
            modules.map(|module| file.field(*module, "name")).collect()
        };
        file.walk(|node, ancestors| match node.kind() {
            "mod_item" => drop(paths.declared_modules.insert(file.field(node, "name"))),
            "use_declaration" => {
                let Some(argument) = node.child_by_field_name("argument") else { return };
                let within = modules_among(ancestors);
                for (parts, leaf) in leaves(file, argument, &[], 0) {
                    let Some(last) = parts.iter().rfind(|part| **part != "self").copied() else {
                        continue;
                    };
                    let path =
                        WrittenPath { parts, within: within.clone(), span: leaf.byte_range() };
                    let keeps_name = leaf.kind() != "use_as_clause";
                    paths.imports.entry(last).or_insert_with(|| keeps_name.then(|| path.clone()));
                    paths.all.entry(last).or_default().push(path);
                }
            }
            "scoped_identifier"
                if ancestors.iter().all(|above| above.kind() != "use_declaration") =>
            {
                let (parts, within) = (parts_of(file.text(node)), modules_among(ancestors));
                let path = WrittenPath { parts, within, span: node.byte_range() };
                paths.all.entry(file.field(node, "name")).or_default().push(path);
            }
            _ => {}
        });
        paths
    }

    /// The path from the root of the crate `crate_name`. `own` is this file's, if it is in it.
    fn resolve<'b>(
        &'b self,
        path: &WrittenPath<'b>,
        own: Option<&[&'b str]>,
        crate_name: Option<&str>,
    ) -> Option<Vec<&'b str>> {
        let absolute = |parts: &[&'b str], within: &[&'b str]| {
            let (mut here, rest) = match *parts.first()? {
                "crate" => (own.map(|_| Vec::new())?, &parts[1..]),
                first if Some(first) == crate_name => (Vec::new(), &parts[1..]),
                "self" | "super" => ([own?, within].concat(), parts),
                first if self.declared_modules.contains(first) => ([own?, within].concat(), parts),
                _ => return None,
            };
            for part in rest {
                match *part {
                    "self" => {}
                    "super" => drop(here.pop()?),
                    part => here.push(part),
                }
            }
            Some(here)
        };
        absolute(&path.parts, &path.within).or_else(|| {
            let (first, rest) = path.parts.split_first().filter(|(_, rest)| !rest.is_empty())?;
            let import = self.imports.get(first)?.as_ref()?;
            absolute(&[&import.parts, rest].concat(), &import.within)
        })
    }
}

fn parts_of(path: &str) -> Vec<&str> {
    path.split("::").map(str::trim).collect()
}

/// Each full path of a `use` tree, with its last node.
fn leaves<'a>(
    file: &ParsedFile<'a>,
    node: Node<'a>,
    prefix: &[&'a str],
    depth: usize,
) -> Vec<(Vec<&'a str>, Node<'a>)> {
    let extended = |path: &'a str| [prefix, &parts_of(path)].concat();
    match node.kind() {
        _ if depth > MAX_USE_DEPTH => Vec::new(),
        "use_list" => node
            .named_children(&mut node.walk())
            .flat_map(|item| leaves(file, item, prefix, depth + 1))
            .collect(),
        "scoped_use_list" => match node.child_by_field_name("list") {
            Some(list) => leaves(file, list, &extended(file.field(node, "path")), depth + 1),
            None => Vec::new(),
        },
        "use_as_clause" => vec![(extended(file.field(node, "path")), node)],
        _ => vec![(extended(file.text(node)), node)],
    }
}
