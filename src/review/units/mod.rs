//! Cuts a change into units whose keys outlive edits elsewhere in the file.
//!
//! Every token has one owner: the innermost symbol around it, or the top level. Owners are paired
//! between the two texts by name, so neither line numbers nor the way a diff slides can reach a
//! key. A small owner is one unit; any other is cut into blocks.

mod blocks;
mod owners;
mod pairing;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use crate::finding::{Unit, UnitKind, UnitPosition};
use crate::syntax::{Outline, Token};
use crate::text::{Digest, Lines, RepoPath, Source};
use owners::{Owner, Words};

/// One version of a file.
#[derive(Clone, Copy)]
pub struct FileVersion<'a> {
    pub path: &'a RepoPath,
    pub source: &'a Source,
    pub outline: &'a Outline,
}

/// The units of a change, in file order. Equal changes in two places have equal keys.
pub fn split(old: &FileVersion<'_>, new: &FileVersion<'_>) -> Vec<Unit> {
    if old.source == new.source {
        return Vec::new();
    }
    // A parse that was given up on one side must not make the two sides look different.
    let has_tree =
        |side: &FileVersion<'_>| side.outline.tree().is_some() || side.source.line_count() == 0;
    let by_grammar = has_tree(old) && has_tree(new);
    let (old_tokens, new_tokens) = (tokens(old, by_grammar), tokens(new, by_grammar));
    let olds = owners::of(old, &old_tokens, by_grammar);
    let news = owners::of(new, &new_tokens, by_grammar);
    let pairs = pairing::pair(&olds, &news);

    let mut cutter = Cutter { old, new, units: Vec::new() };
    for (index, owner) in news.iter().enumerate() {
        cutter.compare(pairs.old_of[index].map(|it| &olds[it]), Some(owner), owner.lines.start);
    }
    for (index, owner) in olds.iter().enumerate().filter(|&(it, _)| pairs.new_of[it].is_none()) {
        cutter.compare(Some(owner), None, pairs.place_of_deleted(index, &olds, &news));
    }
    let mut units = cutter.units;
    hold_back_disturbed(&mut units, old, new);
    units.sort_by_key(|unit| (unit.new_lines.start, unit.new_lines.end, unit.old_lines.start));
    units
}

fn tokens<'a>(side: &FileVersion<'a>, by_grammar: bool) -> Cow<'a, [Token]> {
    match side.outline.tokens().filter(|_| by_grammar) {
        Some(tokens) => tokens.into(),
        None => Token::of_plain_text(side.path, side.source).into(),
    }
}

struct Cutter<'a> {
    old: &'a FileVersion<'a>,
    new: &'a FileVersion<'a>,
    units: Vec<Unit>,
}

