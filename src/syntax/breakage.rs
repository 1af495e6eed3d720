//! Whether an edit breaks a file, at about the cost of the declarations that it touches.

use super::{Language, Outline, indentation, parse};
use crate::text::{Source, Span, diff};

pub fn is_broken_by(outline: &Outline, edited: &Source) -> bool {
    let (Some(language), source) = (outline.language(), outline.source()) else { return false };
    let (removed, added) = diff::changed_spans(source.as_str(), edited.as_str());
    if let Some(old) = declarations_around(outline, &removed) {
        let new = old.start..old.end - removed.len() + added.len();
        let tag = if language == Language::Php && old.start > 0 { "<?php\n" } else { "" };
        let is_sound = |text: &str| {
            let part = Source::new(&format!("{tag}{text}"));
            indentation_faults(language, &part) == 0
                && parse::parse(language, &part, None).is_some_and(|part| part.errors.is_empty())
        };
        // A part that fails alone may be sound in its place, so only the whole file can refuse.
        if is_sound(&edited.as_str()[new]) && is_sound(&source.as_str()[old]) {
            return false;
        }
    }
    let parsed = parse::parse(language, edited, outline.reusable());
    parsed.is_some_and(|parsed| parsed.errors.len() > outline.error_count())
        || indentation_faults(language, edited) > indentation_faults(language, source)
}

fn indentation_faults(language: Language, source: &Source) -> usize {
    if language == Language::Python { indentation::faults(source.as_str()) } else { 0 }
}

/// The whole lines of the top-level nodes that hold `span`. `None` when they are so much of the
/// file that a parse which starts from its tree is quicker.
fn declarations_around(outline: &Outline, span: &Span) -> Option<Span> {
    let (root, source) = (outline.tree()?.root_node(), outline.source());
    let node_at = |offset: usize| {
        let mut cursor = root.walk();
        cursor.goto_first_child_for_byte(offset).map(|_| cursor.node().byte_range())
    };
    let start = node_at(span.start.saturating_sub(1))?.start.min(span.start);
    let end = node_at(span.end)?.end.max(span.end);
    let around = source.span_of(source.lines_of(&(start..end)));
    let is_alone = node_at(around.start).is_some_and(|first| first.start >= around.start);
    (is_alone && around.len() < source.as_str().len() / 4).then_some(around)
}
