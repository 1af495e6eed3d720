//! Which findings are one problem: what an id names, and what a dismissal hides.

use std::sync::{Arc, Mutex};

use crate::support::*;

const REWORDED: &str = "ZeroDivisionError when the list is empty";
const OTHER: &str = "Loses precision on large sums";

/// A model whose findings the test replaces between reviews.
struct Reviewer {
    model: ScriptedModel,
    findings: Arc<Mutex<Vec<Value>>>,
}

impl Reviewer {
    fn reporting(findings: impl IntoIterator<Item = Value>) -> Self {
        Self::verifying(findings, |_| Reply::keep(2))
    }

    fn verifying(
        findings: impl IntoIterator<Item = Value>,
        verify: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let findings = Arc::new(Mutex::new(Vec::from_iter(findings)));
        let shared = findings.clone();
        let model = ScriptedModel::start(move |seen| {
            if seen.is_verification() {
                return verify(seen);
            }
            Reply::reporting(seen, &shared.lock().unwrap())
        });
        Self { model, findings }
    }

    fn now_reports(&self, findings: impl IntoIterator<Item = Value>) {
        *self.findings.lock().unwrap() = Vec::from_iter(findings);
    }

    /// A branch that adds one file.
    fn sandbox(&self, path: &str, text: &str) -> Sandbox {
        let mut sandbox = Sandbox::new();
        self.model.connect(&mut sandbox);
        sandbox.write(path, text);
        sandbox
    }
}

fn on_the_division(title: &str) -> Value {
    finding("stats.py", QUOTE, title)
}

/// Each finding as `path:line state`, sorted.
fn places(report: &Value) -> Vec<String> {
    let mut places = Vec::new();
    for found in report["findings"].as_array().unwrap() {
        let (path, state) = (found["path"].as_str().unwrap(), found["state"].as_str().unwrap());
        places.push(format!("{path}:{} {state}", found["start_line"]));
    }
    places.sort();
    places
}

#[track_caller]
fn with_field<'a>(report: &'a Value, field: &str, value: impl Into<Value>) -> &'a Value {
    let (value, mut findings) = (value.into(), report["findings"].as_array().unwrap().iter());
    findings.find(|found| found[field] == value).unwrap_or_else(|| panic!("no {value}: {report}"))
}

fn id(finding: &Value) -> &str {
    finding["id"].as_str().unwrap()
}

fn open_titles(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter();
    let open = findings.filter(|found| found["state"] == "open");
    open.map(|found| found["title"].as_str().unwrap()).collect()
}

/// The flags of `dismiss`, and the state that they give.
const DECISIONS: [(&[&str], &str); 2] = [(&[], "dismissed"), (&["--team"], "suppressed")];

fn dismiss(sandbox: &Sandbox, id: &str, flags: &[&str]) {
    sandbox.run(&[&["dismiss", id], flags].concat()).exits(0);
}

const SHOW: &str = "show(1 / len(rows))";
/// `SHOW` is on lines 3 and 5.
const TWICE: &str = "def report(rows):\n    start()\n    show(1 / len(rows))\n    \
                     rows = trimmed(rows)\n    show(1 / len(rows))\n    end()\n";

fn on_show(line: u32, title: &str) -> Value {
    with(finding("a.py", SHOW, title), json!({"line": line}))
}

#[test]
fn a_dismissal_stays_on_its_line_when_two_twins_trade_words() {
    for (flags, hidden) in DECISIONS {
        let reviewer = Reviewer::reporting([on_show(3, TITLE), on_show(5, REWORDED)]);
        let sandbox = reviewer.sandbox("a.py", TWICE);
        dismiss(&sandbox, id(with_field(&sandbox.review_json(&[]), "start_line", 5)), flags);
        reviewer.now_reports([on_show(3, REWORDED), on_show(5, TITLE)]);
        let expected = ["a.py:3 open", &format!("a.py:5 {hidden}")];
        assert_eq!(places(&sandbox.review_json(&["--fresh"])), expected);
    }
}

