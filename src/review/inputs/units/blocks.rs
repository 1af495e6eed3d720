//! Cuts an owner that is too large or scattered for one unit, and finds the blocks that changed.
//!
//! Whether a block starts at a line depends on that line and a few before it, never on a position,
//! so an edit cannot move the cuts elsewhere. All ranges here count words, and a line
//! is a statement, so that a formatter moves no cut.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::ops::Range;

use super::owners::{self, Words};
use super::statements::{self, is_comment, is_import, parts};
use crate::text::diff;

pub type Part = Range<usize>;

/// A paragraph of more lines than this is cut further.
const MAX_LINES: usize = 60;
/// There, a block starts at each line whose hash is the least within this many lines around it.
const REACH: usize = 12;
/// How many replaced lines are searched for the old counterpart of a cut.
const MAX_SEARCH: usize = 200;

/// The old and new words of each block that differs. Together they hold every difference.
pub fn changed(old: &Words<'_>, new: &Words<'_>) -> Vec<(Part, Part)> {
    let (old_cuts, new_cuts) = (cuts(old), cuts(new));
    let mut found = Vec::new();
    // Whole blocks first: a formatter may touch every line and still leave them equal.
    for (old_run, new_run) in differences(old, &old_cuts, new, &new_cuts) {
        let (old_from, new_from) = (old_run.start, new_run.start);
        let run = ChangedRun {
            old_cuts: within(&old_cuts, &old_run),
            new_cuts: within(&new_cuts, &new_run),
            old: &old[old_run],
            new: &new[new_run],
        };
        let shift = |part: Part, by: usize| part.start + by..part.end + by;
        found.extend(
            run.blocks().into_iter().map(|(old, new)| (shift(old, old_from), shift(new, new_from))),
        );
    }
    found
}

/// Neighbouring blocks, none of which has an equal on the other side.
struct ChangedRun<'a> {
    old: &'a Words<'a>,
    new: &'a Words<'a>,
    old_cuts: Vec<usize>,
    new_cuts: Vec<usize>,
}

impl ChangedRun<'_> {
    fn blocks(&self) -> Vec<(Part, Part)> {
        if self.new.is_empty() {
            return parts(&self.old_cuts).map(|old| (old, 0..0)).collect();
        }
        let old_lines = statements::starts(self.old);
        let edits = differences(self.old, &old_lines, self.new, &statements::starts(self.new));
        let mut blocks = Vec::new();
        let mut old_start = 0;
        let mut add = |old: Part, new: Part| {
            let first = edits.partition_point(|(_, it)| it.end < new.start);
            let is_edited = (edits[first..].iter().take_while(|(_, it)| it.start <= new.end))
                .any(|(a, b)| !owners::equal(&self.old[a.clone()], &self.new[b.clone()]));
            if is_edited && !owners::equal(&self.old[old.clone()], &self.new[new.clone()]) {
                blocks.push((old, new));
            }
        };
        for (index, &cut) in self.new_cuts.iter().enumerate() {
            let before = self.new_cuts[index.saturating_sub(1)]..cut;
            let after = cut..self.new_cuts.get(index + 1).map_or(cut, |&it| it);
            let gap = self.counterpart(&edits, &old_lines, old_start, &before, &after);
            add(old_start..gap.start, before);
            for deleted in parts(&within(&self.old_cuts, &gap)) {
                add(gap.start + deleted.start..gap.start + deleted.end, cut..cut);
            }
            old_start = gap.end;
        }
        blocks
    }

    /// Where the cut between two new blocks falls in the old text, at `floor` or later.
    /// Not empty when whole blocks were deleted there.
    fn counterpart(
        &self,
        edits: &[(Part, Part)],
        old_lines: &[usize],
        floor: usize,
        before: &Part,
        after: &Part,
    ) -> Part {
        let cut = after.start;
        let index = edits.partition_point(|(_, new)| new.end < cut);
        let Some((old, new)) = edits.get(index).filter(|(_, new)| new.start <= cut) else {
            let (old_end, new_end) = edits[..index].last().map_or((0, 0), |(a, b)| (a.end, b.end));
            let at = (old_end + cut - new_end).max(floor);
            return at..at;
        };
        let old = old.start.max(floor)..old.end.max(floor);
        let old_cuts = slice_within(&self.old_cuts, &old);
        let at = match (old_cuts.first(), old_cuts.last()) {
            (Some(&first), Some(&last)) if new.is_empty() => return first..last,
            _ if cut == new.end => old.end,
            _ if cut == new.start => old.start,
            _ => self.likeliest(slice_within(old_lines, &old), before, after).unwrap_or(old.end),
        };
        at..at
    }

    /// The line start that best sorts replaced lines into those like `before` and like `after`.
    fn likeliest(&self, starts: &[usize], before: &Part, after: &Part) -> Option<usize> {
        let terms = |part: &Part| owners::terms(&self.new[part.clone()]).collect::<HashSet<_>>();
        let (before, after) = (terms(before), terms(after));
        let rank = |score: isize, at: usize| (score, self.old_cuts.binary_search(&at).is_ok());
        let mut best = (rank(0, *starts.first()?), *starts.first()?);
        let mut score = 0;
        for line in parts(starts).take(MAX_SEARCH) {
            for term in owners::terms(&self.old[line.clone()]) {
                score += isize::from(before.contains(term)) - isize::from(after.contains(term));
            }
            if rank(score, line.end) > best.0 {
                best = (rank(score, line.end), line.end);
            }
        }
        Some(best.1)
    }
}

