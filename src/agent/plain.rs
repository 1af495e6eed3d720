//! Keeps outside text bounded and inert, on its way to a model and back.

use crate::text::{clip, is_hidden};

pub fn paragraphs(text: &str, limit: usize) -> String {
    clip(text.replace(is_hidden, "").trim(), limit)
}

pub fn one_line(text: &str, limit: usize) -> String {
    paragraphs(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// A Markdown code block whose fence is longer than any run of backticks inside.
pub fn fenced(tag: &str, text: &str) -> String {
    let fence = crate::text::ticks(text, 3);
    format!("{fence}{tag}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// What is inside, when all of `text` is one code block.
pub fn unfenced(text: &str) -> Option<&str> {
    let (_, rest) = text.trim().strip_prefix("```")?.split_once('\n')?;
    Some(rest.strip_suffix("```")?.trim_end_matches('`').trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(fenced("md", "a\n````\nb\n"), "`````md\na\n````\nb\n`````\n");
        assert_eq!(unfenced(&fenced("py", "  x = 1")), Some("  x = 1"));
    }

    #[test]
    fn a_title_is_one_bounded_line() {
        assert_eq!(one_line(" a\r\n\u{1b}[2Jb\u{202e}\u{7} ", 99), "a [2Jb");
        assert_eq!(one_line("aé😀", 4), "aé…");
    }
}
