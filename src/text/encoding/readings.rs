//! Two readings of one file. An editor may know an encoding that we do not, so its text and ours
//! can differ where the bytes are the same, and ours can be equal where the bytes differ.

use std::collections::BTreeSet;

use encoding_rs::{Encoding, UTF_8};

use super::{is_lossy, may_be_second_byte};
use crate::text::{Source, diff};

/// Stands for U+FFFD in an old line whose unreadable bytes have changed.
const OTHER_BYTES: &str = "\u{2426}";

/// Encodings that an editor can be set to, and then reads even a UTF-8 file in.
const EDITOR_DEFAULTS: &str = "windows-1250 windows-1251 windows-1252 windows-1253 windows-1254 \
    windows-1255 windows-1256 windows-1257 windows-1258 windows-874 iso-8859-2 iso-8859-15 koi8-r \
    shift_jis euc-jp euc-kr gbk big5";

/// Whether `buffer` is the file as an editor shows it unedited: in any encoding, and perhaps with
/// a final line end added or dropped.
///
/// In a file that is not UTF-8, an edit to non-ASCII characters alone shows only once it is saved.
pub fn same_text(on_disk: &Source, buffer: &Source) -> bool {
    let [ours, theirs] =
        [on_disk, buffer].map(|text| text.as_str().strip_suffix('\n').unwrap_or(text.as_str()));
    if ours == theirs {
        return true;
    }
    if on_disk.line_count() != buffer.line_count() || on_disk.as_str().is_ascii() {
        return false;
    }
    let has_lost_bytes = is_lossy(ours);
    ours.lines()
        .zip(theirs.lines())
        .all(|(ours, theirs)| is_same_line(ours, theirs, has_lost_bytes))
        && ours.lines().count() == theirs.lines().count()
}

/// `old` with the lines that are also in `on_disk` and in `buffer` spelled as the buffer has them,
/// so that only real edits differ.
pub fn in_editors_reading(old: &Source, on_disk: &Source, buffer: &Source) -> Source {
    let has_lost_bytes = is_lossy(on_disk.as_str());
    if !has_lost_bytes && is_read_alike(on_disk, buffer) {
        return old.clone();
    }
    let mut spelled: Vec<_> = on_disk.as_str().lines().collect();
    for (ours, theirs) in unchanged_lines(&ascii_starts(on_disk), &ascii_starts(buffer)) {
        if is_same_line(on_disk.line(ours), buffer.line(theirs), has_lost_bytes) {
            spelled[ours] = buffer.line(theirs);
        }
    }
    let mut edits = Vec::new();
    for (line, saved) in unchanged_lines(old.as_str(), on_disk.as_str()) {
        if spelled[saved] != old.line(line) {
            let start = old.line_start(line);
            edits.push((start..start + old.line(line).len(), spelled[saved]));
        }
    }
    if edits.is_empty() {
        return old.clone();
    }
    old.edited(&edits).unwrap_or_else(|| old.clone())
}

/// `old`, changed in each line that reads as it does in `new` although its bytes are others.
pub fn with_changed_bytes_marked(old: &Source, new: &Source, bytes: [&[u8]; 2]) -> Source {
    let is_utf16 = |bytes: &[u8]| Encoding::for_bom(bytes).is_some_and(|(found, _)| found != UTF_8);
    if bytes.into_iter().any(is_utf16) {
        return with_lines_marked(old, |_| bytes[0] != bytes[1]);
    }
    let [old_lines, new_lines] = bytes.map(byte_lines);
    let pairs = unchanged_lines(old.as_str(), new.as_str()).into_iter();
    let changed: BTreeSet<_> =
        pairs.filter(|(a, b)| old_lines.get(*a) != new_lines.get(*b)).map(|(a, _)| a).collect();
    with_lines_marked(old, |line| changed.contains(&line))
}

/// `old` with another character for each U+FFFD in the chosen lines.
pub fn with_lines_marked(old: &Source, is_chosen: impl Fn(usize) -> bool) -> Source {
    let lost = old.as_str().match_indices(char::REPLACEMENT_CHARACTER);
    let chosen = lost.filter(|(at, _)| is_chosen(old.line_of(*at)));
    let edits: Vec<_> = chosen.map(|(at, found)| (at..at + found.len(), OTHER_BYTES)).collect();
    old.edited(&edits).unwrap_or_else(|| old.clone())
}

/// Split where a [`Source`] is.
fn byte_lines(bytes: &[u8]) -> Vec<&[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n');
    let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.flat_map(|line| line.split(|byte| *byte == b'\r')).collect()
}

/// The number of each line that a diff keeps, in the first text and in the second.
fn unchanged_lines(first: &str, second: &str) -> Vec<(usize, usize)> {
    let (mut pairs, mut next) = (Vec::new(), (0, 0));
    for hunk in diff::hunks(first, second) {
        pairs.extend((next.0..hunk.old.start).zip(next.1..));
        next = (hunk.old.end, hunk.new.end);
    }
    pairs.extend((next.0..first.lines().count()).zip(next.1..));
    pairs
}

/// Each line up to its first character outside ASCII, which every encoding reads alike.
fn ascii_starts(text: &Source) -> String {
    let mut starts = String::new();
    for line in text.as_str().lines() {
        let end = line.find(|c: char| !c.is_ascii());
        starts.push_str(&line[..end.unwrap_or(line.len())]);
        starts.push_str(if end.is_some() { "\u{fffd}\n" } else { "\n" });
    }
    starts
}

