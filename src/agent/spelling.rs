//! The ways a model may have written a quote: as it stands, or with our gutter or a diff's marks.

use std::sync::LazyLock;

use regex::Regex;

use super::plain::unfenced;

/// `12+|`, `12 |`, `-|`, `12: `, `12<tab>`, `+12 | `, and so on. The groups hold the diff mark.
static GUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^ *(?:([+-]?) *L?[0-9]+ *([+-]?) *[|│:→\t]|([+-]) *\|)").expect("a fixed pattern")
});

/// `12 code` and `12 + code`, which only a failed search tells from code.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^ *[0-9]+\.? *([+-]?)(?: |$)").expect("a fixed pattern"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Verbatim,
    Gutter,
    Number,
    Diff,
}

pub struct Spelling {
    pub style: Style,
    /// Without removed lines, and without added ones.
    pub new: String,
    pub old: String,
}

/// Most literal first, since code may itself start with a number or a sign.
pub fn spellings(quote: &str) -> Vec<Spelling> {
    let inline = quote.trim().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    let styles = [Style::Verbatim, Style::Gutter, Style::Diff, Style::Number];
    let texts = [quote].into_iter().chain(unfenced(quote).or(inline));
    texts.flat_map(|text| styles.into_iter().filter_map(move |style| strip(text, style))).collect()
}

/// `None` when no line is written in `style`.
pub fn strip(text: &str, style: Style) -> Option<Spelling> {
    let (mut new, mut old) = (Vec::new(), Vec::new());
    let mut stripped = style == Style::Verbatim;
    for line in text.split('\n') {
        let marked = split(line, style);
        stripped |= marked.is_some();
        // A diff indents unchanged lines by one space.
        let unmarked = line.strip_prefix(' ').filter(|_| style == Style::Diff).unwrap_or(line);
        let (mark, code) = marked.unwrap_or(("", unmarked));
        if mark != "-" {
            new.push(code);
        }
        if mark != "+" {
            old.push(code);
        }
    }
    stripped.then(|| Spelling { style, new: new.join("\n"), old: old.join("\n") })
}

fn split(line: &str, style: Style) -> Option<(&str, &str)> {
    let found = match style {
        Style::Verbatim => return None,
        Style::Diff => return line.starts_with(['+', '-']).then(|| line.split_at(1)),
        Style::Gutter => GUTTER.captures(line)?,
        Style::Number => NUMBER.captures(line)?,
    };
    let mut marks = found.iter().skip(1).flatten().map(|group| group.as_str());
    Some((marks.find(|mark| !mark.is_empty()).unwrap_or(""), &line[found.get(0)?.end()..]))
}
