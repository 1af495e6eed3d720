//! A function that the branch removed or renamed, and that another file still uses.
//!
//! A search only finds files that say the name. Each language then follows that file's imports.

mod go;
mod javascript;
mod python;
mod rust;

use std::sync::Arc;

use dashmap::DashMap;
use tree_sitter::Node;

use super::blank;
use crate::finding::{Anchor, Evidence, Finding, Severity, Side, UnitKind};
use crate::syntax::{self, Language, Outline, Symbol};
use crate::text::{RepoPath, Source, Span};
use crate::workspace::{Change, Pattern, Snapshot};

const MAX_USERS_READ: usize = 50;
const MAX_EVIDENCE: usize = 5;

/// The saved files that say each name. Searching is slow, and the answer holds until they change.
#[derive(Default)]
pub struct Mentions(DashMap<String, Arc<[RepoPath]>>);

/// A function that is gone.
struct Gone<'a> {
    name: &'a str,
    /// The file that held it, which may be gone too.
    path: &'a RepoPath,
    old: &'a Source,
    /// What is at `path` now.
    now: Source,
    snapshot: &'a Snapshot,
}

impl Gone<'_> {
    fn exists(&self, path: &str) -> bool {
        RepoPath::new(path).is_some_and(|path| self.snapshot.read(&path).is_ok())
    }
}

/// A file that says the name.
struct User<'a> {
    path: &'a RepoPath,
    text: &'a Source,
    outline: &'a Outline,
}

impl<'a> User<'a> {
    fn nodes(&self, kinds: &[&str]) -> Vec<Node<'a>> {
        let mut nodes = Vec::new();
        self.outline.tree().into_iter().for_each(|tree| {
            syntax::walk(tree, |node, _| {
                nodes.extend(kinds.contains(&node.kind()).then_some(node));
                true
            });
        });
        nodes
    }

    fn text(&self, node: Node) -> &'a str {
        syntax::text(node, self.text.as_str())
    }

    fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// The nodes of `kind` that read `<one of owners><separator><name>`.
    fn members(&self, kind: &str, owners: &[String], separator: &str, name: &str) -> Vec<Span> {
        let is_use = |node: &Node| {
            owners.iter().any(|owner| self.text(*node) == format!("{owner}{separator}{name}"))
        };
        self.nodes(&[kind]).into_iter().filter(is_use).map(|node| node.byte_range()).collect()
    }
}

fn folder(path: &RepoPath) -> &str {
    path.as_str().rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `relative` from `folder`, with `.` and `..` resolved. `None` above the root.
fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn says(text: &Source, name: &str, counts: impl Fn(usize) -> bool) -> bool {
    let (text, is_word) = (text.as_str(), |c: char| c.is_alphanumeric() || c == '_');
    let is_whole =
        |at: usize| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word);
    text.match_indices(name).any(|(at, _)| is_whole(at) && counts(at))
}

type Resolver = fn(&Gone, &User) -> Vec<Span>;

fn resolver(language: Language) -> Option<(u8, Resolver)> {
    match language {
        Language::Python => Some((0, python::uses)),
        Language::Go => Some((1, go::uses)),
        Language::Rust => Some((2, rust::uses)),
        _ if language.is_ecmascript() => Some((3, javascript::uses)),
        _ => None,
    }
}

/// Each finding with its span in the old text. `outlines` are the old text's and the new one's.
pub fn dangling(
    change: &Change,
    outlines: [&Outline; 2],
    snapshot: &Snapshot,
    mentions: &Mentions,
) -> Vec<(Finding, Span)> {
    let [old, new] = outlines;
    let Some((family, uses)) = old.language().and_then(resolver) else { return Vec::new() };
    if new.error_count() > old.error_count() {
        return Vec::new();
    }
    let is_moved = change.old_path != change.path;
    let stays = |name: &str| {
        !is_moved
            && (new.symbols().iter().any(|it| it.depth == 0 && it.name == name)
                || says(&change.new, name, |at| {
                    // A call that was left behind defines nothing. Any other mention may.
                    let after = change.new.as_str()[at + name.len()..].starts_with('(');
                    !new.is_comment(at)
                        && (!after || new.symbol_at(change.new.line_of(at)).is_none())
                }))
    };
    let is_function =
        |it: &&Symbol| it.kind == UnitKind::Function && it.depth == 0 && it.name == it.short_name;
    let removed: Vec<_> =
        old.symbols().iter().filter(is_function).filter(|it| !stays(&it.name)).collect();
    mentions.look_up(removed.iter().map(|symbol| symbol.name.as_str()), snapshot);

    let finding = |symbol: &Symbol| {
        let now = if is_moved { Source::default() } else { change.new.clone() };
        let gone =
            Gone { name: &symbol.name, path: &change.old_path, old: &change.old, now, snapshot };
        let mut evidence = Vec::new();
        for (path, text) in
            mentions.of(gone.name, snapshot).filter(|(path, _)| *path != change.path)
        {
            let outline = Outline::of(&path, &text);
            if outline.language().and_then(resolver).is_some_and(|(other, _)| other == family) {
                let spans = uses(&gone, &User { path: &path, text: &text, outline: &outline });
                let anchor = |span: &Span| Anchor::new(&text, 0..text.as_str().len(), span);
                evidence.extend(
                    spans.first().map(|span| Evidence { path: path.clone(), anchor: anchor(span) }),
                );
            }
        }
        let line = symbol.lines.iter().find(|&line| {
            let span = change.old.trimmed(line);
            old.is_code(span.start) && change.old.line(line).contains(gone.name)
        })?;
        let title =
            format!("`{}` is gone, but {} still uses it", gone.name, evidence.first()?.path);
        let detail =
            "The import or call there no longer resolves. Update it, or keep the function.";
        evidence.truncate(MAX_EVIDENCE);
        let span = change.old.trimmed(line);
        let finding = Finding {
            symbol: symbol.name.clone(),
            side: Side::Old,
            anchor: Some(Anchor::new(&change.old, 0..change.old.as_str().len(), &span)),
            evidence,
            ..blank(&change.path, Severity::High, "compatibility", title, detail.into())
        };
        Some((finding, span))
    };
    removed.into_iter().filter_map(finding).collect()
}

impl Mentions {
    fn look_up<'a>(&self, names: impl Iterator<Item = &'a str>, snapshot: &Snapshot) {
        let names: Vec<_> = names.filter(|name| !self.0.contains_key(*name)).collect();
        let Some(pattern) = Pattern::words(&names).ok().filter(|_| !names.is_empty()) else {
            return;
        };
        let is_code = |path: &RepoPath| {
            Language::detect(path, &Source::default()).and_then(resolver).is_some()
        };
        let hits = snapshot.with_buffers(Default::default()).search(&pattern, is_code, 20_000);
        for name in names {
            let paths = hits
                .iter()
                .filter(|hit| says(&hit.text, name, |_| true))
                .map(|hit| hit.path.clone());
            self.0.insert(name.into(), paths.take(MAX_USERS_READ).collect());
        }
    }

    fn of(&self, name: &str, snapshot: &Snapshot) -> impl Iterator<Item = (RepoPath, Source)> {
        let saved = self.0.get(name).map(|paths| paths.to_vec()).unwrap_or_default();
        let paths: std::collections::BTreeSet<_> =
            saved.into_iter().chain(snapshot.buffers.keys().cloned()).collect();
        let texts =
            paths.into_iter().filter_map(|path| snapshot.read(&path).ok().map(|text| (path, text)));
        texts.filter(|(_, text)| says(text, name, |_| true))
    }
}
