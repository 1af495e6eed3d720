//! Writes one unit for a model to read.

use super::changes::unit_hunks;
use super::long_lines::{self, MAX_LINE_BYTES};
use super::plain::fenced;
use crate::finding::{Surroundings, Tie, Unit, UnitKind};
use crate::text::secrets::Masks;
use crate::text::{Lines, Source};

/// Lines shown around a unit that is not a whole function.
const CONTEXT: usize = 3;
/// How many lines of the other side a long line is compared with.
const MAX_COMPARED: usize = 50;

/// The secrets of its file must have been learnt, since one that spans lines is only known whole.
pub fn unit(unit: &Unit, masks: &Masks) -> String {
    written(unit, &|line| masks.mask(line))
}

/// About how many tokens [`unit`] gives.
pub fn tokens(unit: &Unit) -> usize {
    written(unit, &str::to_owned).len() / 3
}

type Mask<'a> = &'a dyn Fn(&str) -> String;

fn written(unit: &Unit, mask: Mask<'_>) -> String {
    let unchanged = |lines: Lines| -> String {
        lines
            .iter()
            .map(|line| format!("{} |{}\n", line + 1, unchanged_line(&unit.new, line, mask)))
            .collect()
    };
    let context = if unit.kind == UnitKind::Block { CONTEXT } else { 0 };
    let (mut body, mut next) = (String::new(), unit.new_lines.start.saturating_sub(context));
    for hunk in unit_hunks(unit) {
        body += &unchanged(Lines::new(next, hunk.new.start));
        let (removed, added) =
            (masked(&unit.old, hunk.old, mask), masked(&unit.new, hunk.new, mask));
        let (old_long, new_long) = (long(&removed), long(&added));
        for line in &removed {
            body += &format!("-|{}\n", long_lines::changed(line, &new_long));
        }
        for (line, number) in added.iter().zip(hunk.new) {
            body += &format!("{}+|{}\n", number + 1, long_lines::changed(line, &old_long));
        }
        next = hunk.new.end;
    }
    body += &unchanged(Lines::new(next, unit.new.line_count().min(unit.new_lines.end + context)));
    let name = if unit.name.is_empty() { String::new() } else { format!(", {:?}", unit.name) };
    let state = match (unit.is_deletion(), unit.new.line_count()) {
        (true, 0) => " (file deleted)",
        (true, _) => " (removed)",
        _ if unit.position.is_moved => " (moved)",
        _ => "",
    };
    format!("Unit in {:?}{name}{state}:\n{}{}", unit.path, fenced("", &body), position(unit, mask))
}

/// Only a line that may be cut is masked here. The whole request is masked later.
fn masked(source: &Source, lines: Lines, mask: Mask<'_>) -> Vec<String> {
    let masked =
        |text: &str| if text.len() > MAX_LINE_BYTES { mask(text) } else { text.to_owned() };
    lines.iter().map(|line| masked(source.line(line))).collect()
}

fn long(lines: &[String]) -> Vec<String> {
    lines
        .iter()
        .filter(|line| line.len() > MAX_LINE_BYTES / 2)
        .take(MAX_COMPARED)
        .cloned()
        .collect()
}

fn unchanged_line(source: &Source, line: usize, mask: Mask<'_>) -> String {
    long_lines::unchanged(&masked(source, Lines::one(line), mask).concat())
}

/// What it stands under, and for a move what it left.
fn position(unit: &Unit, mask: Mask<'_>) -> String {
    let now = described(unit.position.now, &unit.new, mask);
    if unit.position.is_moved {
        let before = described(unit.position.before, &unit.old, mask);
        let or_none = |text: String| {
            if text.is_empty() { "under no condition or section\n".into() } else { text }
        };
        let text = format!("Before:\n{}Now:\n{}", or_none(before), or_none(now));
        format!(
            "\nIts position changed. Judge what that does to it and to its users.\n{}",
            fenced("", &text)
        )
    } else if now.is_empty() || unit.is_deletion() {
        String::new()
    } else {
        format!("\nIts position:\n{}", fenced("", &now))
    }
}

fn described(surroundings: Surroundings, source: &Source, mask: Mask<'_>) -> String {
    let quoted =
        |line: usize| format!("line {}: {}\n", line + 1, unchanged_line(source, line, mask).trim());
    let mut text: String =
        surroundings.guards().map(|line| format!("under {}", quoted(line))).collect();
    text += &match surroundings.tie {
        None => String::new(),
        Some(Tie::First) => "is the first to be registered\n".into(),
        Some(Tie::Follows(line)) => format!("is registered after {}", quoted(line)),
        Some(Tie::UsedAbove(line)) => {
            format!("may be reached, before it is defined, from {}", quoted(line))
        }
        Some(Tie::SetBelow(line)) => {
            format!("uses a name that is set or unset below it, at {}", quoted(line))
        }
        Some(Tie::ReplacedBy(line)) => format!("is defined again at {}", quoted(line)),
    };
    text
}

#[cfg(test)]
mod tests {
    use super::super::fixture;
    use super::*;
    use crate::finding::UnitPosition;

    fn shown(old: &str, new: &str) -> String {
        let unit = fixture::unit("a.js", old, new);
        let text = super::unit(&unit, &Masks::default());
        assert!(tokens(&unit).abs_diff(text.len() / 3) < 20);
        text
    }

    #[test]
    fn every_change_in_a_long_line_is_shown() {
        let items: Vec<String> = (0..2000).map(|n| format!("é{n}")).collect();
        let old = format!("allow([{}])\n", items.join(", "));
        let new = old.replace("é700,", "root,").replace(" é1500,", "");
        let text = shown(&old, &new);
        for part in ["é699, é700, é701", "é699, root, é701", "é1499, é1500, é1501", "é1499, é1501"]
        {
            assert!(text.contains(part), "{part}: {text}");
        }
        assert!(text.len() < 3000, "{text}");
    }

    #[test]
    fn the_code_of_a_new_long_line_is_shown_and_its_data_is_not() {
        let (data, code) = ("ab".repeat(3000), "f(x); ".repeat(400));
        let text = shown("", &format!("a = \"{data}\"; eval(input); {code} last()\n"));
        assert!(text.contains(&format!("eval(input); {code} last()")));
        assert!(text.len() < code.len() + 600, "{text}");
    }

    #[test]
    fn a_secret_is_masked_before_its_line_is_cut() {
        let secret = ["ghp", "_", "Zq8Lm2Xv7Rt4Kp9Wn3Yb6Hc1Jd5Fg0Ss7Ae2U"].concat();
        let filler = "x ".repeat(1000);
        for distance in (80..130).step_by(5) {
            let line =
                |value: &str| format!("{filler}{} {}{value}\n", secret, "y".repeat(distance));
            let text = shown(&line("1"), &line("2"));
            assert!(!text.contains(&secret[32..40]), "{text}");
        }
    }

    #[test]
    fn a_move_says_what_it_left_and_entered() {
        let (old, new) = ("#if A\nint f() {}\n#endif\n", "#if A\n#else\nint f() {}\n#endif\n");
        let (before, now) = (Surroundings::new([0], None), Surroundings::new([0, 1], None));
        let moved = Unit {
            position: UnitPosition { is_moved: true, before, now },
            old_lines: Lines::one(1),
            new_lines: Lines::one(2),
            ..fixture::unit("a.c", old, new)
        };
        let text = unit(&moved, &Masks::default());
        assert!(text.contains("3+|int f() {}"), "{text}");
        assert!(text.contains(
            "Before:\nunder line 1: #if A\nNow:\nunder line 1: #if A\nunder line 2: #else"
        ));
    }
}