/// The usual case, told without a diff: the buffer has the file's first non-ASCII line unchanged.
fn is_read_alike(on_disk: &Source, buffer: &Source) -> bool {
    let at = Encoding::ascii_valid_up_to(on_disk.as_str().as_bytes());
    at == on_disk.as_str().len() || buffer.as_str().contains(on_disk.line(on_disk.line_of(at)))
}

fn is_same_line(ours: &str, theirs: &str, has_lost_bytes: bool) -> bool {
    if ours == theirs {
        return true;
    }
    if ours.is_ascii() {
        return false;
    }
    if has_lost_bytes {
        return has_same_ascii(ours, theirs);
    }
    // The bytes are known, so each reading can be checked exactly.
    let labels = EDITOR_DEFAULTS.split_whitespace();
    let mut encodings = labels.filter_map(|label| Encoding::for_label(label.as_bytes()));
    encoding_rs::mem::decode_latin1(ours.as_bytes()) == theirs
        || encodings
            .any(|encoding| encoding.decode_without_bom_handling(ours.as_bytes()).0 == theirs)
}

/// Whether the lines have the same ASCII text, with runs of other characters in the same places.
///
/// Inside such a run, ours may show second bytes as ASCII.
fn has_same_ascii(ours: &str, theirs: &str) -> bool {
    let ours: Vec<char> = ours.chars().collect();
    let is_in_run = |at: usize| match ours.get(at) {
        Some(c) if c.is_ascii() => may_be_second_byte(*c) && !ours[at - 1].is_ascii(),
        other => other.is_some(),
    };
    // Each place in ours that theirs, so far, can have led to. In order.
    let mut places = vec![0];
    let mut was_ascii = true;
    for c in theirs.chars() {
        if c.is_ascii() {
            places.retain(|at| ours.get(*at) == Some(&c));
            places.iter_mut().for_each(|at| *at += 1);
        } else if was_ascii {
            let mut ends = Vec::new();
            for start in places {
                let starts_run = ours.get(start).is_some_and(|c| !c.is_ascii());
                if starts_run && ends.last().is_none_or(|end| *end <= start) {
                    ends.extend((start..).take_while(|at| is_in_run(*at)).map(|at| at + 1));
                }
            }
            places = ends;
        }
        was_ascii = c.is_ascii();
    }
    places.contains(&ours.len())
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};

    use super::*;

    const SAMPLES: [(&Encoding, &str); 3] = [
        (WINDOWS_1252, "# “café”, l’été\nx = 'éaé'\ny = 1\n"),
        (SHIFT_JIS, "# 表示するソース\nx = '予定a表' # 能\ny = 1\n"),
        (GBK, "# 联通\nx = '丂a中文'\ny = 1\n"),
    ];

    fn read(bytes: &[u8]) -> Source {
        Source::new(&super::super::decode(bytes).unwrap())
    }

    fn changed_lines(old: &Source, new: &Source) -> Vec<usize> {
        let hunks = diff::hunks(old.as_str(), new.as_str());
        hunks.into_iter().flat_map(|hunk| hunk.new.start..hunk.new.end).collect()
    }

    #[test]
    fn an_unedited_buffer_is_its_file_in_any_encoding() {
        for (encoding, text) in SAMPLES {
            let on_disk = read(&encoding.encode(text.trim_end()).0);
            assert!(same_text(&on_disk, &Source::new(text)), "{text}");
            for edited in [text.replace("x =", "x +="), text.replace("'\n", "' \n") + "\n"] {
                assert!(!same_text(&on_disk, &Source::new(&edited)), "{edited}");
            }
        }
    }

    #[test]
    fn in_a_utf8_file_each_character_counts() {
        let on_disk = Source::new("x = 'é'\n");
        assert!(same_text(&on_disk, &Source::new("x = 'Ã©'\n")));
        assert!(!same_text(&on_disk, &Source::new("x = 'è'\n")));
        assert!(!same_text(&on_disk, &Source::new("x = 'é\u{202e}'\n")));
    }

    #[test]
    fn an_edit_to_one_line_changes_that_line_alone() {
        for (encoding, text) in SAMPLES {
            let on_disk = read(&encoding.encode(text).0);
            for (from, to, line) in [("y = 1", "y = 2", 2), ("x =", "z =", 1)] {
                let buffer = Source::new(&text.replace(from, to));
                let old = in_editors_reading(&on_disk, &on_disk, &buffer);
                assert_eq!(changed_lines(&old, &buffer), [line], "{text}");
            }
        }
    }

    #[test]
    fn other_bytes_that_read_alike_are_a_change_with_and_without_a_buffer() {
        let bytes: [&[u8]; 2] = [b"a = '\xE9'\r\nb = '\xE9'\r\n", b"a = '\xE9'\nb = '\xE8'\n"];
        let [old, new] = bytes.map(read);
        assert_eq!(old, new);
        let old = with_changed_bytes_marked(&old, &new, bytes);
        assert_eq!(changed_lines(&old, &new), [1]);
        let buffer = Source::new("a = 'é'\nb = 'è'\nc = 1\n");
        assert_eq!(changed_lines(&in_editors_reading(&old, &new, &buffer), &buffer), [1, 2]);
    }
}