#[test]
fn a_finding_takes_neither_the_id_nor_the_dismissal_of_its_deleted_twin() {
    for (flags, _) in DECISIONS {
        let reviewer = Reviewer::reporting([on_show(3, TITLE), on_show(5, TITLE)]);
        let sandbox = reviewer.sandbox("a.py", TWICE);
        let before = sandbox.review_json(&[]);
        dismiss(&sandbox, id(with_field(&before, "start_line", 3)), flags);
        sandbox.write("a.py", TWICE.replacen(&format!("    {SHOW}\n"), "", 1));
        reviewer.now_reports([on_show(4, TITLE)]);
        let after = sandbox.review_json(&[]);
        assert_eq!(
            id(with_field(&after, "state", "open")),
            id(with_field(&before, "start_line", 5))
        );
    }
}

#[test]
fn of_two_equal_findings_in_one_function_only_the_dismissed_one_goes() {
    let text = "def report(rows, wide):\n    if wide:\n        show(1 / len(rows))\n    \
                rows = trimmed(rows)\n    if rows is not None:\n        show(1 / len(rows))\n";
    let twins = |above: u32| [3, 6].map(|line| on_show(line + above, TITLE));
    for (flags, hidden) in DECISIONS {
        for (line, [first, second]) in [(3, [hidden, "open"]), (6, ["open", hidden])] {
            let expected = |above: u32| {
                [format!("a.py:{} {first}", 3 + above), format!("a.py:{} {second}", 6 + above)]
            };
            let reviewer = Reviewer::reporting(twins(0));
            let sandbox = reviewer.sandbox("a.py", text);
            dismiss(&sandbox, id(with_field(&sandbox.review_json(&[]), "start_line", line)), flags);
            assert_eq!(places(&sandbox.review_json(&[])), expected(0));
            assert_eq!(places(&sandbox.review_json(&["--fresh"])), expected(0));

            // The first twin comes to stand on the line that the second had.
            let added = "    rows = list(rows)\n    rows.sort()\n    log(rows)\n    if wide:";
            sandbox.write("a.py", text.replace("    if wide:", added));
            reviewer.now_reports(twins(3));
            assert_eq!(places(&sandbox.review_json(&[])), expected(3));
            reviewer.now_reports(twins(3).into_iter().rev());
            assert_eq!(places(&sandbox.review_json(&["--fresh"])), expected(3));

            // Alone, the other twin is still not the dismissed one.
            let other = if line == 3 { 1 } else { 0 };
            reviewer.now_reports([twins(3)[other].clone()]);
            assert_eq!(open_titles(&sandbox.review_json(&["--fresh"])), [TITLE]);
        }
    }
}

#[test]
fn of_two_equal_checks_only_the_dismissed_one_goes() {
    let text = "def run(job):\n    breakpoint()\n    job.start()\n    breakpoint()\n";
    for (flags, hidden) in DECISIONS {
        let sandbox = Reviewer::reporting([]).sandbox("a.py", text);
        let review = || sandbox.review_json(&["--provider=none"]);
        dismiss(&sandbox, id(with_field(&review(), "start_line", 4)), flags);
        sandbox.write("a.py", format!("import os\n\n{text}"));
        assert_eq!(places(&review()), ["a.py:4 open".to_owned(), format!("a.py:6 {hidden}")]);
    }
}

#[test]
fn with_no_verifier_a_rewording_stays_hidden_and_another_problem_is_shown() {
    for (flags, hidden) in DECISIONS {
        let reviewer = Reviewer::reporting([division()]);
        let sandbox = flawed_stats(&reviewer.model);
        let review = || sandbox.review_json(&["--fresh", "--no-verify"]);
        let dismissed = first_id(&review());
        dismiss(&sandbox, &dismissed, flags);

        reviewer.now_reports([on_the_division(REWORDED)]);
        assert_eq!(states(&review()), [hidden]);
        reviewer.now_reports([on_the_division(OTHER)]);
        let report = review();
        assert_eq!(open_titles(&report), [OTHER]);
        assert_ne!(id(with_field(&report, "title", OTHER)), dismissed);
        assert!(reviewer.model.requests().iter().all(Seen::is_review));
    }
}

/// Dismisses `division`. The model then reports `OTHER` on its line, and the verifier keeps that.
fn with_an_unclear_finding(flags: &[&str], is_same: bool) -> (Reviewer, Sandbox, String) {
    let same_as = Arc::new(Mutex::new(None::<String>));
    let shared = same_as.clone();
    let reviewer = Reviewer::verifying([division()], move |_| {
        let same_as = shared.lock().unwrap().clone();
        let kept = json!({"index": 0, "verdict": "keep", "reason": "Checked.", "same_as": same_as});
        Reply::call("submit_verdicts", json!({"verdicts": [kept]}))
    });
    let sandbox = flawed_stats(&reviewer.model);
    let dismissed = first_id(&sandbox.review_json(&[]));
    dismiss(&sandbox, &dismissed, flags);
    *same_as.lock().unwrap() = is_same.then(|| dismissed.clone());
    reviewer.now_reports([on_the_division(OTHER)]);
    (reviewer, sandbox, dismissed)
}