impl Cutter<'_> {
    /// Adds the units of one owner. `place` is its line in the new text.
    fn compare(&mut self, old: Option<&Owner<'_>>, new: Option<&Owner<'_>>, place: usize) {
        let Some(owner) = new.or(old) else { return };
        if old.map(|it| it.digest) == new.map(|it| it.digest) {
            return;
        }
        let old_text = old.map_or(&[][..], |it| &it.words);
        let new_text = new.map_or(&[][..], |it| &it.words);
        let old_place = old.map_or(0, |it| it.lines.start);
        if old.into_iter().chain(new).all(Owner::is_one_piece) {
            return self.push(owner, owner.kind, (old_text, old_place), (new_text, place));
        }
        for (old_part, new_part) in blocks::changed(old_text, new_text) {
            let old_side =
                (&old_text[old_part.clone()], line_at(old_text, old_part.start, old_place));
            let new_side = (&new_text[new_part.clone()], line_at(new_text, new_part.start, place));
            // The `}` of a class that came or went: its header is the unit.
            let is_filler = |text: &Words<'_>| {
                text.iter().all(|it| matches!(it.text.trim(), "" | "}" | ")" | ";" | "end"))
            };
            let is_whole_symbol = old.is_none() || new.is_none();
            if !(is_whole_symbol && is_filler(old_side.0) && is_filler(new_side.0)) {
                self.push(owner, UnitKind::Block, old_side, new_side);
            }
        }
    }

    fn push(
        &mut self,
        owner: &Owner<'_>,
        kind: UnitKind,
        old: (&Words<'_>, usize),
        new: (&Words<'_>, usize),
    ) {
        let lines = |(text, place): (&Words<'_>, usize)| {
            owners::lines(text).unwrap_or(Lines::new(place, place))
        };
        let (old_lines, new_lines) = (lines(old), lines(new));
        let texts = [old.0, new.0].map(|text| owners::digest(text).to_string());
        self.units.push(Unit {
            key: Digest::of([owner.name, &texts[0], &texts[1]]),
            setting: Digest::default(),
            text: owners::digest(new.0),
            position: UnitPosition::default(),
            path: self.new.path.clone(),
            name: owner.name.to_owned(),
            kind,
            new: self.new.source.clone(),
            old: self.old.source.clone(),
            parses: errors_in(self.new, new_lines) <= errors_in(self.old, old_lines),
            new_lines,
            old_lines,
        });
    }
}

/// The line for an empty part that stands before word `at`.
fn line_at(text: &Words<'_>, at: usize, otherwise: usize) -> usize {
    match at.checked_sub(1) {
        Some(before) => text[before].line + 1,
        None => text.first().map_or(otherwise, |word| word.line),
    }
}

fn errors_in(side: &FileVersion<'_>, lines: Lines) -> usize {
    // Errors do not nest, so their ends are in order too.
    let errors = side.outline.errors();
    let from = errors.partition_point(|error| error.end <= lines.start);
    let to = errors.partition_point(|error| error.start < lines.end);
    if lines.is_empty() { 0 } else { to.saturating_sub(from) }
}

/// Marks the units that only look changed or deleted, because new errors hid their symbol from
/// the parser: their text still stands, word for word, on the other side.
fn hold_back_disturbed(units: &mut [Unit], old: &FileVersion<'_>, new: &FileVersion<'_>) {
    let damage = |side: &FileVersion<'_>| {
        side.outline.errors().iter().map(|lines| lines.len()).sum::<usize>()
    };
    if damage(new) <= damage(old) {
        return;
    }
    let hunks = crate::text::diff::hunks(old.source.as_str(), new.source.as_str());
    let broken: Vec<_> = hunks.iter().filter(|hunk| errors_in(new, hunk.new) > 0).collect();
    for unit in units.iter_mut() {
        let touches =
            |edit: &Lines, lines: &Lines| edit.start < lines.end && lines.start < edit.end;
        let near_old = hunks.partition_point(|hunk| hunk.old.end <= unit.old_lines.start);
        let near_new = hunks.partition_point(|hunk| hunk.new.end <= unit.new_lines.start);
        let is_edited = hunks.get(near_old).is_some_and(|it| touches(&it.old, &unit.old_lines))
            || hunks.get(near_new).is_some_and(|it| touches(&it.new, &unit.new_lines));
        let near_broken = broken.partition_point(|hunk| hunk.old.end <= unit.old_lines.start);
        let lost_to_error = unit.is_deletion()
            && broken.get(near_broken).is_some_and(|it| touches(&it.old, &unit.old_lines));
        unit.parses &= is_edited && !lost_to_error;
    }
    // The parser may end a function just before its broken line, which then stands alone.
    let is_stray = |it: &&Unit| !it.parses && it.new_text().starts_with([' ', '\t']);
    let strays: Vec<_> = units.iter().filter(is_stray).map(|it| it.new_lines.start).collect();
    for unit in units.iter_mut().filter(|it| it.kind == UnitKind::Function) {
        let (end, text) = (unit.new_lines.end, &unit.new);
        let indent = |line: usize| text.trimmed(line).start - text.line_start(line);
        unit.parses &= !strays.iter().any(|&start| {
            start >= end
                && text.lines(Lines::new(end, start)).trim().is_empty()
                && indent(start) > indent(unit.new_lines.start)
        });
    }
}
