//! Reads a unified diff into the two texts of each file.
//!
//! libgit2's reader is not used because it wants git's own headers, which `diff -u` lacks.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};

use super::{Change, ChangeKind};
use crate::text::{RepoPath, Source, encoding};

/// Line numbers past this would only make a huge empty text.
const MAX_LINE: usize = 1_000_000;

#[derive(Default)]
struct FilePatch<'a> {
    /// Old and new. `None` is `/dev/null`.
    paths: [Option<RepoPath>; 2],
    hunks: Vec<PatchHunk<'a>>,
}

/// Each field holds the old side, then the new.
#[derive(Default)]
struct PatchHunk<'a> {
    starts: [usize; 2],
    lines: [Vec<&'a str>; 2],
}

/// `current` gives a file's present text, which may be from before or after the patch.
pub fn changes(text: &str, current: impl Fn(&RepoPath) -> Option<Source>) -> Result<Vec<Change>> {
    let text = Source::new(text);
    let files = parse(text.as_str())?;
    let is_git_diff = text.as_str().lines().any(|line| line.starts_with("diff --git "));
    if files.is_empty() && !is_git_diff && !text.as_str().trim().is_empty() {
        bail!("this is not a unified diff. Make one with `git diff --no-color` or `diff -u`");
    }
    // Such a line may be added again with other bytes that read alike.
    let removed = text.as_str().lines().filter_map(|line| line.strip_prefix('-'));
    let unreadable: HashSet<_> = removed.filter(|line| encoding::is_lossy(line)).collect();
    let mut changes = Vec::new();
    for file in &files {
        let [old_path, new_path] = &file.paths;
        let path = new_path.as_ref().or(old_path.as_ref()).context("a diff names no file")?;
        let from = |side: usize| {
            let known = current(file.paths[side].as_ref()?)?;
            let mut texts = [file.apply(&known, side)?, known];
            texts.rotate_left(1 - side);
            Some(texts)
        };
        let whole = file.paths.iter().all(Option::is_some).then(|| from(1).or_else(|| from(0)));
        let [old, new] = whole.flatten().unwrap_or_else(|| [0, 1].map(|side| file.fragments(side)));
        let old = encoding::with_lines_marked(&old, |line| unreadable.contains(old.line(line)));
        let (old, new) = (old_path.as_ref().map(|_| old), new_path.as_ref().map(|_| new));
        let mut change = Change::new(path, old, new);
        if let Some(old_path) = old_path.as_ref().filter(|old_path| *old_path != path) {
            (change.kind, change.old_path) = (ChangeKind::Renamed, old_path.clone());
        }
        changes.push(change);
    }
    Ok(changes)
}

impl FilePatch<'_> {
    /// The other side's text, if `known` is the text of `side`.
    fn apply(&self, known: &Source, side: usize) -> Option<Source> {
        let lines: Vec<&str> = known.as_str().lines().collect();
        let (mut other, mut done) = (Vec::new(), 0);
        for hunk in &self.hunks {
            let (start, own) = (hunk.starts[side], &hunk.lines[side]);
            other.extend(lines.get(done..start)?);
            done = start + own.len();
            (lines.get(start..done)? == own).then(|| other.extend(&hunk.lines[1 - side]))?;
        }
        other.extend(&lines[done..]);
        Some(joined(&other))
    }

    /// The lines that the diff shows, at their own numbers, with empty lines between.
    fn fragments(&self, side: usize) -> Source {
        let mut lines = Vec::new();
        for hunk in &self.hunks {
            lines.resize(lines.len().max(hunk.starts[side]), "");
            lines.extend(&hunk.lines[side]);
        }
        joined(&lines)
    }
}

fn joined(lines: &[&str]) -> Source {
    Source::new(&lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())
}

fn parse(text: &str) -> Result<Vec<FilePatch<'_>>> {
    let mut files = Vec::<FilePatch<'_>>::new();
    let mut lines = text.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let at_line = || format!("the diff is damaged at line {number}");
        if let Some(old) = line.strip_prefix("--- ")
            && let Some((new, _)) = lines.next_if(|(next, _)| next.starts_with("+++ "))
        {
            let paths = paths([old, &new[4..]]).with_context(at_line)?;
            files.push(FilePatch { paths, hunks: Vec::new() });
        } else if let Some((header, file)) = line.strip_prefix("@@ -").zip(files.last_mut()) {
            let (starts, counts) = ranges(header).with_context(at_line)?;
            let mut hunk = PatchHunk { starts, ..PatchHunk::default() };
            while hunk.lines.iter().zip(counts).any(|(lines, count)| lines.len() < count) {
                let (line, _) =
                    lines.next().context("it ends inside a hunk").with_context(at_line)?;
                // Mail programs and editors strip the space of an empty context line.
                let (sides, rest) = match line.split_at_checked(1).unwrap_or((line, "")) {
                    (" " | "", rest) => (0..2, rest),
                    ("-", rest) => (0..1, rest),
                    ("+", rest) => (1..2, rest),
                    ("\\", _) => continue,
                    _ => bail!("{}: a hunk is shorter than its header says", at_line()),
                };
                hunk.lines[sides].iter_mut().for_each(|lines| lines.push(rest));
            }
            file.hunks.push(hunk);
        }
    }
    Ok(files)
}

