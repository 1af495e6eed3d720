//! Bases, repository formats and files as people really have them.

use crate::support::*;

const DEBUG: &str = "def f():\n    x = 1\n    breakpoint()\n";

fn changed(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    column(&sandbox.review_json(args)["files"], "path").into_iter().map(String::from).collect()
}

/// Replaces the repository with a clone of itself, on a new branch. The original is `../origin`.
fn cloned(sandbox: &Sandbox, options: &[&str]) {
    sandbox.git(&["checkout", "-q", "-"]);
    sandbox.git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = sandbox.dir().join("origin");
    std::fs::rename(sandbox.repo(), &origin).unwrap();
    std::fs::create_dir(sandbox.repo()).unwrap();
    let url = lsp_types::Url::from_file_path(origin).unwrap();
    sandbox.git(&[&["clone", "-q"], options, &[url.as_str(), "."]].concat());
    sandbox.git(&["checkout", "-q", "-b", "work"]);
}

#[test]
fn only_the_branchs_own_changes_count_when_local_main_is_stale() {
    let sandbox = Sandbox::new();
    cloned(&sandbox, &[]);
    sandbox.write("../origin/theirs.py", DEBUG);
    sandbox.git(&["-C", "../origin", "add", "."]);
    sandbox.git(&["-C", "../origin", "commit", "-qm", "Theirs"]);
    sandbox.git(&["pull", "-q", "origin", "main"]);
    sandbox.write("mine.py", DEBUG);
    assert_eq!(changed(&sandbox, &[]), ["mine.py"]);
    assert_eq!(changed(&sandbox, &["--base", "main"]), ["mine.py"]);
}

#[test]
fn other_default_branches_and_remotes_are_found() {
    for name in ["master", "trunk", "develop", "stable"] {
        let sandbox = Sandbox::new();
        sandbox.git(&["checkout", "-q", "main"]);
        sandbox.git(&["branch", "-m", name]);
        sandbox.git(&["checkout", "-q", "feature"]);
        cloned(&sandbox, &["--origin", "company"]);
        sandbox.run(&["base"]).prints(&format!("company/{name}"));
    }
}

#[test]
fn on_the_base_branch_what_is_not_pushed_is_reviewed() {
    let sandbox = Sandbox::new();
    cloned(&sandbox, &[]);
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("a.py", DEBUG);
    sandbox.commit("Unpushed");
    sandbox.write("b.py", DEBUG);
    assert_eq!(changed(&sandbox, &[]), ["a.py", "b.py"]);
}

#[test]
fn odd_histories_work_or_name_their_cure() {
    let empty = Sandbox::without_repo();
    empty.run(&["review"]).exits(2).warns("not in a git repository");
    empty.git(&["init", "-q"]);
    empty.write("a.py", DEBUG);
    assert_eq!(states(&empty.review_json(&[])), ["open"]);

    let sandbox = Sandbox::new();
    sandbox.write("a.py", DEBUG);
    sandbox.commit("One");
    sandbox.run(&["review", "--base", "nope"]).exits(2).warns("`nope`").warns("git fetch");
    cloned(&sandbox, &["--depth=1", "--no-single-branch"]);
    sandbox.git(&["checkout", "-q", "--detach", "origin/feature"]);
    sandbox.run(&["review"]).exits(2).warns("git fetch --unshallow");
    sandbox.git(&["fetch", "-q", "--unshallow"]);
    assert_eq!(changed(&sandbox, &[]), ["a.py"]);
}

#[test]
fn a_stack_is_pointed_out_and_its_base_can_be_set() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", DEBUG);
    sandbox.commit("One");
    sandbox.git(&["checkout", "-q", "-b", "second"]);
    sandbox.write("b.py", DEBUG);
    sandbox.commit("Two");
    sandbox.run(&["status"]).prints("feature is nearer");
    sandbox.run(&["base", "feature"]).exits(0);
    assert_eq!(changed(&sandbox, &[]), ["b.py"]);
    sandbox.run(&["base", "--reset"]).prints("main");
}

