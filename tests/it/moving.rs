//! Findings and results while git moves under them: bases, rebases, renames and the index.

use crate::support::*;

/// A committed finding, mended by hand in a later commit.
fn with_a_fixed_finding() -> (ScriptedModel, Sandbox, String) {
    let model = ScriptedModel::start(|seen| {
        if seen.prompt.contains("else None") {
            return Reply::clean();
        }
        Reply::reporting(seen, &[division()])
    });
    let sandbox = flawed_stats(&model);
    sandbox.commit("Simplify");
    let id = first_id(&sandbox.review_json(&[]));
    sandbox.write("stats.py", SAFE.replace("else 0", "else None"));
    sandbox.commit("Mend");
    assert_eq!(states(&sandbox.review_json(&[])), ["fixed"]);
    (model, sandbox, id)
}

#[test]
fn a_finding_of_the_parent_branch_leaves_the_report_when_that_becomes_the_base() {
    for other in ["other.py", "stats.py"] {
        let model = ScriptedModel::reporting([division()]);
        let sandbox = flawed_stats(&model);
        sandbox.commit("Simplify");
        sandbox.run(&["review"]).exits(1);
        sandbox.git(&["checkout", "-q", "-b", "child"]);
        sandbox.write(other, flawed().replace("values[0]", "values[-1]"));
        if other == "other.py" {
            sandbox.write(other, "LIMIT = 1\n");
        }
        sandbox.commit("Go on");
        assert_eq!(states(&sandbox.review_json(&[])), ["open"]);
        sandbox.run(&["base", "feature"]).exits(0);
        assert_eq!(states(&sandbox.review_json(&[])), [""; 0]);
        sandbox.run(&["base", "main"]).exits(0);
        assert_eq!(states(&sandbox.review_json(&[])), ["open"]);
    }
}

#[test]
fn a_fixed_finding_stays_listed_through_a_rebase() {
    let (model, sandbox, id) = with_a_fixed_finding();
    let sent = model.count();
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("stats.py", format!("import os\n\n\n{SAFE}"));
    sandbox.commit("Go on");
    sandbox.git(&["rebase", "-q", "main", "feature"]);
    let report = sandbox.review_json(&[]);
    assert_eq!((states(&report), first_id(&report), model.count()), (vec!["fixed"], id, sent));
}

#[test]
fn a_fixed_finding_follows_its_file_through_two_renames() {
    let (_model, sandbox, id) = with_a_fixed_finding();
    for (old, new) in [("stats.py", "numbers.py"), ("numbers.py", "maths.py")] {
        sandbox.git(&["mv", old, new]);
        sandbox.commit("Rename");
        let report = sandbox.review_json(&[]);
        assert_eq!((states(&report), first_id(&report)), (vec!["fixed"], id.clone()));
        assert_eq!(report["findings"][0]["path"], new);
    }
}

#[test]
fn staging_what_was_reviewed_sends_nothing() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = stats(&model);
    let added = |body: &str| format!("{SAFE}\n\ndef spread(values):\n    total = 1\n    {body}\n");
    sandbox.write("stats.py", added("return total"));
    sandbox.commit("Add a function");
    sandbox.write("stats.py", added(QUOTE));
    let id = first_id(&sandbox.review_json(&[]));
    let sent = model.count();
    sandbox.git(&["add", "-A"]);
    let report = sandbox.review_json(&["--staged"]);
    assert_eq!((states(&report), first_id(&report), model.count()), (vec!["open"], id, sent));
}

#[test]
fn committing_a_rename_while_the_file_is_open_sends_nothing() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    sandbox.commit("Simplify");
    let mut editor = Editor::start(&sandbox);
    editor.open("stats.py", &flawed());
    editor.until_shown("stats.py", 1);
    let mut old = "stats.py".to_string();
    for round in 0..12 {
        let new = format!("stats{round}.py");
        sandbox.git(&["mv", &old, &new]);
        editor.open(&new, &flawed());
        // The commit meets the server at another step each time.
        editor.idle(round * 10);
        sandbox.commit("Rename");
        editor.until_shown(&new, 1);
        old = new;
    }
    editor.until_state("idle");
    let prompts: Vec<_> = model.reviews().into_iter().map(|seen| seen.prompt).collect();
    assert_eq!(prompts.len(), 1, "{}", prompts.join("\n"));
}

#[test]
fn a_branch_in_use_keeps_its_history_although_it_gets_no_commit() {
    let (_model, sandbox, _) = with_a_fixed_finding();
    let open = |name: &str| rusqlite::Connection::open(sandbox.state_dir().join(name)).unwrap();
    for _ in 0..3 {
        open("cache.db").execute("UPDATE ledgers SET used = used - 40 * 86400", []).unwrap();
        // Makes the daily pruning due again.
        open("decisions.db").execute("DELETE FROM preferences", []).unwrap();
        assert_eq!(states(&sandbox.review_json(&[])), ["fixed"]);
    }
}

#[test]
fn dropping_the_commit_fixes_nothing() {
    for reviews_between in [false, true] {
        let model = ScriptedModel::reporting([division()]);
        let sandbox = flawed_stats(&model);
        sandbox.commit("Simplify");
        let id = first_id(&sandbox.review_json(&[]));
        sandbox.git(&["reset", "-q", "HEAD~"]);
        if reviews_between {
            sandbox.run(&["review"]).exits(1);
        }
        sandbox.git(&["stash", "-q"]);
        assert_eq!(states(&sandbox.review_json(&[])), [""; 0]);
        sandbox.git(&["stash", "pop", "-q"]);
        assert_eq!((first_id(&sandbox.review_json(&[])), model.reviews().len()), (id, 1));
    }
}

#[test]
fn renaming_a_function_and_its_variable_fixes_nothing() {
    let renamed = |text: &str| text.replace("values", "numbers").replace("mean", "average");
    for path in ["stats.py", "other.py"] {
        let model = ScriptedModel::reporting([division(), finding(path, &renamed(QUOTE), TITLE)]);
        let sandbox = flawed_stats(&model);
        sandbox.commit("Simplify");
        sandbox.run(&["review"]).exits(1);
        let moved = flawed().replace("values", "numbers");
        sandbox.write("stats.py", "LIMIT = 1\n");
        sandbox.write(path, if path == "stats.py" { renamed(&flawed()) } else { moved });
        assert_eq!(states(&sandbox.review_json(&["--fresh"])), ["open"], "{path}");
    }
}