/// The start of each block, and the end of the text.
fn cuts(text: &Words<'_>) -> Vec<usize> {
    let lines = statements::starts(text);
    let mut cuts = vec![0];
    let mut paragraph = 0;
    for (index, &at) in lines.iter().enumerate().skip(1) {
        // Some formatters put a blank line below the imports, so the cut must not wait for one.
        let next = &text[at..lines.get(index + 1).map_or(at, |&end| end)];
        let ends_imports =
            is_import(&text[lines[index - 1]..at]) && !is_import(next) && !is_comment(next);
        if ends_imports || text.get(at).is_none_or(|word| word.follows_gap) {
            cuts.extend(inner_cuts(text, &lines[paragraph..=index]));
            cuts.push(at);
            paragraph = index;
        }
    }
    cuts
}

fn inner_cuts(text: &Words<'_>, lines: &[usize]) -> Vec<usize> {
    if lines.len() <= MAX_LINES {
        return Vec::new();
    }
    // A line's first words choose the cut, so typing further along it moves nothing.
    let hash = |line: Part| {
        let start: Vec<_> = owners::terms(&text[line]).take(3).collect();
        if start.is_empty() { u32::MAX } else { crate::text::Digest::of(start).short() }
    };
    let hashes: Vec<u32> = parts(lines).map(hash).collect();
    let mut cuts = Vec::new();
    let mut last = 0;
    for at in REACH..hashes.len().saturating_sub(REACH) {
        let is_least = hashes[at - REACH..at].iter().all(|&it| it > hashes[at])
            && hashes[at..=at + REACH].iter().all(|&it| it >= hashes[at]);
        // Lines that all start alike have no least one.
        if is_least || at - last >= 2 * MAX_LINES {
            cuts.push(lines[at]);
            last = at;
        }
    }
    cuts
}

/// The cuts in a part, both of its ends included.
fn slice_within<'a>(cuts: &'a [usize], part: &Part) -> &'a [usize] {
    &cuts[cuts.partition_point(|&it| it < part.start)..cuts.partition_point(|&it| it <= part.end)]
}

/// The same, counted from the part's start.
fn within(cuts: &[usize], part: &Part) -> Vec<usize> {
    slice_within(cuts, part).iter().map(|cut| cut - part.start).collect()
}

/// Diffs two texts piece by piece.
fn differences(
    old: &Words<'_>,
    old_cuts: &[usize],
    new: &Words<'_>,
    new_cuts: &[usize],
) -> Vec<(Part, Part)> {
    let listing = |text: &Words<'_>, cuts: &[usize]| {
        parts(cuts).fold(String::new(), |mut listing, part| {
            let _ = writeln!(listing, "{}", statements::quick_hash(&text[part]));
            listing
        })
    };
    let words = |cuts: &[usize], pieces: Part| cuts[pieces.start]..cuts[pieces.end];
    let hunks = diff::hunks(&listing(old, old_cuts), &listing(new, new_cuts));
    hunks
        .into_iter()
        .map(|hunk| (words(old_cuts, hunk.old.iter()), words(new_cuts, hunk.new.iter())))
        .collect()
}
