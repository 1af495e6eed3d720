//! What the reviewer's tools answer, and what they keep to themselves.

use crate::support::*;

/// Reviews the sandbox with a model that makes these calls, and gives their results.
fn answers(sandbox: &mut Sandbox, calls: &[(&'static str, Value)]) -> Vec<String> {
    let mut results = Vec::new();
    // One turn takes only so many calls.
    for calls in calls.chunks(4) {
        let calls = calls.to_vec();
        let model = ScriptedModel::start(move |seen| match seen.turn {
            0 => calls.iter().fold(Reply::empty(), |reply, (name, arguments)| {
                reply.and_call(name, arguments.clone())
            }),
            _ => Reply::clean(),
        });
        model.connect(sandbox);
        sandbox.review_json(&["--fresh"]);
        results.extend(model.requests()[1].results.iter().map(|result| result.text.clone()));
    }
    results
}

#[track_caller]
fn has(answer: &str, parts: &[&str]) {
    let mut rest = answer;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` next in:\n{answer}")).1;
    }
}

#[test]
fn the_base_version_the_diff_and_the_history_of_lines_can_be_read() {
    let mut sandbox = Sandbox::with_base(&[("stats.py", &SAFE.replace("else 0", "else None"))]);
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("stats.py", SAFE);
    let guard = sandbox.commit("Give 0 for no values\n\nThe dashboard adds the means up.");
    sandbox.git(&["checkout", "-q", "-B", "feature"]);
    sandbox.remove("stats.py");
    sandbox.write("maths.py", format!("import os\n{}", flawed()));
    sandbox.write("new.py", "LIMIT = 3\n");

    let got = answers(
        &mut sandbox,
        &[
            ("read_file", json!({"path": "maths.py", "version": "base"})),
            ("read_diff", json!({})),
            ("history", json!({"path": "maths.py", "start_line": 5})),
            ("read_file", json!({"path": "new.py", "version": "base"})),
        ],
    );
    has(&got[0], &["4|    return total / count if count else 0"]);
    has(&got[1], &["maths.py:", "-|    return total / count", "5+|", "new.py:", "1+|LIMIT"]);
    has(&got[2], &["The dashboard adds", &format!("{guard:.8}|    return total / count")]);
    has(&got[3], &["new in this change"]);
}

#[test]
fn a_search_with_no_match_names_the_source_that_was_too_large() {
    let large = "needle = 1\n".repeat(200_000);
    let mut sandbox =
        Sandbox::with_base(&[("stats.py", SAFE), ("table.py", &large), ("table.csv", &large)]);
    sandbox.write("stats.py", flawed());
    let got = answers(&mut sandbox, &[("grep", json!({"pattern": "needle"}))]);
    assert_eq!(got, ["No match, but files over 2 MB were not searched: table.py"]);
}

#[test]
fn private_files_and_secrets_stay_private_in_the_past() {
    let keyed = format!("KEY = \"{}\"\n{SAFE}", token());
    let mut sandbox = Sandbox::with_base(&[
        ("stats.py", &keyed),
        (".env", "COLOUR=mauve\n"),
        ("deploy/.env", "COLOUR=mauve\n"),
        ("private/gone.py", "colour = 'mauve'\n"),
        ("private/moved.py", "first = 'mauve'\nsecond = 2\nthird = 3\n"),
    ]);
    sandbox.user_config("exclude = ['private/**']\n");
    sandbox.write("stats.py", flawed());
    sandbox.write(".env", "COLOUR=red\n");
    sandbox.remove("deploy/.env");
    sandbox.remove("private/gone.py");
    sandbox.remove("private/moved.py");
    sandbox.write("moved.py", "first = 'red'\nsecond = 2\nthird = 3\n");

    let mut calls = vec![("read_diff", json!({}))];
    for path in
        [".env", "deploy/.env", "private/gone.py", "private/moved.py", "moved.py", "stats.py"]
    {
        calls.push(("read_file", json!({"path": path, "version": "base"})));
        calls.push(("read_diff", json!({"path": path})));
        calls.push(("history", json!({"path": path, "start_line": 1, "end_line": 3})));
    }
    let got = answers(&mut sandbox, &calls);
    assert_eq!(got.len(), calls.len());
    for (call, answer) in calls.iter().zip(&got) {
        assert!(!answer.contains("mauve") && !answer.contains(&token()), "{call:?}: {answer}");
    }
    has(&got[got.len() - 3], &["1|KEY = ", "if count else 0"]);
}

#[test]
fn searches_put_source_first_and_say_what_they_leave_out() {
    let long = format!("def huge():\n{}", "    total = compute_one_more_step(total)\n".repeat(400));
    let mut sandbox = Sandbox::with_base(&[
        ("stats.py", SAFE),
        ("a_test.py", &"assert mean([1]) == 1\n".repeat(100)),
        ("zoo.py", "def report(rows):\n    if rows:\n        return mean(rows)\n"),
        ("huge.py", &long),
    ]);
    sandbox.write("stats.py", flawed());
    let got = answers(
        &mut sandbox,
        &[
            ("grep", json!({"pattern": r"mean\(", "context": 1})),
            ("find_symbol", json!({"name": "mean"})),
            ("find_symbol", json!({"name": "huge"})),
            ("read_file", json!({"path": "huge.py"})),
        ],
    );
    has(&got[0], &["zoo.py:", "2|    if rows:", "3|        return", "more in a_test.py"]);
    has(&got[1], &["Defined in stats.py", QUOTE, "zoo.py, in report (1 to 3):", "a_test.py"]);
    has(&got[2], &["lines 1 to 401", "Cut here. Read on from line"]);
    has(&got[3], &["was cut here, at its size limit", " are not shown. Read on from line"]);
}

#[test]
fn only_an_imported_dependency_can_be_read() {
    let mut sandbox = Sandbox::with_base(&[(".gitignore", "node_modules\n.venv\n")]);
    sandbox.write("app.js", "import pad from 'pad';\nexport const wide = pad('a');\n");
    sandbox.write("job.py", "import retry\n\nretry.run(0)\n");
    sandbox.write("node_modules/pad/index.js", "export default (text, width = 8) => text;\n");
    sandbox.write("node_modules/pad/.npmrc", "mauve\n");
    sandbox.write("node_modules/unused/index.js", "// mauve\n");
    sandbox.write(".venv/lib/python3.12/site-packages/retry.py", "def run(times): ...\n");
    let got = answers(
        &mut sandbox,
        &[
            ("read_dependency", json!({"name": "pad", "pattern": "width|mauve"})),
            ("read_dependency", json!({"name": "retry", "path": "retry.py"})),
            ("read_dependency", json!({"name": "unused", "pattern": "."})),
            ("read_dependency", json!({"name": "pad", "path": ".npmrc"})),
            ("read_dependency", json!({"name": "pad", "path": "../unused/index.js"})),
        ],
    );
    has(&got[0], &["index.js:", "width = 8"]);
    has(&got[1], &["1|def run(times)"]);
    has(&got[2], &["No code here imports unused"]);
    assert!(!got.concat().contains("mauve"), "{got:?}");
}

#[test]
fn crates_and_go_modules_are_read_at_their_locked_version() {
    let lock = "[[package]]\nname = 'two-way'\nversion = '1.2.0'\n";
    let manifest = "module app\n\nrequire example.com/Kit v1.0.0\n";
    let mut sandbox = Sandbox::with_base(&[("Cargo.lock", lock), ("go.mod", manifest)]);
    sandbox.write("main.rs", "fn main() {\n    two_way::run();\n}\n");
    sandbox.write("main.go", "package main\n\nimport \"example.com/Kit/log\"\n\nvar a = log.A\n");
    for (path, text) in [
        (".cargo/registry/src/any/two-way-1.2.0/src/lib.rs", "fn locked() {}"),
        (".cargo/registry/src/any/two-way-1.3.0/src/lib.rs", "fn newer() {}"),
        ("go/pkg/mod/example.com/!kit@v1.0.0/log/log.go", "var A = locked"),
    ] {
        sandbox.write(&format!("../home/{path}"), text);
    }
    let calls = ["two_way", "example.com/Kit/log"]
        .map(|name| ("read_dependency", json!({"name": name, "pattern": "locked|newer"})));
    for answer in answers(&mut sandbox, &calls) {
        assert!(answer.contains("locked") && !answer.contains("newer"), "{answer}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_among_the_dependencies_leads_nowhere_else() {
    let mut sandbox = Sandbox::with_base(&[(".gitignore", "node_modules\n")]);
    sandbox.write("app.js", "import a from 'outside';\nimport b from 'pad';\nrun(a, b);\n");
    sandbox.write("../home/notes/index.js", "// mauve\n");
    sandbox.write("node_modules/pad/index.js", "// padded\n");
    let notes = sandbox.home().join("notes");
    let link = |to, path| std::os::unix::fs::symlink(to, sandbox.path(path)).unwrap();
    link(notes.clone(), "node_modules/outside");
    link(notes.join("index.js"), "node_modules/pad/more.js");
    let calls =
        ["outside", "pad"].map(|name| ("read_dependency", json!({"name": name, "pattern": "."})));
    let got = answers(&mut sandbox, &calls).concat();
    assert!(got.contains("padded") && !got.contains("mauve"), "{got}");
}

#[test]
fn a_tool_does_not_answer_no_for_what_it_has_not_looked_at() {
    let base = [(".gitignore", "node_modules\n.venv\n"), ("gone.py", "a = 1\nb = 2\n")];
    let mut sandbox = Sandbox::with_base(&base);
    sandbox.remove("gone.py");
    sandbox.write("app.js", "import a from 'pad';\nimport b from 'pad/left';\nrun(a, b);\n");
    sandbox.write("job.py", "import os, retry\n");
    sandbox.write("node_modules/pad/left.js", "// leftwards\n");
    sandbox.write("node_modules/pad/large.js", "// mauve\n".repeat(300_000));
    sandbox.write(".venv/lib/python3.12/site-packages/retry.py", "def run(times): ...\n");
    let got = answers(
        &mut sandbox,
        &[
            ("read_dependency", json!({"name": "pad", "pattern": "mauve"})),
            ("read_dependency", json!({"name": "pad/left", "pattern": "left"})),
            ("read_dependency", json!({"name": "retry", "pattern": "run"})),
            ("history", json!({"path": "gone.py", "start_line": 1, "end_line": 2})),
            ("read_file", json!({"path": "job.py", "version": "main"})),
        ],
    );
    for (answer, wanted) in
        got.iter().zip(["not searched", "leftwards", "times", "b = 2", "`base`"])
    {
        has(answer, &[wanted]);
    }
}