#[test]
fn worktrees_and_nested_repositories_are_compared_on_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", DEBUG);
    sandbox.run(&["dismiss", &first_id(&sandbox.review_json(&[]))]).exits(0);
    sandbox.git(&["worktree", "add", "-q", "-b", "other", "../linked"]);
    sandbox.write("../linked/a.py", DEBUG);
    assert_eq!(states(&sandbox.review_json(&["-C", "../linked"])), ["dismissed"]);
    sandbox.git(&["init", "-q", "nested"]);
    sandbox.write("nested/inner.py", DEBUG);
    assert_eq!(
        column(&sandbox.review_json(&[])["files"], "reason")[1],
        "a repository of its own; review it there"
    );
    assert_eq!(changed(&sandbox, &["nested/inner.py"]), ["inner.py"]);
}

#[test]
fn formats_that_libgit2_cannot_read_give_the_same_result() {
    let files = [("in/a.py", "def f():\n    x = 1\n"), ("out/b.py", "y = 1\n")];
    let check = |sandbox: &Sandbox, format: &str| {
        sandbox.write("in/a.py", DEBUG);
        let report = sandbox.review_json(&[]);
        assert_eq!(
            (column(&report["files"], "path"), &report["files"][0]["added"]),
            (vec!["in/a.py"], &json!(1)),
            "{format}"
        );
    };
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let sandbox = Sandbox::without_repo();
        // Git before 2.45 has no reftable, so nobody with it has such a repository.
        let is_known = sandbox
            .program("git")
            .args(["init", "-q", "-b", "main", option])
            .output()
            .unwrap()
            .status
            .success();
        assert!(is_known || option.contains("reftable"));
        sandbox.git(&["init", "-q", "-b", "main"]);
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox.commit("Start");
        check(&sandbox, option);
    }
    for command in [
        &["sparse-checkout", "set", "in"][..],
        &["sparse-checkout", "set", "--sparse-index", "in"],
        &["update-index", "--split-index"],
    ] {
        let sandbox = Sandbox::with_base(&files);
        sandbox.git(command);
        check(&sandbox, &command.join(" "));
    }
    let partial = Sandbox::with_base(&files);
    partial.write("in/a.py", DEBUG);
    partial.commit("Change");
    cloned(&partial, &["--filter=blob:none", "--branch=feature"]);
    let before = files_below(&partial.path(".git"));
    check(&partial, "a partial clone");
    assert!(before == files_below(&partial.path(".git")));
}

#[test]
fn a_moved_file_is_reviewed_for_its_edits_alone() {
    let model = ScriptedModel::reporting([]);
    let sandbox = stats(&model);
    sandbox.remove("stats.py");
    sandbox.write("lib/numbers.py", SAFE);
    assert_eq!(
        (column(&sandbox.review_json(&[])["files"], "change"), model.count()),
        (vec!["renamed"], 0)
    );
    sandbox.write("lib/numbers.py", flawed());
    sandbox.review_json(&[]);
    assert!(!model.reviews()[0].prompt.contains("values[0]"));
}

#[test]
fn line_ends_and_a_byte_order_mark_are_no_change() {
    let sandbox = Sandbox::with_base(&[("stats.py", SAFE)]);
    sandbox.write("stats.py", format!("\u{feff}{}", SAFE.replace('\n', "\r\n")));
    assert!(changed(&sandbox, &[]).is_empty());
}

