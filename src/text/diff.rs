//! Line diffs in memory, by git's own algorithm, so that our hunks are the forge's.

use git2::{DiffOptions, Patch};

use super::{Lines, Span};

/// Lines of the old text that became lines of the new. One side may be empty, and then marks a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Lines,
    pub new: Lines,
}

/// The hunks between two texts, without context. A missing final line end is no change.
pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let (old, new) = (terminated(old), terminated(new));
    if old == new {
        return Vec::new();
    }
    let (skipped, old, new) = without_far_ends(&old, &new);
    let shift = |lines: Lines| Lines::new(lines.start + skipped, lines.end + skipped);
    // libgit2 fails only when out of memory; calling everything changed hides nothing.
    let hunks = git_hunks(old, new).unwrap_or_else(|_| {
        vec![Hunk {
            old: Lines::new(0, old.lines().count()),
            new: Lines::new(0, new.lines().count()),
        }]
    });
    hunks.into_iter().map(|hunk| Hunk { old: shift(hunk.old), new: shift(hunk.new) }).collect()
}

/// The texts without the lines that lie far outside their differences, and how many went from the
/// start. libgit2 hashes all that it is given, which in a large file costs more than the diff.
fn without_far_ends<'a>(old: &'a str, new: &'a str) -> (usize, &'a str, &'a str) {
    /// Leaves git room to slide a hunk to its best place.
    const MARGIN_LINES: usize = 500;
    let (removed, added) = changed_spans(old, new);
    let above = old[..removed.start].rmatch_indices('\n').nth(MARGIN_LINES);
    let start = above.map_or(0, |(at, _)| at + 1);
    let below = old[removed.end..].match_indices('\n').nth(MARGIN_LINES);
    let tail = below.map_or(old.len() - removed.end, |(at, _)| at + 1);
    let skipped = old.as_bytes()[..start].iter().filter(|&&byte| byte == b'\n').count();
    (skipped, &old[start..removed.end + tail], &new[start..added.end + tail])
}

/// The least span of each text that holds all their differences.
pub fn changed_spans(old: &str, new: &str) -> (Span, Span) {
    // Comparing slices is far quicker than comparing their bytes one by one.
    const STEP: usize = 256;
    let (a, b) = (old.as_bytes(), new.as_bytes());
    let most = a.len().min(b.len());
    let mut head = 0;
    for step in [STEP, 1] {
        while head + step <= most && a[head..head + step] == b[head..head + step] {
            head += step;
        }
    }
    let head = old.floor_char_boundary(head);
    let (mut old_end, mut new_end) = (a.len(), b.len());
    for step in [STEP, 1] {
        while head + step <= old_end.min(new_end)
            && a[old_end - step..old_end] == b[new_end - step..new_end]
        {
            (old_end, new_end) = (old_end - step, new_end - step);
        }
    }
    (head..old.ceil_char_boundary(old_end), head..new.ceil_char_boundary(new_end))
}

fn terminated(text: &str) -> std::borrow::Cow<'_, str> {
    if text.is_empty() || text.ends_with('\n') { text.into() } else { format!("{text}\n").into() }
}

fn git_hunks(old: &str, new: &str) -> Result<Vec<Hunk>, git2::Error> {
    let mut options = DiffOptions::new();
    options.context_lines(0).interhunk_lines(0).indent_heuristic(true).force_text(true);
    let patch =
        Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))?;
    // Git counts from 1, and names the line before an empty side.
    let side = |start: u32, count: u32| {
        let start = (start - u32::from(count > 0)) as usize;
        Lines::new(start, start + count as usize)
    };
    (0..patch.num_hunks())
        .map(|index| {
            let (hunk, _) = patch.hunk(index)?;
            Ok(Hunk {
                old: side(hunk.old_start(), hunk.old_lines()),
                new: side(hunk.new_start(), hunk.new_lines()),
            })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_far_from_both_ends_keeps_its_lines() {
        let old: String = (0..3000).map(|n| format!("é{n}\n")).collect();
        let new = old.replace("é1400\n", "è1400\nmore\n").replace("é1600\n", "");
        assert_eq!(hunks(&old, &new), git_hunks(&old, &new).unwrap());
        assert_eq!(
            hunks(&old, &new)[0],
            Hunk { old: Lines::one(1400), new: Lines::new(1400, 1402) }
        );
    }

    #[test]
    fn empty_sides_mark_the_place() {
        assert_eq!(
            hunks("a\nb\n", "a\nx\nb\n"),
            [Hunk { old: Lines::new(1, 1), new: Lines::new(1, 2) }]
        );
        assert_eq!(hunks("a\nb\n", "b\n"), [Hunk { old: Lines::new(0, 1), new: Lines::new(0, 0) }]);
        assert_eq!(hunks("", "a"), [Hunk { old: Lines::new(0, 0), new: Lines::new(0, 1) }]);
        assert_eq!(hunks("a", "a\n"), []);
    }
}
