//! Fits a replacement to its place: the file's indentation, and none of its neighbours twice.

use crate::finding::indent_of;
use crate::text::{Source, Span};

const TAB: usize = 4;

/// How many repeated lines are looked for on each side.
const REACH: usize = 12;

/// What to replace and with what, for a model that quoted `span` as `written`.
/// `None` when the replacement is nothing but its neighbours.
pub fn fitted(source: &Source, span: &Span, written: &str, text: &str) -> Option<(Span, String)> {
    let slot = Slot::new(source, span, written);
    let lines = lines_with_text(text);
    if lines.is_empty() {
        return Some((slot.deletion(), String::new()));
    }
    if let Some(moved) = slot.shifted(&lines) {
        return Some(moved);
    }
    // A closing bracket that equals the next line may be the replacement's own.
    let trims = [(true, true), (true, false), (false, true), (false, false)];
    let candidates = trims.map(|(head, tail)| slot.fit(&lines, head, tail));
    let wanted = open_brackets(slot.old);
    let new = candidates.into_iter().min_by_key(|new| open_brackets(new).abs_diff(wanted))?;
    (!new.is_empty()).then(|| (span.clone(), new))
}

struct Slot<'a> {
    source: &'a Source,
    span: Span,
    old: &'a str,
    written: Vec<&'a str>,
    /// The rest of the quote's first and last line.
    before: &'a str,
    after: &'a str,
    indent: &'a str,
}

impl<'a> Slot<'a> {
    fn new(source: &'a Source, span: &Span, written: &'a str) -> Self {
        let (line, before) = source.position(span.start);
        Self {
            source,
            span: span.clone(),
            old: &source.as_str()[span.clone()],
            written: lines_with_text(written),
            before,
            after: source.as_str()[span.end..].split('\n').next().unwrap_or(""),
            indent: indent_of(source.line(line)),
        }
    }

    fn deletion(&self) -> Span {
        if self.before.trim().is_empty() && self.after.trim().is_empty() {
            self.source.span_of(self.source.lines_of(&self.span))
        } else {
            self.span.clone()
        }
    }

    /// A fix that is about indentation, from a model that quoted the indentation exactly.
    fn shifted(&self, lines: &[&str]) -> Option<(Span, String)> {
        let (quoted, first) = (*self.written.first()?, *lines.first()?);
        let exact = self.before == self.indent && indent_of(quoted) == self.indent;
        let moved = ![self.indent, ""].contains(&indent_of(first)) && first.trim() == quoted.trim();
        let span = self.span.start - self.before.len()..self.span.end;
        (exact && moved && !self.indent.is_empty()).then(|| (span, lines.join("\n")))
    }

    fn fit(&self, lines: &[&str], trim_head: bool, trim_tail: bool) -> String {
        let own = self.source.lines_of(&self.span);
        let repeated = if trim_head { self.repeated_above(lines, own.start) } else { 0 };
        let mut lines = self.reindented(lines, repeated);
        if trim_tail {
            lines.truncate(lines.len() - self.repeated_below(&lines, own.end));
        }
        let text = lines.join("\n");
        let mut text = text.trim();
        let (before, after) = (self.before.trim(), self.after.trim());
        if trim_head && !self.old.starts_with(before) {
            text = text.strip_prefix(before).map_or(text, str::trim_start);
        }
        if trim_tail && !self.old.ends_with(after) {
            text = text.strip_suffix(after).map_or(text, str::trim_end);
        }
        text.to_owned()
    }

    fn repeated_above(&self, lines: &[&str], start: usize) -> usize {
        let repeats = |count: &usize| {
            let head = lines[..*count].iter().map(|line| line.trim());
            let above = (start - count..start).map(|line| self.source.line(line).trim());
            let own = self.old.lines().map(str::trim).take(*count);
            above.eq(head.clone()) && !own.eq(head)
        };
        (1..=lines.len().min(start).min(REACH)).rev().find(repeats).unwrap_or(0)
    }

    /// With indentation, since the same statement at another depth is another statement.
    fn repeated_below(&self, lines: &[String], end: usize) -> usize {
        let repeats = |count: &usize| {
            let tail = &lines[lines.len() - count..];
            let own = self.old.lines().rev().map(str::trim).take(*count);
            let below = (end..end + count).map(|line| self.source.line(line).trim_end());
            below.eq(tail.iter().map(|line| line.trim_end()))
                && !own.eq(tail.iter().rev().map(|line| line.trim()))
        };
        (1..=lines.len().min(REACH)).rev().find(repeats).unwrap_or(0)
    }

    /// The lines after the first `skip`, moved so that they start at the quote's indentation.
    fn reindented(&self, all: &[&str], skip: usize) -> Vec<String> {
        let lines = &all[skip..];
        let Some((first, rest)) = lines.split_first() else { return Vec::new() };
        let unmarked = skip == 0 && indent_of(first).is_empty();
        let base =
            if unmarked && self.keeps_file_depth(lines) { self.indent } else { indent_of(first) };
        let depth = |line: &str| (width(line) + width(self.indent)).saturating_sub(width(base));
        let steps = rest.iter().filter(|line| !line.trim().is_empty());
        let step = steps.map(|line| width(line).abs_diff(width(base))).filter(|&by| by > 1).min();
        let uses_tabs = self.uses_tabs();
        let moved = rest.iter().map(|line| {
            let code = line.trim_start_matches([' ', '\t']);
            if code.is_empty() {
                return String::new();
            }
            if base == self.indent && line.starts_with('\t') == uses_tabs {
                return (*line).to_owned();
            }
            let indent = if uses_tabs {
                let (here, step) = (width(self.indent) / TAB, step.unwrap_or(TAB));
                "\t".repeat((here * step + width(line)).saturating_sub(width(base)) / step)
            } else {
                " ".repeat(depth(line))
            };
            indent + code
        });
        [format!("{}{}", self.indent, first.trim_start())].into_iter().chain(moved).collect()
    }

    /// When the first line has no indentation: do the others have the file's, or count from it?
    fn keeps_file_depth(&self, lines: &[&str]) -> bool {
        let second = |lines: &[&str]| {
            lines.iter().skip(1).find(|line| !line.trim().is_empty()).map(|line| width(line))
        };
        let Some(depth) = second(lines) else { return false };
        let opens = lines[0].trim_end().ends_with([':', '{', '(', '[']);
        let as_quoted = second(&self.written).is_some_and(|quoted| quoted == depth)
            && second(&self.written) == second(&lines_with_text(self.old));
        as_quoted || depth >= width(self.indent) + usize::from(opens)
    }

    fn uses_tabs(&self) -> bool {
        let mut lines = [self.indent].into_iter().chain(self.source.as_str().lines());
        let indented = lines.find(|line| line.starts_with('\t') || line.starts_with("  "));
        indented.is_some_and(|line| line.starts_with('\t'))
    }
}

/// Without blank lines at either end.
fn lines_with_text(text: &str) -> Vec<&str> {
    text.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect()
}

fn width(line: &str) -> usize {
    indent_of(line).chars().map(|c| if c == '\t' { TAB } else { 1 }).sum()
}

fn open_brackets(text: &str) -> isize {
    let count = |brackets: [char; 3]| text.matches(brackets).count().cast_signed();
    count(['(', '[', '{']) - count([')', ']', '}'])
}
