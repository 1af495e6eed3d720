//! Which text of which files a review reads: encodings, moves, skips and git's failures.

use serde_json::json;

use crate::support::*;

fn connected(base: &[(&str, &str)]) -> (ScriptedModel, Sandbox) {
    let (model, mut sandbox) = (ScriptedModel::reporting([]), Sandbox::with_base(base));
    model.connect(&mut sandbox);
    (model, sandbox)
}

/// Puts `bytes` in the base, which `with_base` takes only as UTF-8.
fn commit_to_base(sandbox: &Sandbox, path: &str, bytes: &[u8]) {
    sandbox.write(path, bytes);
    sandbox.commit("Add a file");
    sandbox.git(&["branch", "-f", "main"]);
}

fn prompts(model: &ScriptedModel) -> String {
    model.reviews().iter().map(|seen| seen.prompt.as_str()).collect::<Vec<_>>().join("\n")
}

#[test]
fn one_long_literal_does_not_hide_the_code_around_it() {
    let (model, sandbox) = connected(&[("README.md", "x\n")]);
    sandbox
        .write("a.py", format!("ICON = '{}'\ndef size():\n    return 1 / 0\n", "ab ".repeat(2000)));
    assert_eq!(sandbox.review_json(&[])["files"][0]["review"], "reviewed");
    assert!(prompts(&model).contains("return 1 / 0"));
}

#[test]
fn only_a_skip_by_rule_lets_the_review_approve() {
    let (large, minified) = ("x = 1\n".repeat(400_000), "a=f(1);".repeat(1000));
    let cases = [
        ("a.js", minified.as_str(), "comment"),
        ("a.py", &large, "comment"),
        ("b.py", "x = 1\0\n", "comment"),
        ("a.min.js", &minified, "approve"),
        ("a.csv", &large, "approve"),
        ("a.png", "PNG\0", "approve"),
    ];
    let (_model, sandbox) = connected(&[("README.md", "x\n")]);
    for (path, text, verdict) in cases {
        sandbox.write(path, text);
        let report = sandbox.run(&["review", "--format=json"]).exits(0).json();
        assert_eq!(
            (&report["status"], &report["verdict"]),
            (&json!("complete"), &json!(verdict)),
            "{path}"
        );
        assert_eq!(report["rationale"].as_str().unwrap().contains(path), verdict == "comment");
        sandbox.remove(path);
    }
}

#[test]
fn a_move_that_leaves_a_shim_sends_only_the_shim_and_takes_its_findings_along() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    sandbox.write("app.py", "from stats import mean\n");
    let id = first_id(&sandbox.review_json(&[]));
    let sent = model.reviews().len();
    sandbox.git(&["mv", "stats.py", "numbers.py"]);
    sandbox.write("stats.py", "from numbers import mean\n");

    let report = sandbox.review_json(&[]);
    assert_eq!(column(&report["files"], "path"), ["app.py", "numbers.py", "stats.py"]);
    assert_eq!(column(&report["files"], "change"), ["added", "renamed", "added"]);
    assert_eq!((first_id(&report), states(&report)), (id, vec!["open"]));
    assert_eq!(report["findings"][0]["path"], "numbers.py");
    let later = &model.reviews()[sent..];
    assert_eq!(later.len(), 1);
    let prompt = &later[0].prompt;
    assert!(
        prompt.contains("from numbers import mean") && !prompt.contains("len(values)"),
        "{prompt}"
    );
}

#[test]
fn a_change_of_bytes_that_are_not_utf8_is_reviewed() {
    let (model, sandbox) = connected(&[("README.md", "x\n")]);
    commit_to_base(&sandbox, "a.py", b"KEPT = '\xE9'\n\n\ndef name():\n    return '\xE9'\n");
    sandbox.write("a.py", b"KEPT = '\xE9'\n\n\ndef name():\n    return '\xE8'\n");
    let file = &sandbox.review_json(&[])["files"][0];
    assert_eq!((&file["review"], &file["added"]), (&json!("reviewed"), &json!(1)));
    assert!(prompts(&model).contains("def name"));
}

#[test]
fn a_buffer_in_another_encoding_changes_only_where_it_is_edited() {
    let (model, sandbox) = connected(&[("README.md", "x\n")]);
    let text = "def quoted():\n    return '“a”'\n\n\ndef plain():\n    return 1\n";
    let bytes = encoding_rs::WINDOWS_1252.encode(text).0;
    commit_to_base(&sandbox, "a.py", &bytes);
    commit_to_base(&sandbox, "b.py", &bytes[..bytes.len() - 1]);
    let mut editor = Editor::start(&sandbox);
    editor.open("b.py", text);
    editor.open("a.py", text);
    editor.replace("a.py", "return 1", "return 2");
    editor.until("a review", |_| !model.reviews().is_empty());
    let prompt = prompts(&model);
    assert!(prompt.contains("return 2"), "{prompt}");
    assert!(!prompt.contains("b.py") && !prompt.contains('\u{fffd}'), "{prompt}");
}
