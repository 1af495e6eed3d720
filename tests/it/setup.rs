//! `demo`, `init`, `setup`, `doctor`, and the files that are made from the code.

use crate::support::*;

#[test]
fn the_demo_is_really_reviewed() {
    let model = ScriptedModel::reporting([finding(
        "shop/prices.py",
        "due = total(items) * percent / 100",
        "Charges the discount",
    )]);
    let mut sandbox = Sandbox::without_repo();
    sandbox.run(&["demo"]).exits(0).prints("4 open findings").prints("`format_price` is gone");
    model.connect(&mut sandbox);
    sandbox.run(&["demo", "here"]).exits(0).prints("Charges the discount");
    sandbox.run(&["demo", "here"]).exits(2).warns("not an empty folder");
}

#[test]
fn setup_warns_of_a_sidelong_that_is_on_path_for_one_command() {
    for cache in ["_npx/1/node_modules/.bin", "uv/archive-v0/1/bin"] {
        let mut sandbox = Sandbox::new();
        let folder = sandbox.home().join(cache);
        std::fs::create_dir_all(&folder).unwrap();
        let name = format!("sidelong{}", std::env::consts::EXE_SUFFIX);
        std::fs::copy(env!("CARGO_BIN_EXE_sidelong"), folder.join(name)).unwrap();
        let path = std::env::var_os("PATH").unwrap();
        let folders = [folder].into_iter().chain(std::env::split_paths(&path));
        sandbox.set_env("PATH", std::env::join_paths(folders).unwrap());
        sandbox.run(&["setup", "pre-commit", "--yes"]).exits(0).warns("for this command only");
    }
}

#[test]
fn init_tries_the_provider_before_it_writes_and_keeps_other_settings() {
    let model = ScriptedModel::start(|seen| {
        if seen.index == 0 { Reply::status(401, "No") } else { Reply::text("Yes") }
    });
    let sandbox = Sandbox::new();
    let before = "# Mine\nprovider = 'ollama'\napi_key_env = 'OLD'\ndebounce_ms = 5\n";
    sandbox.user_config(before);
    let init = [
        "init",
        "--provider",
        "openai-compatible",
        "--base-url",
        &model.base_url(),
        "--daily-usd-budget",
        "2",
    ];
    let written = || sandbox.read("../home/config/sidelong/config.toml");
    sandbox.run(&init).exits(3).warns("nothing was written");
    assert_eq!(written(), before);
    sandbox
        .run(&init)
        .exits(0)
        .prints("on this machine")
        .prints("Price unknown: only the token cap applies")
        .prints("test request worked");
    assert!(
        written().starts_with("# Mine\n")
            && written().contains("debounce_ms = 5")
            && !written().contains("OLD")
    );
    sandbox
        .run(&["doctor"])
        .exits(0)
        .prints("daily_usd_budget = 2.0, from")
        .prints("answered a test request");
}

#[test]
fn init_finds_a_key_and_a_local_server() {
    let model = ScriptedModel::speaking(Wire::Ollama, |_| Reply::text("Yes"));
    model.route("/api/tags", json!({"models": [{"name": "coder"}, {"name": "nomic-embed"}]}));
    let mut sandbox = Sandbox::new();
    let port = model.base_url().rsplit(':').next().unwrap().to_string();
    sandbox
        .set_env("OLLAMA_HOST", model.base_url())
        .set_env("LLAMA_ARG_PORT", port)
        .set_env("OPENAI_API_KEY", "a-key");
    let listing = sandbox
        .run_with_input(&["init"], "0\n")
        .exits(2)
        .prints("1. openai: OPENAI_API_KEY is set")
        .stdout;
    let number = listing
        .lines()
        .find(|line| line.contains("ollama: coder"))
        .unwrap()
        .trim()
        .split('.')
        .next()
        .unwrap();
    sandbox.run_with_input(&["init"], format!("{number}\n")).exits(0);
    assert_eq!(model.requests()[0].model, "coder");
}

#[test]
fn doctor_names_each_fault_with_its_cure() {
    let sandbox = Sandbox::new();
    sandbox.user_config("base = 'gone'\nprovider = 'anthropic'\ntrigger = 'often'\nlenses = ['x']");
    sandbox
        .run(&["doctor"])
        .exits(2)
        .prints("git fetch")
        .prints("`idle`, `save`, `manual`")
        .prints("Set ANTHROPIC_API_KEY");
}

#[test]
fn setup_asks_is_repeatable_and_can_be_undone() {
    let sandbox = Sandbox::new();
    sandbox.write("../built/extension.toml", "id = 'sidelong'");
    sandbox.write("../built/extension.wasm", b"\0asm");
    for editor in [&["setup", "nvim"][..], &["setup", "zed", "--from", "../built"]] {
        let before = files_below(&sandbox.home());
        sandbox.run(editor).exits(2).prints("Write ").warns("--yes");
        sandbox.run_with_input(editor, "y\n").exits(0);
        sandbox.run(editor).exits(0).prints("Nothing to change");
        assert!(before != files_below(&sandbox.home()));
        sandbox.run(&[editor, &["--undo", "--yes"]].concat()).exits(0);
        assert!(before == files_below(&sandbox.home()));
    }
}

