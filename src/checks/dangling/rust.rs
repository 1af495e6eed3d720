//! Rust: paths that lead to the function from within its crate, or through the crate's name.

use tree_sitter::Node;

use super::{Gone, User};
use crate::syntax::Outline;
use crate::text::{RepoPath, Span};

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

pub(super) fn uses(gone: &Gone, user: &User) -> Vec<Span> {
    let Some((home, modules)) = module_of(gone.path) else { return Vec::new() };
    if may_still_have_it(gone, home, &modules) {
        return Vec::new();
    }
    let own =
        module_of(user.path).filter(|(folder, _)| *folder == home).map(|(_, modules)| modules);
    let crate_name = crate_name(gone, home);
    let imports: Vec<_> = user
        .nodes(&["use_declaration"])
        .into_iter()
        .filter_map(|it| it.child_by_field_name("argument"))
        .flat_map(|it| leaves(user, it, "", 0))
        .collect();
    let declared: Vec<_> =
        user.nodes(&["mod_item"]).into_iter().map(|it| user.field(it, "name")).collect();

    let absolute = |path: &str, node: Node| -> Option<Vec<String>> {
        let mut parts = path.split("::").map(|part| part.trim().to_string()).peekable();
        let mut here: Vec<String> = match parts.peek()?.as_str() {
            "crate" => own.as_ref().and(parts.next()).map(|_| Vec::new())?,
            first if Some(first) == crate_name.as_deref() => parts.next().map(|_| Vec::new())?,
            first if matches!(first, "self" | "super") || declared.contains(&first) => {
                let inline = std::iter::successors(node.parent(), Node::parent)
                    .filter(|it| it.kind() == "mod_item");
                let inline: Vec<_> = inline.map(|it| user.field(it, "name")).collect();
                own.clone()?.into_iter().chain(inline.into_iter().rev()).map(String::from).collect()
            }
            _ => return None,
        };
        for part in parts {
            match part.as_str() {
                "self" => {}
                "super" => drop(here.pop()?),
                _ => here.push(part),
            }
        }
        Some(here)
    };
    let wanted = [modules, vec![gone.name]].concat();
    let leads_there = |path: &str, node: Node| {
        let through_import = || {
            let (first, rest) = path.split_once("::")?;
            let is_it = |it: &&(String, Node)| {
                it.0.trim_end_matches("::self").rsplit("::").next() == Some(first)
            };
            let (import, at) =
                imports.iter().find(is_it).filter(|(_, at)| at.kind() != "use_as_clause")?;
            absolute(&format!("{import}::{rest}"), *at)
        };
        absolute(path, node).or_else(through_import).is_some_and(|found| found == wanted)
    };
    let in_use = |node: &Node| {
        std::iter::successors(node.parent(), Node::parent).any(|it| it.kind() == "use_declaration")
    };
    let in_code = user
        .nodes(&["scoped_identifier"])
        .into_iter()
        .filter(|it| !in_use(it))
        .map(|it| (user.text(it).to_string(), it));
    let all = imports.iter().cloned().chain(in_code);
    all.filter(|(path, node)| path.ends_with(gone.name) && leads_there(path, *node))
        .map(|(_, node)| node.byte_range())
        .collect()
}

/// Through a glob, a macro, a module of that name, or another file for the same module.
fn may_still_have_it(gone: &Gone, home: &str, modules: &[&str]) -> bool {
    let outline = Outline::of(gone.path, &gone.now);
    let file = User { path: gone.path, text: &gone.now, outline: &outline };
    let is_top = |node: &Node| {
        std::iter::successors(node.parent(), Node::parent)
            .all(|it| !matches!(it.kind(), "function_item" | "mod_item" | "impl_item"))
    };
    let stem = format!("{home}src/{}", modules.join("/"));
    let others = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
    let is_replaced = others.iter().any(|path| path != gone.path.as_str() && gone.exists(path));
    // With the file gone, its parent may hold the module inline or re-export another under its name.
    let parent_says = || {
        let (name, above) = modules.split_last()?;
        let above = format!("{home}src/{}", above.join("/"));
        let parents = [".rs", "/mod.rs", "lib.rs", "main.rs"]
            .map(|end| RepoPath::new(&format!("{above}{end}")));
        let mut texts =
            parents.into_iter().flatten().filter_map(|path| gone.snapshot.read(&path).ok());
        Some(texts.any(|text| text.as_str().contains("::*") || super::says(&text, name, |_| true)))
    };
    is_replaced
        || file.nodes(&["use_wildcard", "macro_invocation"]).iter().any(is_top)
        || gone.now.line_count() == 0 && parent_says() != Some(false)
}

fn crate_name(gone: &Gone, home: &str) -> Option<String> {
    let manifest = gone.snapshot.read(&RepoPath::new(&format!("{home}Cargo.toml"))?).ok()?;
    let manifest: toml::Table = manifest.as_str().parse().ok()?;
    let name = |table: &str| manifest.get(table)?.get("name")?.as_str();
    Some(name("lib").or(name("package"))?.replace('-', "_"))
}

/// Each full path of a `use` tree, with its last node.
fn leaves<'a>(
    user: &User<'a>,
    node: Node<'a>,
    prefix: &str,
    depth: usize,
) -> Vec<(String, Node<'a>)> {
    match node.kind() {
        _ if depth > 16 => Vec::new(),
        "use_list" => node
            .named_children(&mut node.walk())
            .flat_map(|it| leaves(user, it, prefix, depth + 1))
            .collect(),
        "scoped_use_list" => {
            let prefix = format!("{prefix}{}::", user.field(node, "path"));
            node.child_by_field_name("list")
                .map(|it| leaves(user, it, &prefix, depth + 1))
                .unwrap_or_default()
        }
        "use_as_clause" => vec![(format!("{prefix}{}", user.field(node, "path")), node)],
        _ => vec![(format!("{prefix}{}", user.text(node)), node)],
    }
}
