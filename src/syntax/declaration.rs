//! Which nodes declare a symbol in each language, and under what name.

use tree_sitter::Node;

use super::Language::{self, *};
use super::regions::is_string;
use super::walk::{kind_above, text};
use crate::finding::UnitKind::{self, Function, Type};

pub struct Declaration<'t> {
    pub kind: UnitKind,
    pub name: String,
    /// The type that a method is declared outside of: Go's receiver, C++'s `Stats::`.
    pub receiver: Option<String>,
    pub body: Option<Node<'t>>,
}

/// The kind of symbol that every node of this kind declares, if it has a name.
fn plain_kind(language: Language, kind: &str) -> Option<UnitKind> {
    Some(match (language, kind) {
        (Rust, "function_item" | "macro_definition")
        | (Python | Php | Bash | C | Cpp, "function_definition")
        | (Go, "function_declaration")
        | (Go | Java | CSharp | Php, "method_declaration")
        | (Java | CSharp, "constructor_declaration" | "compact_constructor_declaration")
        | (
            CSharp,
            "destructor_declaration" | "local_function_statement" | "operator_declaration",
        )
        | (Ruby, "method" | "singleton_method")
        | (
            JavaScript | TypeScript | Tsx,
            "function_declaration" | "generator_function_declaration" | "method_definition",
        ) => Function,
        (
            Rust,
            "struct_item" | "enum_item" | "union_item" | "trait_item" | "impl_item" | "mod_item",
        )
        | (Python, "class_definition")
        | (Go, "type_spec")
        | (
            C | Cpp,
            "struct_specifier" | "union_specifier" | "enum_specifier" | "class_specifier",
        )
        | (Cpp | Php, "namespace_definition")
        | (Ruby, "class" | "module")
        | (TypeScript | Tsx, "abstract_class_declaration" | "internal_module" | "module")
        | (TypeScript | Tsx, "type_alias_declaration")
        | (
            JavaScript | TypeScript | Tsx | Java | CSharp | Php,
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "struct_declaration"
            | "trait_declaration"
            | "annotation_type_declaration"
            | "namespace_declaration",
        ) => Type,
        _ => return None,
    })
}

pub fn of<'t>(
    language: Language,
    node: Node<'t>,
    ancestors: &[Node<'t>],
    source: &str,
) -> Option<Declaration<'t>> {
    let field = |name| node.child_by_field_name(name);
    let node_kind = node.kind();
    let Some(kind) = plain_kind(language, node_kind) else {
        return match (language, node_kind) {
            (Ruby, "call") => test_block(node, field("method")?, field("block")?, source),
            (CSharp, "property_declaration") => property(node, source),
            _ if language.is_ecmascript() => function_value(node, ancestors, source),
            _ => None,
        };
    };
    let body = field("body");
    let mut receiver = None;
    let name = match (language, node_kind) {
        // Without a body these only mention a name.
        (Rust, "mod_item") | (C | Cpp, _) | (Php, "namespace_definition") if body.is_none() => {
            return None;
        }
        (Rust, "impl_item") => bare_type(text(field("type")?, source)),
        (Go, "method_declaration") => {
            let parameter = field("receiver")?.named_child(0);
            let of_type = parameter.and_then(|it| it.child_by_field_name("type"));
            receiver = of_type.map(|it| bare_type(text(it, source)));
            text(field("name")?, source)
        }
        (C | Cpp, "function_definition") => {
            let name = text(declared_name(node)?, source);
            let (scope, name) = name.rsplit_once("::").unwrap_or(("", name));
            receiver = Some(bare_type(scope)).filter(|it| !it.is_empty());
            name
        }
        (C | Cpp, _) if kind_above(ancestors, 1) == "type_definition" => {
            text(declared_name(*ancestors.last()?)?, source)
        }
        (CSharp, "operator_declaration") => text(field("operator")?, source),
        _ => text(field("name")?, source),
    };
    Some(Declaration { kind, name: name.to_owned(), receiver: receiver.map(str::to_owned), body })
}

