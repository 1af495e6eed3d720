//! Go: a call within the package, and `package.Name` from another.

use super::{Gone, User, folder, join};
use crate::syntax::Outline;
use crate::text::{RepoPath, Source, Span};
use crate::workspace::Pattern;

fn declared(text: &Source, keyword: &str) -> Option<String> {
    let rest = text.as_str().lines().find_map(|line| line.strip_prefix(keyword))?;
    rest.split_whitespace().next().map(String::from)
}

pub(super) fn uses(gone: &Gone, user: &User) -> Vec<Span> {
    let (home, package) = (folder(gone.path), declared(gone.old, "package "));
    let found = if folder(user.path) == home && declared(user.text, "package ") == package {
        let has_dot_import =
            user.nodes(&["import_spec"]).iter().any(|it| user.field(*it, "name") == ".");
        if has_dot_import { Vec::new() } else { calls(user, gone.name) }
    } else {
        let wanted = import_path(gone).map(|path| format!("\"{path}\""));
        let imports = user
            .nodes(&["import_spec"])
            .into_iter()
            .filter(|it| Some(user.field(*it, "path")) == wanted.as_deref());
        let names = imports.filter_map(|it| {
            Some(user.field(it, "name").to_string()).filter(|it| !it.is_empty()).or(package.clone())
        });
        user.members("selector_expression", &names.collect::<Vec<_>>(), ".", gone.name)
    };
    // `min` and `max` became built in, and are removed for that reason.
    let is_built_in = ["min", "max", "clear"].contains(&gone.name);
    if found.is_empty() || is_built_in || is_declared_in_package(gone) { Vec::new() } else { found }
}

fn calls(user: &User, name: &str) -> Vec<Span> {
    let called = user
        .nodes(&["call_expression"])
        .into_iter()
        .filter_map(|it| it.child_by_field_name("function"));
    called.filter(|node| user.text(*node) == name).map(|node| node.byte_range()).collect()
}

/// Any file of the package may declare it. Whatever is not a plain call might be that.
fn is_declared_in_package(gone: &Gone) -> bool {
    let Ok(pattern) = Pattern::words(&[gone.name]) else { return true };
    let in_package =
        |path: &RepoPath| folder(path) == folder(gone.path) && path.extension() == "go";
    gone.snapshot.search(&pattern, in_package, usize::MAX).iter().any(|hit| {
        let user =
            User { path: &hit.path, text: &hit.text, outline: &Outline::of(&hit.path, &hit.text) };
        let names = user
            .nodes(&["identifier", "type_identifier"])
            .into_iter()
            .filter(|it| user.text(*it) == gone.name);
        names.count() > calls(&user, gone.name).len()
    })
}

fn import_path(gone: &Gone) -> Option<String> {
    let home = folder(gone.path);
    let mut roots = std::iter::successors(Some(home.to_string()), |it| join(it, ".."));
    roots.find_map(|root| {
        let manifest = gone.snapshot.read(&RepoPath::new(&join(&root, "go.mod")?)?).ok()?;
        join(&declared(&manifest, "module ")?, &home[root.len()..])
    })
}
