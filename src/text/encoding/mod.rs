//! Bytes on disk to text, and back.
//!
//! A file is UTF-8 unless a byte-order mark says UTF-16. Each sequence that is not valid reads as
//! U+FFFD, and is never written back from the text.

mod readings;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::{Source, Span};
pub use readings::{in_editors_reading, same_text, with_changed_bytes_marked, with_lines_marked};

/// Git calls a file binary when this many first bytes hold a NUL.
const BINARY_PROBE: usize = 8000;

/// The text of a file, without its byte-order mark. `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, _) = UTF_8.decode(bytes);
    let is_binary = text.bytes().take(BINARY_PROBE).any(|byte| byte == 0);
    (!is_binary).then(|| text.into_owned())
}

/// Whether bytes may have been lost in reading this text.
pub fn is_lossy(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// In Shift-JIS, GBK and Big5, these can be the second byte of a character.
fn may_be_second_byte(c: char) -> bool {
    ('@'..='~').contains(&c)
}

/// Applies edits, given in the file's [`Source`], and leaves every other byte as it is.
pub fn edit(bytes: &[u8], edits: &[(Span, &str)]) -> Result<Vec<u8>> {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (raw, _, has_invalid_bytes) = UTF_8.decode(bytes);
    let source = Source::new(&raw);
    source.edited(edits).context("its edits overlap, or do not fit the text")?;
    let starts = raw_line_starts(&raw);
    let to_byte = |offset: usize| {
        let (line, before) = source.position(offset);
        let in_raw = starts.get(line).map_or(raw.len(), |start| start + before.len());
        let length = if encoding == UTF_8 {
            utf8_length(&bytes[mark_length..], in_raw)
        } else {
            2 * raw[..in_raw].encode_utf16().count()
        };
        bytes.len().min(mark_length + length)
    };

    let mut edits: Vec<_> = edits.iter().collect();
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut edited, mut done) = (Vec::with_capacity(bytes.len()), 0);
    for (span, new) in edits {
        let (span, new) = narrowed(source.as_str(), span, new);
        if has_invalid_bytes {
            let splits = |at: usize| {
                let (before, after) = source.as_str().split_at(at);
                before.ends_with(|c: char| !c.is_ascii()) && after.starts_with(may_be_second_byte)
            };
            ensure!(
                new.is_ascii() && !splits(span.start) && !splits(span.end),
                "the file is not valid {}, so a fix can only change its ASCII text. Save it as \
                 UTF-8, or make this change by hand",
                encoding.name()
            );
        }
        edited.extend(&bytes[done..to_byte(span.start)]);
        edited.extend(encode(&new.replace('\n', line_ending(&raw)), encoding));
        done = to_byte(span.end);
    }
    edited.extend(&bytes[done..]);
    Ok(edited)
}

/// The edit without the text at its two ends that it would only write again.
fn narrowed<'a>(text: &str, span: &Span, new: &'a str) -> (Span, &'a str) {
    let old = &text[span.clone()];
    let width = |(c, _): (char, char)| c.len_utf8();
    let head: usize = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(width).sum();
    let from_end = old[head..].chars().rev().zip(new[head..].chars().rev());
    let tail: usize = from_end.take_while(|(a, b)| a == b).map(width).sum();
    (span.start + head..span.end - tail, &new[head..new.len() - tail])
}

/// How many of `bytes` were read as the first `decoded` bytes of their text.
fn utf8_length(bytes: &[u8], mut decoded: usize) -> usize {
    let mut length = 0;
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid().len();
        if decoded <= valid {
            return length + decoded;
        }
        decoded = decoded.saturating_sub(valid + char::REPLACEMENT_CHARACTER.len_utf8());
        length += valid + chunk.invalid().len();
    }
    length
}

/// `encoding_rs` reads UTF-16 but does not write it.
fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_8 {
        return text.into();
    }
    let pair = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    text.encode_utf16().flat_map(pair).collect()
}

/// The first line end in `raw`, which new lines should copy.
pub fn line_ending(raw: &str) -> &'static str {
    match raw.find(['\r', '\n']).map(|at| &raw[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

fn raw_line_starts(raw: &str) -> Vec<usize> {
    // A `Source` leaves out a second mark too.
    let first = raw.len() - raw.strip_prefix('\u{feff}').unwrap_or(raw).len();
    let ends = raw.match_indices(['\r', '\n']).filter(|(at, _)| !raw[*at..].starts_with("\r\n"));
    [first].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_edit_keeps_the_mark_and_line_ends() {
        let edited = edit(b"\xEF\xBB\xBFa\r\nb\r\nc\n", &[(2..3, "x\ny")]);
        assert_eq!(edited.unwrap(), b"\xEF\xBB\xBFa\r\nx\r\ny\r\nc\n");
    }

    #[test]
    fn an_edit_keeps_bytes_that_are_not_utf8_or_is_refused() {
        let bytes = b"caf\xE9 = 1\nb\n";
        assert_eq!(edit(bytes, &[(11..12, "c")]).unwrap(), b"caf\xE9 = 1\nc\n");
        assert_eq!(edit(bytes, &[(0..10, "caf\u{fffd} = 2")]).unwrap(), b"caf\xE9 = 2\nb\n");
        for new in ["ü", "\u{fffd}"] {
            let refusal = edit(bytes, &[(11..12, new)]).unwrap_err().to_string();
            assert!(refusal.contains("not valid UTF-8"), "{refusal}");
        }
        // In Shift-JIS, this backslash is half of a character.
        assert!(edit(b"\x95\\", &[(3..4, "/")]).is_err());
    }

    #[test]
    fn utf16_is_text() {
        assert_eq!(decode(b"\xFF\xFEa\0\n\0").unwrap(), "a\n");
        assert_eq!(edit(b"\xFE\xFF\0a\0\n", &[(0..1, "b")]).unwrap(), b"\xFE\xFF\0b\0\n");
        assert_eq!(decode(b"\x7FELF\0"), None);
    }

    proptest! {
        #![proptest_config(crate::text::seeded(1000))]

        #[test]
        fn any_bytes_around_an_edit_stay(
            before in prop::collection::vec(prop::sample::select(&b"a\r\n\xEF\xBB\xBF\xE9\xF0\x9F\x80"[..]), 0..12),
            after in prop::collection::vec(any::<u8>(), 0..8),
        ) {
            let with = |word: &[u8]| [&before, word, &after].concat();
            let at = Source::new(&UTF_8.decode(&with(b" 1 ")).0).as_str().find('1').unwrap();
            prop_assert_eq!(edit(&with(b" 1 "), &[(at..at + 1, "22")]).unwrap(), with(b" 22 "));
        }
    }
}