#[test]
fn the_verifier_sees_the_dismissed_finding_and_a_plain_keep_shows_the_new_one() {
    for (flags, _) in DECISIONS {
        let (reviewer, sandbox, dismissed) = with_an_unclear_finding(flags, false);
        assert_eq!(open_titles(&sandbox.review_json(&["--fresh"])), [OTHER]);
        let asked = reviewer.model.requests().pop().unwrap();
        assert!(asked.is_verification());
        for text in [OTHER, TITLE, &dismissed, "same_as"] {
            assert!(asked.prompt.contains(text), "no {text} in {}", asked.prompt);
        }
    }
}

#[test]
fn what_the_verifier_calls_the_same_is_hidden_until_the_dismissal_is_taken_back() {
    for (flags, hidden) in DECISIONS {
        let (reviewer, sandbox, dismissed) = with_an_unclear_finding(flags, true);
        let report = sandbox.review_json(&["--fresh"]);
        assert_eq!(with_field(&report, "title", OTHER)["state"], hidden);
        let requests = reviewer.model.count();
        sandbox.run(&["review"]).exits(0);
        sandbox.run(&["restore", &dismissed]).exits(0);
        assert_eq!(open_titles(&sandbox.review_json(&[])), [OTHER]);
        assert_eq!(reviewer.model.count(), requests);
    }
}

#[test]
fn two_problems_on_one_line_keep_an_id_each() {
    let reviewer = Reviewer::reporting([division(), on_the_division(OTHER)]);
    let sandbox = flawed_stats(&reviewer.model);
    let ids = |report: &Value, title: &str| {
        assert_eq!(states(report).len(), 2, "{report}");
        [title, OTHER].map(|title| id(with_field(report, "title", title)).to_owned())
    };
    let first = ids(&sandbox.review_json(&[]), TITLE);
    assert_ne!(first[0], first[1]);

    reviewer.now_reports([on_the_division(OTHER), division()]);
    assert_eq!(ids(&sandbox.review_json(&["--fresh"]), TITLE), first);
    reviewer.now_reports([on_the_division(OTHER), on_the_division(REWORDED)]);
    sandbox.write("stats.py", flawed().replace("sum(values)", "sum(values) + 0"));
    assert_eq!(ids(&sandbox.review_json(&[]), REWORDED), first);

    dismiss(&sandbox, &first[0], &[]);
    let report = sandbox.review_json(&["--fresh"]);
    assert_eq!((ids(&report, REWORDED), open_titles(&report)), (first, vec![OTHER]));
}

const GREETING: &str = "return format('Hello', user.name);";

fn greeter(statement: &str) -> String {
    format!("function greet(user) {{\n  {statement}\n}}\n")
}

/// `GREETING` as formatters leave it.
const FORMATTED: [&str; 4] = [
    "return format(\"Hello\", user.name);",
    "return format('Hello', user.name)",
    "return format(\n    'Hello',\n    user.name\n  );",
    "return format(\n    \"Hello\",\n    user.name,\n  )",
];

#[test]
fn an_open_finding_keeps_its_id_line_and_diagnostic_through_a_formatter() {
    let reviewer = Reviewer::reporting([finding("a.js", GREETING, "The user may be null")]);
    let sandbox = reviewer.sandbox("a.js", &greeter(GREETING));
    let (id, requests) = (first_id(&sandbox.review_json(&[])), reviewer.model.count());
    for formatted in FORMATTED {
        sandbox.write("a.js", greeter(formatted));
        let report = sandbox.review_json(&[]);
        assert_eq!((places(&report), &first_id(&report)), (vec!["a.js:2 open".into()], &id));

        let mut editor = Editor::start(&sandbox);
        editor.open("a.js", &greeter(formatted));
        let shown = editor.until_shown("a.js", 1).remove(0);
        assert_eq!(shown["code"], id);
        assert!(editor.covered("a.js", &shown).starts_with("return format("), "{shown}");
        assert_eq!(reviewer.model.count(), requests, "{formatted}");
    }
}