#[test]
fn stronger_sources_of_settings_win() {
    let mut sandbox = Sandbox::new();
    let source = |sandbox: &Sandbox, flags: &[&str]| {
        let report = sandbox.run(&[&["doctor"], flags].concat()).stdout;
        report
            .lines()
            .find_map(|line| Some(line.split_once("criteria = ")?.1.split(',').next()?.to_string()))
            .unwrap()
    };
    sandbox.user_config("\u{feff}Criteria = 'user'\r\n");
    assert_eq!(source(&sandbox, &[]), "\"user\"");
    sandbox.write(".sidelong/config.toml", "criteria = 'repository'");
    assert_eq!(source(&sandbox, &[]), "\"repository\"");
    sandbox.set_env("SIDELONG_CRITERIA", "variable");
    assert_eq!(
        [source(&sandbox, &[]), source(&sandbox, &["--criteria", "flag"])],
        ["\"variable\"", "\"flag\""]
    );
    sandbox.run(&["completions", "bash"]).prints("--fail-on");
}

#[test]
fn the_settings_reference_and_schema_are_current() {
    let committed = |name: &str| {
        std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
            .replace('\r', "")
    };
    let sandbox = Sandbox::without_repo();
    assert!(
        committed("settings.md").ends_with(&sandbox.run(&["settings"]).stdout),
        "paste `sidelong settings` into docs/settings.md"
    );
    assert_eq!(committed("settings.schema.json"), sandbox.run(&["settings", "--schema"]).stdout);
}

#[test]
fn eval_scores_the_checks_and_a_model() {
    let model = ScriptedModel::reporting([
        finding("cart.py", "items=[]):", "The default list is shared between calls"),
        finding("names.py", "return [user", "Wrong"),
    ]);
    let mut sandbox = Sandbox::without_repo();
    let figures = |sandbox: &Sandbox, more: &[&str]| {
        let all = sandbox.run(&[&["eval", "--format=json"], more].concat()).exits(0).json();
        json!([all["cases"], all["precision"], all["recall"], all["false_alarms"]])
    };
    assert_eq!(figures(&sandbox, &[]), json!([30, 1.0, 0.05, 0]));
    model.connect(&mut sandbox);
    assert_eq!(figures(&sandbox, &["--limit=5"]), json!([5, 0.667, 0.5, 1]));
}

#[test]
fn eval_reads_both_public_formats() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let head = sandbox.commit("Simplify");
    sandbox.git(&["update-ref", "refs/pull/7/head", &head]);
    let placed =
        json!({"text": "x", "path": "stats.py", "side": "right", "from_line": 4, "to_line": 4});
    let lines = [
        json!({"pr": "1", "repo": "o/repo", "base": "main", "head": head, "comments": [placed]}),
        json!({"pr": "https://h/o/repo/pull/7", "repo": "o/repo", "comments": [{"text": "Division by zero when the list is empty"}]}),
        json!({"pr": "2", "repo": "o/absent", "comments": []}),
    ];
    sandbox.write("../set.jsonl", lines.map(|line| format!("{line}\n")).concat());
    let figures = sandbox
        .run(&["eval", "../set.jsonl", "--clones", "..", "--format=json"])
        .warns("no clone of o/absent")
        .json();
    assert_eq!(
        json!([figures["cases"], figures["skipped"], figures["recall"]]),
        json!([2, 1, 1.0])
    );
}

#[test]
fn a_teams_files_are_read_as_people_write_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "breakpoint()\n");
    let entry = "[[finding]]\r\npath = 'a.py'\r\nquote = 'breakpoint()'\r\nlens = 'checks'\r\n";
    let title = "title = 'LEFTOVER\u{a0}debugger statement.'";
    sandbox.write(".sidelong/suppressions.toml", format!("\u{feff}{entry}{title}"));
    assert_eq!(states(&sandbox.review_json(&[])), ["suppressed"]);

    let servers = "// Ours\n{\"servers\": {\"docs\": {\"url\": \"http://127.0.0.1:9\",},}}";
    sandbox.write(".sidelong/mcp.json", servers);
    sandbox.run(&["trust"]).exits(0);
    assert!(!sandbox.run(&["review"]).stderr.contains("not valid"));

    sandbox.write(".sidelong/config.toml", "\nverify\u{a0}= false\n");
    sandbox.run(&["review"]).exits(2).warns("line 2").warns("U+00A0");
}

#[test]
fn setup_leaves_a_neovim_file_of_the_users_own() {
    let mut sandbox = Sandbox::new();
    let (data, own) = (sandbox.dir().join("data"), "return { cmd = { 'mine' } }\n");
    sandbox.set_env("XDG_DATA_HOME", &data).set_env("LOCALAPPDATA", &data);
    let file =
        format!("../data/nvim{}/site/lsp/sidelong.lua", if cfg!(windows) { "-data" } else { "" });
    sandbox.write(&file, own);
    sandbox.run(&["setup", "nvim", "--yes"]).exits(2).warns("your own");
    sandbox.run(&["setup", "nvim", "--undo", "--yes"]).exits(0);
    assert_eq!(sandbox.read(&file), own);
}

#[test]
fn flags_add_up_on_both_sides_of_the_command() {
    let model = ScriptedModel::reporting([]);
    let sandbox = stats(&model);
    ["a.py", "b.py", "c.py", "d.py", "review"]
        .iter()
        .for_each(|name| sandbox.write(name, "x = 1\n"));
    let before =
        ["--exclude", "review", "--set=provider=none", "--exclude={a,b}.py", "--model=one"];
    let after = [
        "--set=exclude=c.py",
        "--model=two",
        "--debounce-ms=1",
        "--debounce-ms=2",
        "--format=json",
    ];
    let report = sandbox.run(&[&before[..], &["review"], &after].concat()).exits(0).json();
    let kept = column(&report["files"], "reason").into_iter().filter(|it| *it == "checks only");
    assert_eq!((kept.count(), model.count()), (1, 0));
}
