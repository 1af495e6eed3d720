//! sidelong's step in Bitbucket's CI file, which holds the project's own steps too.

use std::ops::Range;

use crate::finding::indent_of;

/// `file` with the step of `template` in place of its own. `None` if it has no such step.
pub fn replaced(file: &str, template: &str) -> Option<String> {
    let (mut lines, new): (Vec<_>, Vec<_>) = (file.lines().collect(), template.lines().collect());
    let (place, new) = (step_in(&lines)?, &new[step_in(&new)?]);
    let (indent, old_depth) = (indent_of(lines[place.start]), indent_of(new[0]).len());
    let new: Vec<_> = new.iter().map(|line| format!("{indent}{}", &line[old_depth..])).collect();
    lines.splice(place, new.iter().map(String::as_str));
    Some(lines.iter().flat_map(|line| [line, "\n"]).collect())
}

fn step_in(lines: &[&str]) -> Option<Range<usize>> {
    let starts = (0..lines.len()).filter(|&at| lines[at].trim() == "- step:");
    let mut steps = starts.map(|start| start..end_of_step(lines, start));
    steps.find(|step| lines[step.clone()].iter().any(|line| line.trim() == "name: sidelong"))
}

/// After the last line that lies deeper than the step's first. A comment may stand at any depth.
fn end_of_step(lines: &[&str], start: usize) -> usize {
    let has_code = |at: &usize| !matches!(lines[*at].trim().chars().next(), None | Some('#'));
    let is_inside = |at: &usize| indent_of(lines[*at]).len() > indent_of(lines[start]).len();
    let last = (start + 1..lines.len()).filter(has_code).take_while(is_inside).last();
    last.unwrap_or(start) + 1
}
