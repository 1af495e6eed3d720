//! Characters that make code read differently from how it runs (CVE-2021-42574).

use super::{CheckedFile, Spotted};
use crate::finding::Severity;

fn opens(c: char) -> bool {
    matches!(c, '\u{202a}' | '\u{202b}' | '\u{202d}' | '\u{202e}' | '\u{2066}'..='\u{2068}')
}

fn closes(c: char) -> bool {
    matches!(c, '\u{202c}' | '\u{2069}')
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

pub(super) fn check(file: &CheckedFile) -> Vec<Spotted> {
    let is_suspect = |text: &str| {
        if text.is_ascii() {
            return false;
        }
        let (opened, closed) = (text.matches(opens).count(), text.matches(closes).count());
        // Arabic and Hebrew text uses them, in pairs.
        opened > 0 && (opened != closed || !text.contains(is_right_to_left))
    };
    let lines = file.added.iter().filter(|&&line| is_suspect(file.new.line(line)));
    let spotted = lines.map(|&line| {
        let span = file.new.trimmed(line);
        let plain = file.new.as_str()[span.clone()].replace(|c| opens(c) || closes(c), "");
        Spotted {
            span: span.clone(),
            severity: Severity::High,
            category: "security",
            title: "Invisible characters change the direction of this line".into(),
            detail: "With bidirectional control characters, a line can look different from what \
                     runs. If they are meant, write them as escapes."
                .into(),
            fix: Some((span, plain)),
        }
    });
    spotted.collect()
}
