//! JavaScript and TypeScript: names taken from a relative `import`, `export from` or `require`.

use tree_sitter::Node;

use super::{Gone, User, folder, join};
use crate::text::Span;

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end)).map_or(path, |(stem, _)| stem)
}

pub(super) fn uses(gone: &Gone, user: &User) -> Vec<Span> {
    let now = gone.now.as_str();
    let has_unknown_exports = now.contains("export *")
        || now.contains("exports") && (now.contains("...") || now.contains("require("));
    if has_unknown_exports {
        return Vec::new();
    }
    let is_module =
        |specifier: &str| names_module(gone, user, specifier.trim_matches(['"', '\'', '`']));
    let (mut found, mut owners) = (Vec::new(), Vec::new());
    let source_of = |node: Node| {
        let statement = std::iter::successors(Some(node), Node::parent)
            .find(|it| it.kind().ends_with("_statement"));
        statement.map_or("", |statement| user.field(statement, "source"))
    };
    for node in user.nodes(&["import_specifier", "export_specifier", "namespace_import"]) {
        if node.kind() == "namespace_import" && is_module(source_of(node)) {
            owners.extend(node.named_child(0).map(|name| user.text(name).to_string()));
        } else if user.field(node, "name") == gone.name && is_module(source_of(node)) {
            found.push(node.byte_range());
        }
    }
    for declarator in user.nodes(&["variable_declarator"]) {
        let required = user
            .field(declarator, "value")
            .strip_prefix("require(")
            .and_then(|it| it.strip_suffix(')'));
        let Some(target) =
            declarator.child_by_field_name("name").filter(|_| required.is_some_and(is_module))
        else {
            continue;
        };
        owners.extend((target.kind() == "identifier").then(|| user.text(target).to_string()));
        let is_name =
            |it: &Node| user.text(it.child_by_field_name("key").unwrap_or(*it)) == gone.name;
        found.extend(
            target.named_children(&mut target.walk()).filter(is_name).map(|it| it.byte_range()),
        );
    }
    found.extend(user.members("member_expression", &owners, ".", gone.name));
    found
}

/// Aliases and packages depend on settings that are not read here, so they never match.
fn names_module(gone: &Gone, user: &User, specifier: &str) -> bool {
    let Some(target) = join(folder(user.path), specifier).filter(|_| specifier.starts_with('.'))
    else {
        return false;
    };
    let target = without_extension(&target);
    let stems = [target.to_string(), join(target, "index").unwrap_or_default()];
    let candidates =
        stems.iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
    stems.iter().any(|stem| stem == without_extension(gone.path.as_str()))
        && candidates.into_iter().all(|path| path == gone.path.as_str() || !gone.exists(&path))
}