#[test]
fn files_that_are_not_code_are_listed_and_never_sent() {
    let model = ScriptedModel::reporting([]);
    let mut sandbox = Sandbox::with_base(&[
        (".gitattributes", "*.enc filter=crypt\n"),
        (".gitignore", "*.log\n"),
    ]);
    model.connect(&mut sandbox);
    sandbox.write("a.bin", b"\0\x01");
    sandbox.write("b.enc", "plain on disk");
    sandbox.write("c.log", "ignored");
    sandbox.write("d.txt", "line\n".repeat(10_000_000));
    sandbox.write("e.go", "// Code generated by protoc. DO NOT EDIT.\npackage e\n");
    sandbox.write("f.js", "a=1;".repeat(250_000));
    sandbox.write("vendor/g.go", "package g\n");
    sandbox.write("yarn.lock", "x\n");
    let reasons = [
        "binary",
        "under the git filter `crypt`",
        "larger than 2 MB",
        "generated",
        "minified",
        "vendored",
        "lockfile",
    ];
    assert_eq!(
        (column(&sandbox.review_json(&[])["files"], "reason"), model.count()),
        (reasons.into(), 0)
    );
}

#[test]
fn odd_names_and_encodings_are_reviewed_and_fixed_whole() {
    let sandbox = Sandbox::new();
    let names = ["-a b.py", "[id]/it's.py", "日本語.py"];
    names.iter().for_each(|name| sandbox.write(name, b"# caf\xE9\nx = 1\nbreakpoint()\n"));
    sandbox.run(&["fix", "--all"]).exits(0);
    names.iter().for_each(|name| {
        assert_eq!(std::fs::read(sandbox.path(name)).unwrap(), b"# caf\xE9\nx = 1\n")
    });
}

#[test]
fn programs_in_the_repositorys_git_settings_never_run() {
    let sandbox = Sandbox::with_base(&[
        (".gitattributes", "*.txt filter=a=b diff=d\n"),
        ("a.txt", "one\n"),
        ("b.py", "x = 1\n"),
    ]);
    let marker = sandbox.dir().join("ran").to_string_lossy().replace('\\', "/");
    sandbox.write("a.txt", "two\n");
    sandbox.write("b.py", DEBUG);
    for key in [
        "core.fsmonitor",
        "filter.a=b.clean",
        "filter.a=b.process",
        "diff.d.textconv",
        "diff.external",
        "core.pager",
    ] {
        sandbox.git(&["config", key, &format!("touch '{marker}' #")]);
    }
    sandbox.git(&["config", "filter.a=b.required", "true"]);
    assert_eq!(changed(&sandbox, &[]), ["a.txt", "b.py"]);
    sandbox.run(&["review", "--staged"]).exits(0);
    sandbox.run(&["index"]).exits(0);
    assert!(!std::path::Path::new(&marker).exists());
}

#[test]
fn each_target_reviews_its_own_text() {
    let sandbox = Sandbox::with_base(&[("old.py", DEBUG)]);
    sandbox.write("committed.py", DEBUG);
    let head = sandbox.commit("One");
    sandbox.write("staged.py", DEBUG);
    sandbox.git(&["add", "."]);
    sandbox.write("staged.py", "x = 1\n");
    sandbox.write(".git/index.lock", "");
    let found = |args: &[&str]| column(&sandbox.review_json(args)["findings"], "path").join(" ");
    assert_eq!(
        [found(&[]), found(&["--staged"]), found(&["--whole-file", "old.py"])],
        ["committed.py", "staged.py", "old.py"]
    );
    assert_eq!(sandbox.review_json(&["--head", "feature"])["head"], head);
    let diff = sandbox.git(&["diff", "--cached"]);
    sandbox.run_with_input(&["review", "--diff", "-"], diff).prints("staged.py:3");
    sandbox
        .run_with_input(&["review", "--diff", "-"], "hello")
        .exits(2)
        .warns("not a unified diff");
    sandbox.run(&["review", "missing.py"]).exits(2).warns("missing.py");
    sandbox.run(&["review", "-o", "out.xyz"]).exits(2).warns("format");
    sandbox.run(&["review", "-o", "../r.sarif", "-o", "../r.md"]).exits(0);
    assert!(
        sandbox.read("../r.sarif").contains("2.1.0")
            && sandbox.read("../r.md").contains("debugger")
    );
}
