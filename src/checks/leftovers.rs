//! Debugger statements and focused tests.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::{CheckedFile, Spotted};
use crate::finding::Severity;
use crate::syntax::Language;
use crate::text::Lines;

struct Patterns {
    /// A whole line, which the fix removes.
    debugger: Option<Regex>,
    /// Among other code, where no fix is safe. Group 1 is the statement.
    inline: Option<Regex>,
    /// Groups 1 and 2 are what stays of the call's name.
    focus: Option<Regex>,
}

fn patterns(debugger: &str, inline: &str, focus: &str) -> Patterns {
    let compile = |text: &str, pattern: String| {
        (!text.is_empty()).then(|| Regex::new(&pattern).expect("a fixed pattern"))
    };
    Patterns {
        debugger: compile(debugger, format!(r"^(?:{debugger})\s*;?\s*(?:(?://|#).*)?$")),
        inline: compile(inline, inline.into()),
        focus: compile(focus, format!("^(?:{focus})")),
    }
}

fn patterns_of(language: Language) -> Option<&'static Patterns> {
    static ALL: LazyLock<[Patterns; 7]> = LazyLock::new(|| {
        [
            patterns(
                "debugger",
                r"(?:[){;]|\belse)\s*(debugger);",
                r#"((?:test\.)?(?:describe|it|test|context|suite))\.only([.(])|f(describe|it)(\(\s*['"`])"#,
            ),
            patterns(
                r#"breakpoint\(\)|(?:import i?pu?db;\s*)?i?pu?db\.set_trace\(\)|__import__\(['"]i?pdb['"]\)\.set_trace\(\)"#,
                r"^(?:if|elif|else)\b.*:\s*(breakpoint\(\)|i?pu?db\.set_trace\(\))",
                "",
            ),
            patterns(
                r#"(?:require ['"]\w+['"];\s*)?(?:binding\.(?:pry|irb|break)|byebug|debugger)"#,
                r"^(binding\.(?:pry|irb|break)|byebug) (?:if|unless) ",
                r#"f(describe|context|it)([ (]['"])"#,
            ),
            patterns(r"dbg!\(&?[\w.]*\);", r"(?:^|[^\w.])(dbg!)\(", ""),
            patterns(r"runtime\.Breakpoint\(\)", "", r#"F(Describe|Context|It)(\(")"#),
            patterns(r"(?:System\.Diagnostics\.)?Debugger\.(?:Break|Launch)\(\)", "", ""),
            patterns(r"xdebug_break\(\)|dd\(\$\w+\)", "", ""),
        ]
    });
    let others = [
        Language::Python,
        Language::Ruby,
        Language::Rust,
        Language::Go,
        Language::CSharp,
        Language::Php,
    ];
    let index = others.iter().position(|other| *other == language).map(|index| index + 1);
    ALL.get(index.or(language.is_ecmascript().then_some(0))?)
}

pub(super) fn check(file: &CheckedFile) -> Vec<Spotted> {
    // Compiling the patterns takes longer than a review of most files.
    static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let hints = "debug Debug reakpoint set_trace binding. byebug dbg! dd($ .only fit fdesc \
                     fcont FIt FDesc FCont";
        AhoCorasick::new(hints.split_whitespace()).expect("a few short words")
    });
    if file.is_fixture() {
        return Vec::new();
    }
    let suspects = file.added.iter().filter(|&&line| HINTS.is_match(file.new.line(line)));
    suspects.filter_map(|&line| on_line(file, line)).collect()
}

fn on_line(file: &CheckedFile, line: usize) -> Option<Spotted> {
    let patterns = patterns_of(file.outline.language()?)?;
    let span = file.new.trimmed(line);
    let text = &file.new.as_str()[span.clone()];
    let is_alone = patterns.debugger.as_ref().is_some_and(|pattern| pattern.is_match(text));
    let inline = || Some(span.start + patterns.inline.as_ref()?.captures(text)?.get(1)?.start());
    // The patterns go first, since telling code from comments walks the whole tree.
    if is_alone.then_some(span.start).or_else(inline).is_some_and(|at| file.outline.is_code(at)) {
        // Someone who has silenced their linter here means it.
        let above = if line > 0 { file.new.line(line - 1).trim_end() } else { "" };
        if [text, above].iter().any(|it| it.contains("no-debugger") || it.contains("noqa")) {
            return None;
        }
        // Without its only statement, a branch would swallow the next one or stop parsing.
        let indent = |line: usize| file.new.trimmed(line).start - file.new.line_start(line);
        let next =
            (line + 1..file.new.line_count()).find(|&it| !file.new.line(it).trim().is_empty());
        let is_whole_body = !above.ends_with(['{', ';'])
            && line > 0
            && indent(line - 1) < indent(line)
            && !above.is_empty()
            && next.is_none_or(|next| indent(next) < indent(line));
        return Some(Spotted {
            span,
            severity: Severity::Medium,
            category: "correctness",
            title: "Leftover debugger statement".into(),
            detail: "It stops the program, or prints its state, each time this line runs.".into(),
            fix: (is_alone && !is_whole_body)
                .then(|| (file.new.span_of(Lines::one(line)), String::new())),
        });
    }
    let found =
        patterns.focus.as_ref()?.captures(text).filter(|_| file.outline.is_code(span.start))?;
    let unfocused: String = found.iter().skip(1).flatten().map(|part| part.as_str()).collect();
    Some(Spotted {
        span: span.clone(),
        severity: Severity::Medium,
        category: "correctness",
        title: "Focused test keeps the others from running".into(),
        detail: "The suite passes while every test outside this one is skipped.".into(),
        fix: Some((span, unfocused + &text[found[0].len()..])),
    })
}
