//! reviewdog's diagnostic format.

use serde_json::{Value, json};

use super::excerpt::{LineEdit, corners, line_edits};
use super::{escape, words};
use crate::finding::{Severity, Side};
use crate::review::{Placed, Review, Spot};
use crate::text::secrets::Masks;

pub fn report(review: &Review) -> Value {
    let findings = review.open().filter(|placed| placed.spot.is_some());
    // The format has no status, and an empty list would look like a clean review.
    let gaps = words::unreviewed(review).map(|file| {
        json!({
            "message": escape::inline(&format!("Not reviewed ({})", words::file_note(file))),
            "severity": "WARNING",
            "code": {"value": "not-reviewed"},
            "location": {"path": file.path},
        })
    });
    let diagnostics = findings.map(|placed| diagnostic(placed, &review.masks)).chain(gaps);
    json!({"source": {"name": "sidelong"}, "diagnostics": Value::from_iter(diagnostics)})
}

fn diagnostic(placed: &Placed, masks: &Masks) -> Value {
    let finding = &placed.finding;
    let mut edits = line_edits(placed.fix.edits(), masks);
    // A fix is all or none, and a suggestion cannot name another file.
    if !edits.iter().all(|edit| edit.exact && edit.path == finding.path) {
        edits.clear();
    }
    let related = placed.evidence.iter().map(|spot| json!({"location": location(spot)}));
    let mut diagnostic = json!({
        // reviewdog posts the message as Markdown. The format has no field for a fingerprint.
        "message": format!("{}\n\nsidelong id: {}", escape::prose(&words::message(placed)), finding.id),
        "severity": match finding.severity {
            Severity::Critical | Severity::High => "ERROR",
            Severity::Medium => "WARNING",
            Severity::Low => "INFO",
        },
        "code": {"value": finding.category},
        "location": match placed.spot.as_ref().filter(|_| finding.side() == Side::New) {
            Some(spot) => location(spot),
            None => json!({"path": finding.path}),
        },
        "related_locations": Value::from_iter(related),
    });
    if !edits.is_empty() {
        diagnostic["suggestions"] = edits.iter().map(suggestion).collect();
    }
    diagnostic
}

fn location(spot: &Spot) -> Value {
    let [start, end] = corners(spot, str::len).map(|at| json!({"line": at.0, "column": at.1}));
    json!({"path": spot.path, "range": {"start": start, "end": end}})
}

/// Without columns, a range is whole lines.
fn suggestion(edit: &LineEdit) -> Value {
    json!({
        "range": {"start": {"line": edit.lines.start + 1}, "end": {"line": edit.lines.end}},
        "text": edit.new.strip_suffix('\n').unwrap_or(&edit.new),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::fixture::{placed, review};

    #[test]
    fn columns_are_bytes_and_suggestions_whole_lines() {
        let report = report(&review(vec![placed("a\n😀 bad\n", "bad", Some("good"))]));
        let diagnostic = &report["diagnostics"][0];
        assert_eq!(
            diagnostic["location"]["range"],
            json!({"start": {"line": 2, "column": 6}, "end": {"line": 2, "column": 9}})
        );
        assert_eq!(
            diagnostic["suggestions"],
            json!([{"range": {"start": {"line": 2}, "end": {"line": 2}}, "text": "😀 good"}])
        );
    }
}
