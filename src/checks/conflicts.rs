//! Conflict markers that a merge left behind.

use super::{CheckedFile, Spotted};
use crate::finding::Severity;

pub(super) fn check(file: &CheckedFile) -> Vec<Spotted> {
    let extension = file.path.extension();
    let is_marker = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
    if matches!(&*extension, "diff" | "patch" | "rej")
        || file.is_fixture()
        || !file.added_lines().any(|it| is_marker(it.1))
    {
        return Vec::new();
    }
    let is_markdown = matches!(&*extension, "md" | "mdx" | "markdown");
    let (mut found, mut in_example, mut in_conflict) = (Vec::new(), false, false);
    for (line, text) in file.new.as_str().lines().enumerate() {
        in_example ^= is_markdown && !in_conflict && text.trim_start().starts_with("```");
        if !is_marker(text) || in_example {
            continue;
        }
        // One finding for a conflict: on its first marker, or on a last one that was left alone.
        let closes =
            std::mem::replace(&mut in_conflict, text.starts_with('<')) && text.starts_with('>');
        let span = file.new.trimmed(line);
        let is_text = !file.outline.is_code(span.start) && file.outline.error_count() == 0;
        if !closes && !is_text && file.is_added(line) {
            found.push(Spotted {
                span,
                severity: Severity::High,
                category: "correctness",
                title: "Unresolved merge conflict".into(),
                detail: "Keep the side that is right and remove the markers.".into(),
                fix: None,
            });
        }
    }
    found
}
