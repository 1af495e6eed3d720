//! What the verifier sees and may do, and findings that reach beyond the changed lines.

use crate::support::*;
use crate::windows::large;

const CALLER: &str = "from stats import mean\n\n\ndef report():\n    return mean([])\n";

fn ruling(fields: Value) -> Reply {
    let verdict = with(json!({"index": 0, "verdict": "keep", "reason": "Checked."}), fields);
    Reply::call("submit_verdicts", json!({"verdicts": [verdict]}))
}

/// The id of the first claim or listed finding with this title.
fn id_of(seen: &Seen, title: &str) -> Value {
    let mut entries =
        seen.prompt.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    entries.find(|entry| entry["title"] == title).map_or(Value::Null, |entry| entry["id"].clone())
}

/// Reports `claim` while the defect is there, and keeps it.
fn with_caller(claim: Value) -> (ScriptedModel, Sandbox) {
    let model = ScriptedModel::start(move |seen| match seen.is_review() {
        true => Reply::findings(seen.prompt.contains(QUOTE).then(|| claim.clone())),
        false => Reply::keep(1),
    });
    let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE), ("report.py", CALLER)]);
    model.connect(&mut sandbox);
    sandbox.write("stats.py", flawed());
    (model, sandbox)
}

#[test]
fn the_verifier_sees_the_intent_and_the_fix_and_can_correct_both() {
    let model = ScriptedModel::start(|seen| match seen.is_review() {
        true => Reply::findings([division()]),
        false => ruling(json!({"title": "Raises for no values", "is_fix_wrong": true})),
    });
    let sandbox = flawed_stats(&model);
    sandbox.commit("Simplify the mean\n\nCallers check for an empty list.\n\nSigned-off-by: Test");
    let report = sandbox.review_json(&[]);
    let asked = &model.requests()[1].prompt;
    assert!(
        asked.contains("Callers check for an empty list.") && asked.contains(MENDED),
        "{asked}"
    );
    assert!(!asked.contains("Signed-off-by"));

    assert_eq!(column(&report["findings"], "title"), ["Raises for no values"]);
    let id = first_id(&report);
    sandbox.run(&["fix", &id]).exits(2).warns("no fix");
    sandbox.run(&["explain", &id]).prints("corrected the reviewer's").prints("fix wrong");
}