#[test]
fn a_dismissal_holds_through_a_formatter() {
    for (flags, hidden) in DECISIONS {
        let found = |quote| finding("a.js", quote, "The user may be null");
        let reviewer = Reviewer::reporting([found(GREETING)]);
        let sandbox = reviewer.sandbox("a.js", &greeter(GREETING));
        dismiss(&sandbox, &first_id(&sandbox.review_json(&[])), flags);
        let (requests, expected) = (reviewer.model.count(), [format!("a.js:2 {hidden}")]);
        for formatted in FORMATTED {
            sandbox.write("a.js", greeter(formatted));
            assert_eq!(places(&sandbox.review_json(&[])), expected, "{formatted}");
            assert_eq!(reviewer.model.count(), requests, "{formatted}");
        }
        reviewer.now_reports([found(FORMATTED[3])]);
        assert_eq!(places(&sandbox.review_json(&["--fresh"])), expected);
    }
}

#[test]
fn a_dismissal_follows_a_renamed_file_and_a_renamed_function() {
    for (flags, hidden) in DECISIONS {
        let reviewer = Reviewer::reporting([division()]);
        let sandbox = flawed_stats(&reviewer.model);
        dismiss(&sandbox, &first_id(&sandbox.review_json(&[])), flags);
        let is_hidden_in = |path: &str| {
            reviewer.now_reports([finding(path, QUOTE, TITLE)]);
            for flags in [&[][..], &["--fresh"]] {
                assert_eq!(places(&sandbox.review_json(flags)), [format!("{path}:4 {hidden}")]);
            }
        };
        sandbox.git(&["mv", "stats.py", "maths.py"]);
        is_hidden_in("maths.py");
        sandbox.write("maths.py", flawed().replace("def mean", "def average"));
        is_hidden_in("maths.py");
        sandbox.git(&["mv", "maths.py", "stats.py"]);
        is_hidden_in("stats.py");
    }
}

#[test]
fn a_dismissal_does_not_hide_a_copy_of_its_code() {
    for (flags, hidden) in DECISIONS {
        let reviewer = Reviewer::reporting([division()]);
        let sandbox = flawed_stats(&reviewer.model);
        dismiss(&sandbox, &first_id(&sandbox.review_json(&[])), flags);

        sandbox.write("copy.py", flawed());
        let namesake = format!("\n\ndef average(values):\n    total = sum(values)\n    {QUOTE}\n");
        sandbox.write("stats.py", flawed() + &namesake);
        let at = |path, line| with(finding(path, QUOTE, TITLE), json!({"line": line}));
        reviewer.now_reports([at("stats.py", 4), at("stats.py", 13), at("copy.py", 4)]);
        let expected = ["copy.py:4 open", "stats.py:13 open", &format!("stats.py:4 {hidden}")];
        assert_eq!(places(&sandbox.review_json(&["--fresh", "--no-verify"])), expected);
    }
}

#[test]
fn a_dismissal_does_not_hide_an_equal_line_that_is_added_to_its_function() {
    for (flags, _) in DECISIONS {
        let quote = "show(1 / len(rows))";
        let at = |line| with(finding("a.py", quote, TITLE), json!({"line": line}));
        let reviewer = Reviewer::reporting([at(3)]);
        let text = format!("def report(rows):\n    start(rows)\n    {quote}\n    rows.clear()\n");
        let sandbox = reviewer.sandbox("a.py", &text);
        dismiss(&sandbox, &first_id(&sandbox.review_json(&[])), flags);

        sandbox.write("a.py", format!("{text}    {quote}\n    finish(rows)\n"));
        reviewer.now_reports([at(5)]);
        assert_eq!(places(&sandbox.review_json(&["--fresh", "--no-verify"])), ["a.py:5 open"]);
    }
}

#[test]
fn a_dismissal_does_not_pass_from_mended_code_to_another_old_function() {
    let reviewer = Reviewer::reporting([division()]);
    let sandbox = flawed_stats(&reviewer.model);
    dismiss(&sandbox, &first_id(&sandbox.review_json(&[])), &[]);
    sandbox.write("stats.py", SAFE.replace("return values[0]", QUOTE));
    assert_eq!(places(&sandbox.review_json(&["--no-verify"])), ["stats.py:8 open"]);
}
