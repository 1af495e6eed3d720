//! Python: `from module import name`, and `module.name`.

use tree_sitter::Node;

use super::{Gone, User, folder, join};
use crate::text::Span;

pub(super) fn uses(gone: &Gone, user: &User) -> Vec<Span> {
    let Some(stem) = gone.path.as_str().strip_suffix(".py") else { return Vec::new() };
    let module = stem.strip_suffix("/__init__").unwrap_or(stem);
    let is_dynamic = ["import *", "__getattr__", "globals()", "sys.modules"]
        .iter()
        .any(|it| gone.now.as_str().contains(it));
    let mut others = [
        format!("{module}/__init__.py"),
        format!("{module}.py"),
        format!("{module}/{}.py", gone.name),
    ]
    .into_iter();
    if is_dynamic || others.any(|path| path != gone.path.as_str() && gone.exists(&path)) {
        return Vec::new();
    }
    let is_module = |dotted: &str| names_module(gone, user, dotted, module);
    let (mut found, mut owners) = (Vec::new(), Vec::new());
    for import in user.nodes(&["import_statement", "import_from_statement"]) {
        // An import that may fail is guarded.
        if std::iter::successors(import.parent(), Node::parent)
            .any(|it| it.kind() == "try_statement")
        {
            continue;
        }
        let from = user.field(import, "module_name");
        for item in import.children_by_field_name("name", &mut import.walk()) {
            let (name, alias) = match item.kind() {
                "aliased_import" => (user.field(item, "name"), user.field(item, "alias")),
                _ => (user.text(item), user.text(item)),
            };
            let dot = if from.is_empty() || from.ends_with('.') { "" } else { "." };
            if !from.is_empty() && name == gone.name && is_module(from) {
                found.push(item.byte_range());
            } else if is_module(&format!("{from}{dot}{name}")) {
                owners.push(alias.to_string());
            }
        }
    }
    // A variable or parameter of the module's name hides it.
    let binders = user.nodes(&["parameters", "assignment", "for_statement", "as_pattern_target"]);
    let bound =
        binders.into_iter().map(|node| user.text(node.child_by_field_name("left").unwrap_or(node)));
    let bound: Vec<_> =
        bound.flat_map(|text| text.split(|c: char| "(),:= *\n".contains(c))).collect();
    owners.retain(|owner| !bound.contains(&owner.as_str()));
    found.extend(user.members("attribute", &owners, ".", gone.name));
    found
}

/// `module` is a path without its extension.
fn names_module(gone: &Gone, user: &User, dotted: &str, module: &str) -> bool {
    let rest = dotted.trim_start_matches('.');
    let (dots, path) = (dotted.len() - rest.len(), rest.replace('.', "/"));
    if dots > 0 {
        return join(folder(user.path), &("../".repeat(dots - 1) + &path)).as_deref()
            == Some(module);
    }
    // An absolute name starts at a folder that is no package itself.
    let Some(root) =
        module.strip_suffix(&path).filter(|root| root.is_empty() || root.ends_with('/'))
    else {
        return false;
    };
    let beside = join(folder(user.path), &format!("{path}.py")).unwrap_or_default();
    let is_reachable = user.path.as_str().starts_with(root) || root == "src/" || path.contains('/');
    is_reachable
        && !gone.exists(&format!("{root}__init__.py"))
        && (beside == gone.path.as_str() || !gone.exists(&beside))
}