#[test]
fn with_no_verifier_the_reviewer_is_told_to_be_sure() {
    let model = ScriptedModel::reporting([]);
    let sandbox = flawed_stats(&model);
    sandbox.run(&["review"]).exits(0);
    sandbox.run(&["review", "--no-verify", "--fresh"]).exits(0);
    let is_bold = |seen: &Seen| seen.system.contains("every defect that you suspect");
    assert_eq!(model.requests().iter().map(is_bold).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn one_defect_in_two_windows_is_one_finding() {
    let claims = [
        with(finding("a.py", "return order.net", "Leaves out the tax"), json!({"severity": "low"})),
        finding("c.py", "return order.before_tax", "The total is too low"),
    ];
    let model = ScriptedModel::start(move |seen| match seen.is_review() {
        true => Reply::reporting(seen, &claims),
        false => ruling(json!({"same_as": id_of(seen, "Leaves out the tax")})),
    });
    let mut sandbox = stats(&model);
    sandbox.set_env("SIDELONG_CONCURRENCY", "1");
    sandbox.write("a.py", large("alpha", "return order.net"));
    sandbox.write("b.py", large("bravo", "return 1"));
    sandbox.write("c.py", large("coral", "return order.before_tax"));
    let report = sandbox.review_json(&[]);
    assert_eq!(model.reviews().len(), 2);
    assert_eq!(column(&report["findings"], "title"), ["Leaves out the tax"]);
    assert_eq!(report["findings"][0]["severity"], "high");
    assert_eq!(column(&report["findings"][0]["evidence"], "path"), ["c.py"]);

    // A dismissal is of the defect, so its other place does not take over.
    sandbox.run(&["dismiss", &first_id(&report)]).exits(0);
    assert_eq!(states(&sandbox.review_json(&[])), ["dismissed"]);
    sandbox.run(&["restore", &first_id(&report)]).exits(0);

    // Mended at one place only, it still stands at the other.
    sandbox.write("a.py", large("alpha", "return order.gross"));
    sandbox.run(&["review"]).exits(1).prints("The total is too low");
}

#[test]
fn a_finding_can_sit_on_unchanged_code_that_the_change_breaks() {
    let fields =
        json!({"replacement": "return 0", "evidence": [{"path": "stats.py", "quote": QUOTE}]});
    let (_model, sandbox) =
        with_caller(with(finding("report.py", "return mean([])", TITLE), fields));
    let report = sandbox.review_json(&[]);
    assert_eq!(column(&report["findings"], "path"), ["report.py"]);
    assert_eq!(column(&report["findings"][0]["evidence"], "path"), ["stats.py"]);
    sandbox.run(&["review"]).exits(1).prints("report.py:5");

    let mut editor = Editor::start(&sandbox);
    editor.open("report.py", CALLER);
    let shown = editor.until_shown("report.py", 1);
    assert_eq!(editor.covered("report.py", &shown[0]), "return mean([])");

    sandbox.run(&["fix", &first_id(&report)]).exits(0);
    assert_eq!(sandbox.read("report.py"), CALLER.replace("mean([])", "0"));
    assert!(!states(&sandbox.run(&["export", "--format=json"]).json()).contains(&"open"));
}

#[test]
fn the_review_of_an_edited_caller_is_told_of_the_finding_that_was_on_it() {
    let evidence = json!({"evidence": [{"path": "stats.py", "quote": QUOTE}]});
    for is_committed in [false, true] {
        let (model, sandbox) =
            with_caller(with(finding("report.py", "return mean([])", TITLE), evidence.clone()));
        if is_committed {
            sandbox.commit("Change the mean");
        }
        sandbox.run(&["review"]).exits(1);
        sandbox.write("report.py", CALLER.replace("mean([])", "mean(list())"));
        sandbox.review_json(&[]);
        let prompt = model.reviews().pop().unwrap().prompt;
        assert!(prompt.contains("mean(list())") && prompt.contains(TITLE), "{prompt}");
    }
}

#[test]
fn an_edited_caller_hears_of_a_finding_from_a_lens_for_other_files_while_that_lens_is_on() {
    let evidence = json!([{"path": "stats.py", "quote": QUOTE}]);
    let claim = |quote| {
        with(finding("report.py", quote, TITLE), json!({"lens": "sums", "evidence": evidence}))
    };
    let (first, again) = (claim("return mean([])"), claim("return mean(list())"));
    for is_on in [true, false] {
        let (first, again) = (first.clone(), again.clone());
        let model = ScriptedModel::start(move |seen| match seen.index {
            0 => Reply::findings([first.clone()]),
            _ if seen.is_verification() => Reply::keep(1),
            _ => Reply::findings(seen.prompt.contains(TITLE).then(|| again.clone())),
        });
        let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE), ("report.py", CALLER)]);
        model.connect(&mut sandbox);
        sandbox.write("stats.py", flawed());
        sandbox.write(".sidelong/lenses/sums.md", "---\npaths: [stats.py]\n---\nCheck each sum.");
        let id = first_id(&sandbox.review_json(&[]));
        if !is_on {
            sandbox.remove(".sidelong/lenses/sums.md");
        }
        sandbox.write("report.py", CALLER.replace("mean([])", "mean(list())"));
        let report = sandbox.review_json(&[]);
        assert_eq!(column(&report["findings"], "id"), Vec::from_iter(is_on.then_some(&id)));
        assert_eq!(report["verdict"] == "approve", !is_on);
    }
}

#[test]
fn a_caller_that_was_only_restyled_where_the_finding_is_hears_of_it_once() {
    let caller = CALLER.replace("mean([])", "mean(parse('1'))");
    let evidence = json!({"evidence": [{"path": "stats.py", "quote": QUOTE}]});
    let found = with(finding("report.py", "return mean(parse('1'))", TITLE), evidence);
    let model = ScriptedModel::start(move |seen| match seen.is_verification() {
        true => Reply::keep(1),
        false => Reply::findings([found.clone()]),
    });
    let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE), ("report.py", &caller)]);
    model.connect(&mut sandbox);
    sandbox.write("stats.py", flawed());
    sandbox.run(&["review"]).exits(1);
    let edited = caller.replace("return mean(parse('1'))", "log()\n    return mean(parse(\"1\"))");
    sandbox.write("report.py", edited);
    sandbox.review_json(&[]);
    let prompt = model.reviews().pop().unwrap().prompt;
    let told = prompt.matches(&format!(r#""title":"{TITLE}""#)).count();
    assert!(prompt.contains("log()") && told == 1, "{prompt}");
}

#[test]
fn a_fix_can_lie_wholly_in_another_file() {
    let edit = json!({"path": "report.py", "quote": "return mean([])", "replacement": "return 0"});
    let claim = with(finding("stats.py", QUOTE, TITLE), json!({"edits": [edit]}));
    let (model, sandbox) = with_caller(claim);
    let id = first_id(&sandbox.review_json(&[]));
    sandbox.run(&["fix", &id]).exits(0);
    assert_eq!(sandbox.read("stats.py"), flawed());
    assert_eq!(sandbox.read("report.py"), CALLER.replace("mean([])", "0"));
    assert_eq!(states(&sandbox.review_json(&[])), ["fixed"]);
    assert_eq!(model.count(), 2);

    sandbox.write("report.py", CALLER);
    assert_eq!(states(&sandbox.review_json(&[])), ["open"]);
}
