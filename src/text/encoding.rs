//! Bytes on disk to text, and back.

use super::{Source, Span};

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf8Marked,
    Utf16 {
        big_endian: bool,
    },
    /// Any other bytes, one character each, so that writing them back changes none.
    Latin1,
}

/// The text of a file, without its byte-order mark. `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<String> {
    read(bytes).map(|(text, _)| text)
}

fn read(bytes: &[u8]) -> Option<(String, Encoding)> {
    if let [first @ (0xFF | 0xFE), second, rest @ ..] = bytes
        && first ^ second == 1
        && let (pairs, []) = rest.as_chunks::<2>()
    {
        let big_endian = *first == 0xFE;
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok()?;
        return (!text.contains('\0')).then_some((text, Encoding::Utf16 { big_endian }));
    }
    // Git's own test.
    if bytes[..bytes.len().min(8000)].contains(&0) {
        return None;
    }
    let marked = bytes.strip_prefix(UTF8_MARK);
    Some(match std::str::from_utf8(marked.unwrap_or(bytes)) {
        Ok(text) if marked.is_some() => (text.into(), Encoding::Utf8Marked),
        Ok(text) => (text.into(), Encoding::Utf8),
        Err(_) => (bytes.iter().map(|&byte| char::from(byte)).collect(), Encoding::Latin1),
    })
}

/// Applies edits, given in the file's [`Source`], and keeps its encoding, mark and line ends.
///
/// `None` when the edits do not fit, or hold a character that the encoding lacks.
pub fn edit(bytes: &[u8], edits: &[(Span, &str)]) -> Option<Vec<u8>> {
    let (raw, encoding) = read(bytes)?;
    let source = Source::new(&raw);
    let starts = raw_line_starts(&raw);
    let to_raw = |offset: usize| {
        let (line, before) = source.position(offset);
        starts.get(line).map_or(raw.len(), |start| start + before.len())
    };
    source.edited(edits)?;
    let ending = line_ending(&raw);
    let texts: Vec<String> = edits.iter().map(|(_, new)| new.replace('\n', ending)).collect();
    let spans = edits.iter().map(|(span, _)| to_raw(span.start)..to_raw(span.end));
    let raw_edits: Vec<_> = spans.zip(texts.iter().map(String::as_str)).collect();
    let text = super::source::splice(&raw, &raw_edits)?;
    match encoding {
        Encoding::Utf8 => Some(text.into_bytes()),
        Encoding::Utf8Marked => Some([UTF8_MARK, text.as_bytes()].concat()),
        Encoding::Utf16 { big_endian } => {
            let pair = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
            Some([0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(pair).collect())
        }
        // Which single-byte encoding the file has is unknown, so only ASCII is safe to add.
        Encoding::Latin1 => {
            let is_safe = |c: char| c.is_ascii() || raw.contains(c);
            text.chars().map(|c| u8::try_from(c).ok().filter(|_| is_safe(c))).collect()
        }
    }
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
    let ends = raw.match_indices(['\r', '\n']).filter(|(at, _)| !raw[*at..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_mark_and_line_ends() {
        let edited = edit(b"\xEF\xBB\xBFa\r\nb\r\nc\n", &[(2..3, "x\ny")]);
        assert_eq!(edited.unwrap(), b"\xEF\xBB\xBFa\r\nx\r\ny\r\nc\n");
    }

    #[test]
    fn an_edit_keeps_bytes_that_are_not_utf8() {
        let bytes = b"caf\xE9\nb\n";
        assert_eq!(edit(bytes, &[(6..7, "c")]).unwrap(), b"caf\xE9\nc\n");
        assert_eq!(edit(bytes, &[(6..7, "ü")]), None);
    }

    #[test]
    fn utf16_is_text() {
        assert_eq!(decode(b"\xFF\xFEa\0\n\0").unwrap(), "a\n");
        assert_eq!(edit(b"\xFE\xFF\0a\0\n", &[(0..1, "b")]).unwrap(), b"\xFE\xFF\0b\0\n");
        assert_eq!(decode(b"\x7FELF\0"), None);
    }
}