/// `Stats` from `&mut stats::Stats<T>`.
fn bare_type(written: &str) -> &str {
    let plain = written.split(['<', '[']).next().unwrap_or(written);
    plain
        .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .find(|it| !it.is_empty())
        .unwrap_or(written)
}

/// The name inside a C declarator such as `*(*name)(int)`.
fn declared_name(node: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(node.child_by_field_name("declarator"), |it| match it.kind() {
        "reference_declarator" | "parenthesized_declarator" => it.named_child(0),
        "operator_cast" => None,
        _ => it.child_by_field_name("declarator"),
    })
    .last()
}

/// A C# property with code in it; `{ get; set; }` is a field.
fn property<'t>(node: Node<'t>, source: &str) -> Option<Declaration<'t>> {
    let accessors = node.child_by_field_name("accessors")?;
    let has_body = |accessor: Node<'_>| accessor.child_by_field_name("body").is_some();
    let name = text(node.child_by_field_name("name")?, source).to_owned();
    let has_code = accessors.named_children(&mut node.walk()).any(has_body);
    has_code.then_some(Declaration { kind: Function, name, receiver: None, body: Some(accessors) })
}

/// A JavaScript function or class that takes its name from where it stands.
fn function_value<'t>(
    node: Node<'t>,
    ancestors: &[Node<'t>],
    source: &str,
) -> Option<Declaration<'t>> {
    let field = |name| node.child_by_field_name(name);
    let (name, value) = match node.kind() {
        "variable_declarator" | "public_field_definition" => (field("name")?, field("value")?),
        "field_definition" => (field("property")?, field("value")?),
        "assignment_expression" => (field("left")?, field("right")?),
        "export_statement" => (node.child(1)?, field("value")?),
        "call_expression" if kind_above(ancestors, 1) == "expression_statement" => {
            let arguments = field("arguments")?;
            let callback =
                arguments.named_children(&mut node.walk()).find(|it| is_function(*it))?;
            return test_block(
                node,
                field("function")?,
                callback.child_by_field_name("body")?,
                source,
            );
        }
        _ => return None,
    };
    let value = unwrapped(value, source)?;
    let kind = match value.kind() {
        "class" => Type,
        _ if is_function(value) => Function,
        _ => return None,
    };
    let name = text(name, source).rsplit('.').next()?.to_owned();
    Some(Declaration { kind, name, receiver: None, body: value.child_by_field_name("body") })
}

fn is_function(node: Node<'_>) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

/// Looks through the React wrappers that return the function they are given.
fn unwrapped<'t>(value: Node<'t>, source: &str) -> Option<Node<'t>> {
    if value.kind() != "call_expression" {
        return Some(value);
    }
    let callee = text(value.child_by_field_name("function")?, source).trim_start_matches("React.");
    let arguments = value.child_by_field_name("arguments")?;
    arguments.named_child(0).filter(|_| matches!(callee, "useCallback" | "memo" | "forwardRef"))
}

/// `describe("title", ...)` and its kin, named by the title.
fn test_block<'t>(
    call: Node<'t>,
    callee: Node<'t>,
    body: Node<'t>,
    source: &str,
) -> Option<Declaration<'t>> {
    let word = text(callee, source).split(|c: char| !c.is_alphanumeric()).next()?;
    let (kind, is_titled) = match word {
        "describe" | "context" | "suite" => (Type, true),
        "it" | "test" | "specify" => (Function, true),
        "beforeEach" | "afterEach" | "beforeAll" | "afterAll" => (Function, false),
        _ => return None,
    };
    let name = if is_titled {
        let title = call.child_by_field_name("arguments")?.named_child(0)?;
        if !is_string(title) && is_function(title) {
            return None;
        }
        text(title, source).trim_matches(['"', '\'', '`']).replace('\\', "").replace('"', "'")
    } else {
        word.to_owned()
    };
    Some(Declaration { kind, name, receiver: None, body: Some(body) })
}