/// Reads `1,2 +3,4 @@` into starts, counted from 0, and line counts.
fn ranges(header: &str) -> Option<([usize; 2], [usize; 2])> {
    let (old, new) = header.split_once(" @@")?.0.split_once(" +")?;
    let range = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
        (start <= MAX_LINE).then(|| (start.saturating_sub(usize::from(count > 0)), count))
    };
    let (old, new) = (range(old)?, range(new)?);
    Some(([old.0, new.0], [old.1, new.1]))
}

fn paths(headers: [&str; 2]) -> Result<[Option<RepoPath>; 2]> {
    let names = headers.map(|header| unquote(header.split('\t').next().unwrap_or("").trim_end()));
    let [old, new] =
        names.each_ref().map(|name| Some(name.as_str()).filter(|it| *it != "/dev/null"));
    let [old_parts, new_parts] = [old, new].map(|name| name.and_then(|name| name.split_once('/')));
    let has_prefixes = match (old_parts, new_parts) {
        (Some(("a", _)), Some(("b", _))) => true,
        (Some(old), Some(new)) => old.0 != new.0 && old.1 == new.1,
        (Some((first, _)), None) => new.is_none() && first == "a",
        (None, Some((first, _))) => old.is_none() && first == "b",
        (None, None) => false,
    };
    // `diff -u file.orig file` is no rename.
    let old = old.map(|old| if has_prefixes { old } else { new.unwrap_or(old) });
    let path = |name: Option<&str>| {
        let Some(name) = name else { return Ok(None) };
        let name = name.split_once('/').filter(|_| has_prefixes).map_or(name, |(_, rest)| rest);
        let outside = || format!("`{}` is not a path inside the repository", name.escape_debug());
        RepoPath::new(name).map(Some).with_context(outside)
    };
    Ok([path(old)?, path(new)?])
}

/// Undoes the C-style quoting that git gives unusual names.
fn unquote(name: &str) -> String {
    let Some(inner) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return name.into();
    };
    let (mut bytes, mut rest) = (Vec::new(), inner.as_bytes());
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DIFF: &str = "--- a/f.py\n+++ b/f.py\n@@ -2,2 +2,2 @@ def f\n b\n-c\n+C\n";

    fn texts(diff: &str, current: Option<&str>) -> (String, String) {
        let change = changes(diff, |_| current.map(Source::new)).unwrap().remove(0);
        (change.old.as_str().into(), change.new.as_str().into())
    }

    #[test]
    fn the_file_may_be_patched_or_not_or_absent() {
        let whole = ("a\nb\nc\nd\n".to_string(), "a\nb\nC\nd\n".to_string());
        assert_eq!(texts(DIFF, Some(&whole.0)), whole);
        assert_eq!(texts(&DIFF.replace('\n', "\r\n"), Some(&whole.1)), whole);
        assert_eq!(texts(DIFF, None), ("\nb\nc\n".into(), "\nb\nC\n".into()));
    }

    #[test]
    fn lines_whose_unreadable_bytes_changed_differ() {
        let (old, new) = texts("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-\u{fffd}\n+\u{fffd}\n", None);
        assert_ne!(old, new);
    }

    #[test]
    fn names_are_read_as_git_and_diff_write_them() {
        let names = |old, new| paths([old, new]).unwrap().map(|it| it.map(|it| it.to_string()));
        assert_eq!(names("/dev/null", r#""b/caf\303\251.py""#), [None, Some("café.py".into())]);
        assert_eq!(names("s/f.py.orig\t2026", "s/f.py\t2026")[0].as_deref(), Some("s/f.py"));
        assert_eq!(names("old/f.py", "new/f.py")[1].as_deref(), Some("f.py"));
        assert!(paths(["a/../x", "b/../x"]).is_err());
    }

    proptest! {
        #![proptest_config(crate::text::seeded(500))]

        #[test]
        fn any_text_is_read_or_refused(
            lines in prop::collection::vec(
                r"--- a/f|\+\+\+ b/f|@@ -[0-4](,[0-3])? \+[0-4](,[0-3])? @@|[-+ \\é]?[ab]?", 0..16),
        ) {
            let diff = format!("--- a/f\n+++ b/f\n{}", lines.join("\n"));
            if let Ok(changes) = changes(&diff, |_| Some(Source::new("a\nb\n"))) {
                prop_assert!(changes.iter().all(|change| change.path.as_str() == "f"));
            }
        }
    }
}
