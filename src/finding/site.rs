//! What stood around a fix when it was made, so that it can be fitted to the file as it is later.

use serde::{Deserialize, Serialize};

use crate::text::{Digest, Lines, Source, Span};

/// How far to look for a line that shows how deep one level of indentation is.
const REACH: usize = 200;

/// Holds white space and hashes, and no code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// Of the first line that the edit touches.
    pub indent: String,
    /// One level of indentation there.
    pub step: String,
    /// Of the text before the edit on its line. A comment mark would change it.
    pub lead: u32,
    /// Of the exact text of the edit's lines, and of two lines on each side.
    pub around: u32,
}

impl Site {
    pub fn of(source: &Source, span: &Span) -> Self {
        let (line, before) = source.position(span.start);
        let own = source.lines_of(span);
        let around = Lines::new(own.start.saturating_sub(2), own.end + 2);
        Self {
            indent: indent_of(source.line(line)).into(),
            step: step_at(source, line).into(),
            lead: Digest::of([before.trim()]).short(),
            around: Digest::of([source.lines(around)]).short(),
        }
    }
}

pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The step from the enclosing line to this one or, at the margin, to the next indented line.
fn step_at(source: &Source, line: usize) -> &str {
    let own = indent_of(source.line(line));
    let has_text = |text: &&str| !text.trim().is_empty();
    let step = if own.is_empty() {
        let below = (line..line + REACH).map(|line| source.line(line)).filter(has_text);
        below.map(indent_of).find(|indent| indent.len() > 1 || *indent == "\t")
    } else {
        let above = (line.saturating_sub(REACH)..line).rev().map(|line| source.line(line));
        let outer = above.filter(has_text).map(indent_of).find(|indent| indent.len() < own.len());
        outer.and_then(|outer| own.strip_prefix(outer))
    };
    step.unwrap_or("    ")
}
