//! Secrets known only by their surroundings. They are masked and never reported, since most of
//! them stand in tests and manuals. Code that merely handles a secret must come through unchanged.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::{Captures, Regex};

use super::{Secret, Span, looks_random};

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a tested pattern")
}

static KEYWORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let words = ["pass", "pwd", "secret", "token", "key", "credential", "auth"];
    AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("a few short keywords")
});

/// A telling name, a type perhaps, and an operator. Quotes may be escaped, as in JSON.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i-u)(?<name>pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|secret|token|credentials?|_auth",
        r"|(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing)",
        r"[_.-]?key(?:_base|-data)?)",
        r#"(?:\\*["'])?\]?(?:: ?&?(?:'static )?str(?:ing)?| string)?"#,
        r"(?<operator>[ \t]*(?::=|=>|=|:)[ \t]*)",
    ))
});

static URL: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"://[^\s/:@"'`\\]*:([^\s/"'`\\<>]{3,})@[A-Za-z0-9\[$\{]"#));

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r#"(?i-u)(?:authorization[\\"'\]:=,> \t]+(?:basic|bearer|token) +|\bbearer +)"#,
        r"([a-z0-9._~+/-]{8,}=*)",
    ))
});

/// Longer values are data of some other kind. The limit also keeps the scan linear.
const MAX_VALUE: usize = 4096;

pub(super) fn scan(text: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    let mut add = |span, kind| found.push(Secret { span, kind, well_known: false });
    if text.contains("://") && text.contains('@') {
        for password in URL.captures_iter(text).filter_map(|groups| groups.get(1)) {
            if !is_placeholder(password.as_str()) && !is_name(password.as_str()) {
                add(password.range(), "password in a URL");
            }
        }
    }
    if KEYWORDS.is_match(text) || text.contains("earer ") {
        for value in HEADER.captures_iter(text).filter_map(|groups| groups.get(1)) {
            let key = value.as_str();
            if !is_placeholder(key) && (is_opaque(key) || key.ends_with('=')) {
                add(value.range(), "authorization header");
            }
        }
        let mut from = 0;
        while let Some(groups) = NAME.captures_at(text, from) {
            from = groups.get_match().end();
            if let Some(span) = assigned(text, &groups) {
                from = span.end;
                add(span, "password or token");
            }
        }
    }
    found
}

/// The value after a telling name, if it is a literal secret.
fn assigned(text: &str, groups: &Captures) -> Option<Span> {
    let (name, operator) = (&groups["name"], &groups["operator"]);
    let is_password = ["pass", "pwd"].iter().any(|word| name.to_ascii_lowercase().contains(word));
    let start = groups.get_match().end();
    let rest = &text[start..text.floor_char_boundary(start + MAX_VALUE)];
    let opening = rest.strip_prefix(['b', 'r']).unwrap_or(rest).trim_start_matches('\\');
    if let Some(quote) = opening.chars().next().filter(|c| matches!(c, '"' | '\'' | '`')) {
        let inside = &opening[1..];
        let length =
            inside.find([quote, '\\', '\n']).filter(|at| !inside[*at..].starts_with('\n'))?;
        let value = &inside[..length];
        let secret = if value.contains(' ') {
            // After a colon it is more often a label; in `"password=" + x + "` it is no string.
            is_password
                && operator.contains('=')
                && value.starts_with(char::is_alphanumeric)
                && !value.to_ascii_lowercase().contains("pass")
        } else if is_password {
            value.len() >= 4 && !is_name(value) && !value.starts_with(['+', ',', ')', '.'])
        } else {
            is_opaque(value)
        };
        let start = start + rest.len() - inside.len();
        return (secret && !is_placeholder(value)).then(|| start..start + length);
    }
    let ends = |c: char| c.is_whitespace() || "\"'`\\,;&()[]{}<>".contains(c);
    let (value, after) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
    let is_expression = after.starts_with(['(', '[', '<', '{'])
        || value.starts_with(['=', ':', '*', '!', '@', '-'])
        || value.contains("::")
        || value.contains('.') && !(value.len() >= 20 && looks_random(value));
    if value.len() < 6 || is_expression || is_placeholder(value) {
        return None;
    }
    // As in `.env` and YAML files, where a bare word is a string and not a variable.
    let ends_line = after.is_empty() || after.starts_with(['\n', '\r', '\\', '"', '\'', '`', '&']);
    let shell_style = operator == "=" && !name.contains(char::is_lowercase);
    let plain_word = value.chars().all(|c| c.is_alphabetic() || "_?".contains(c));
    let secret = looks_random(value) && (ends_line || value.len() >= 20)
        || shell_style && !after.starts_with([',', ')']) && (is_password || is_opaque(value))
        || ends_line && is_password && !plain_word;
    (secret && !is_name(value)).then(|| start..start + value.len())
}

/// Stands for a value that comes from elsewhere.
fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['(', '{']) || name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    });
    variable
        || value.starts_with(['<', '{', '%', '['])
        || value.contains('{') && value.contains('}')
        || ["your", "/", "./", "../", "~/", "http:", "https:"].iter().any(|s| lower.starts_with(s))
            && !looks_random(value)
        || lower.chars().all(|c| "x*.-_".contains(c))
}

/// The name of a field, header or variable that holds a secret.
fn is_name(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let words = lower.trim_end_matches(['1', '2']).len() + 1 >= lower.len()
        && (lower.trim_end_matches(['1', '2']).chars())
            .all(|c| c.is_ascii_alphabetic() || "_-.:".contains(c));
    words && ["pass", "pwd", "token", "secret", "key"].iter().any(|word| lower.contains(word))
}

/// Not made of words alone.
fn is_opaque(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    looks_random(value) || value.len() >= 8 && digits >= 2 && digits < value.len()
}
