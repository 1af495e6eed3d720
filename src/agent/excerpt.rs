//! Writes one unit for a model to read.

use super::changes::unit_hunks;
use super::plain::fenced;
use crate::finding::Unit;
use crate::text::secrets::Masks;
use crate::text::{Lines, clip};

const MAX_LINE_BYTES: usize = 1000;
/// Lines shown around a unit that is not a whole function.
const CONTEXT: usize = 3;

/// The secrets of its file must have been learnt, since one that spans lines is only known whole.
pub fn unit(unit: &Unit, masks: &Masks) -> String {
    let shown = |line: &str| match line.len() > MAX_LINE_BYTES {
        true => clip(&masks.mask(line), MAX_LINE_BYTES),
        false => line.into(),
    };
    let numbered = |lines: Lines, mark: char| -> String {
        lines
            .iter()
            .map(|line| format!("{}{mark}|{}\n", line + 1, shown(unit.new.line(line))))
            .collect()
    };
    let context = if unit.kind == crate::finding::UnitKind::Block { CONTEXT } else { 0 };
    let (mut body, mut next) = (String::new(), unit.new_lines.start.saturating_sub(context));
    for hunk in unit_hunks(unit) {
        body += &numbered(Lines::new(next, hunk.new.start), ' ');
        body.extend(hunk.old.iter().map(|line| format!("-|{}\n", shown(unit.old.line(line)))));
        next = hunk.new.end;
        body += &numbered(hunk.new, '+');
    }
    body +=
        &numbered(Lines::new(next, unit.new.line_count().min(unit.new_lines.end + context)), ' ');
    let name = if unit.name.is_empty() { String::new() } else { format!(", {:?}", unit.name) };
    let state = match (unit.is_deletion(), unit.new.line_count()) {
        (true, 0) => " (file deleted)",
        (true, _) => " (removed)",
        _ => "",
    };
    format!("Unit in {:?}{name}{state}:\n{}", unit.path, fenced("", &body))
}

/// About how many tokens [`unit`] gives.
pub fn tokens(unit: &Unit) -> usize {
    let shown =
        |text: &str| text.lines().map(|line| line.len().min(MAX_LINE_BYTES) + 1).sum::<usize>();
    let removed: usize = unit_hunks(unit).iter().map(|hunk| shown(unit.old.lines(hunk.old))).sum();
    (shown(unit.new_text()) + removed + 5 * unit.new_lines.len() + unit.path.as_str().len()) / 3
        + 10
}
