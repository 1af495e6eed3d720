//! Keeps other people's text from acting on a terminal, a CI runner or a forge.

use std::fmt::Write;

use serde_json::Value;

use crate::text::{is_hidden, ticks};

/// Spells hidden characters out, and breaks the log commands that CI runners obey mid-line.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_hidden(c) {
            let _ = write!(shown, "<U+{:04X}>", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// Visible, on one line, and not a command if it starts one.
pub fn one_line(text: &str) -> String {
    let line = visible(text).replace(['\n', '\t'], " ");
    let line = line.trim();
    if line.starts_with("::") { format!("\\{line}") } else { line.to_owned() }
}

/// Whether a CI runner (`::error`) or a bot (`/approve`) would obey this line, fenced or not.
pub fn is_command(line: &str) -> bool {
    let slash = line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    slash || line.trim_start().starts_with("::")
}

pub fn disarmed(line: &str) -> String {
    if is_command(line) { format!("\\{line}") } else { line.to_owned() }
}

/// Indented JSON that is as safe to print as it is exact to parse.
pub fn json(value: &Value) -> String {
    let mut text = String::new();
    for c in format!("{value:#}\n").chars() {
        if is_hidden(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(text, "\\u{unit:04x}");
            }
        } else {
            text.push(c);
        }
    }
    text.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[")
}

/// A Markdown code span.
pub fn code(text: &str) -> String {
    let text = visible(text).replace('\n', " ");
    let ticks = ticks(&text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A fenced Markdown block, without a final line end.
pub fn fenced(tag: &str, text: &str) -> String {
    let fence = ticks(text, 3);
    let lines: String = visible(text).lines().map(|line| disarmed(line) + "\n").collect();
    format!("{fence}{tag}\n{lines}{fence}")
}

/// Paragraphs as Markdown in which code and bullets survive, and nothing else has any effect.
pub fn prose(text: &str) -> String {
    let text = visible(text);
    let mut lines = text.trim().lines().map(|line| (line, line.trim()));
    let mut out = Vec::new();
    while let Some((_, line)) = lines.next() {
        let tag = line.trim_start_matches('`');
        let fence = &line[..line.len() - tag.len()];
        out.push(if fence.len() >= 3 && !tag.contains('`') {
            let body = lines.by_ref().take_while(|(_, line)| !line.starts_with(fence));
            // The tag goes: `suggestion` and `mermaid` are orders to the forge.
            fenced("", &body.map(|(line, _)| line).collect::<Vec<_>>().join("\n"))
        } else if let Some(item) = line.strip_prefix("- ").or(line.strip_prefix("* ")) {
            format!("- {}", inline(item))
        } else {
            inline(line)
        });
    }
    out.join("\n")
}

/// One line of Markdown in which only code spans have any effect.
pub fn inline(text: &str) -> String {
    let text = visible(text).replace(['\n', '\t'], " ");
    let (mut out, mut rest) = (String::new(), text.trim());
    while !rest.is_empty() {
        let (before, span, after) = next_span(rest).unwrap_or((rest, "", ""));
        before.split_inclusive(' ').for_each(|word| push_word(&mut out, word));
        if !span.is_empty() {
            push_code(&mut out, span);
        }
        rest = after;
    }
    out
}

/// Splits at the first code span: the text before it, inside it and after it.
fn next_span(text: &str) -> Option<(&str, &str, &str)> {
    let run_at = |from: usize| {
        let start = from + text[from..].find('`')?;
        Some(start..text.len() - text[start..].trim_start_matches('`').len())
    };
    let open = run_at(0)?;
    let mut later = std::iter::successors(run_at(open.end), |run| run_at(run.end));
    let close = later.find(|run| run.len() == open.len())?;
    Some((&text[..open.start], text[open.end..close.start].trim(), &text[close.end..]))
}

fn push_code(out: &mut String, text: &str) {
    // Touching spans would merge their backticks and leave both open.
    if out.ends_with('`') {
        out.push(' ');
    }
    out.push_str(&code(text));
}

fn push_word(out: &mut String, word: &str) {
    let core = word.trim_start_matches('(').trim_end_matches([' ', '.', ',', ';', ')', '?']);
    let is_reference = core
        .match_indices(['#', '!'])
        .any(|(at, _)| core[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    // Forges link and notify after Markdown's escapes are gone. Only code is left alone.
    let is_live = is_reference
        || core.contains('@')
        || core.contains("://")
        || core.to_ascii_lowercase().contains("www.")
        || out.is_empty() && is_command(word);
    match word.split_once(core).filter(|_| is_live) {
        Some((before, after)) => {
            out.push_str(before);
            push_code(out, core);
            out.push_str(after);
        }
        None => push_escaped(out, word),
    }
}

fn push_escaped(out: &mut String, word: &str) {
    for (at, c) in word.char_indices() {
        let inside_word = || {
            out.ends_with(char::is_alphanumeric)
                && word[at + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '`' => out.push_str("&#96;"),
            '_' if inside_word() => out.push(c),
            '\\' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => out.extend(['\\', c]),
            '-' | '+' | '=' | ':' | '/' if out.is_empty() => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_stays_text() {
        for (text, expected) in [
            ("Ask @sam, see #12.", "Ask `@sam`, see `#12`."),
            ("/approve now", "`/approve` now"),
            ("::error::x", "`::error::x`"),
            ("<img src=x> &#64;a", "&lt;img src=x&gt; `&#64;a`"),
            ("![a](b) [c]: d", "!\\[a\\](b) \\[c\\]: d"),
            ("(https://a.example/x).", "(`https://a.example/x`)."),
            ("# a | *b*", "\\# a \\| \\*b\\*"),
            ("`Vec<u8>` in my_list", "`Vec<u8>` in my_list"),
            ("``a`b`` and ` <b>", "`` a`b `` and &#96; &lt;b&gt;"),
            ("\\`<b>`@a", "\\\\`<b>` `@a`"),
            ("a\u{202e}b", "a&lt;U+202E&gt;b"),
        ] {
            assert_eq!(inline(text), expected);
        }
    }

    #[test]
    fn a_fence_in_prose_is_closed_and_loses_its_tag() {
        assert_eq!(prose("Try:\n```suggestion\n<b>\n/lgtm"), "Try:\n```\n<b>\n\\/lgtm\n```");
        assert_eq!(prose("a\n---\n* b"), "a\n\\---\n- b");
    }

    #[test]
    fn json_is_exact() {
        let value = Value::from("\u{202e}\u{e0041}###[error]\u{9b}");
        assert!(json(&value).is_ascii() && !json(&value).contains("##["));
        assert_eq!(serde_json::from_str::<Value>(&json(&value)).unwrap(), value);
    }
}
