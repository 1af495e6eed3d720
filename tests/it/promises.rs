//! The eight promises, in the terminal. `editing` has their editor side.

use crate::support::*;

#[test]
fn a_finding_sits_on_its_quote_and_fails_the_gate() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let report = sandbox.run(&["review", "--format", "json"]).exits(1).json();
    let found = &report["findings"][0];
    assert_eq!(
        (&found["start_line"], &found["end_line"], &found["verified"]),
        (&json!(4), &json!(4), &json!(true))
    );
    assert_eq!(found["fix"], json!([{"path": "stats.py", "old": QUOTE, "new": MENDED}]));
    assert_eq!(
        (&report["status"], &report["verdict"], &report["score"]),
        (&json!("complete"), &json!("request-changes"), &json!(8))
    );
    assert_eq!(
        (&report["files"][0]["review"], &report["usage"]["requests"]),
        (&json!("reviewed"), &json!(2))
    );
    sandbox.run(&["review"]).exits(1).prints("stats.py:4:5").prints("^^^^").prints(MENDED);
    sandbox.run(&["review", "--fail-on", "critical"]).exits(0);
    sandbox.run(&["review", "--fail-above", "7"]).exits(1);
    sandbox.run(&["export"]).exits(0).prints(TITLE).prints(MENDED);
}

#[test]
fn the_same_change_is_never_sent_again() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let id = first_id(&sandbox.review_json(&[]));
    let unchanged = |step: &str, path: &str, line: usize| {
        let report = sandbox.review_json(&[]);
        let found = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] == id)
            .expect(step)
            .clone();
        assert_eq!(
            (&found["path"], &found["start_line"], &found["state"]),
            (&json!(path), &json!(line), &json!("open")),
            "{step}"
        );
        assert_eq!(
            model.reviews().iter().filter(|it| it.prompt.contains(QUOTE)).count(),
            1,
            "{step}"
        );
    };
    unchanged("a restart", "stats.py", 4);
    sandbox.commit("Simplify");
    unchanged("a commit", "stats.py", 4);
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("stats.py", format!("import os\n\n\n{SAFE}"));
    sandbox.commit("Move on");
    sandbox.git(&["rebase", "-q", "main", "feature"]);
    unchanged("a rebase", "stats.py", 7);
    sandbox.write("stats.py", format!("import os\nimport sys\n\n\n{}", flawed()));
    unchanged("lines above", "stats.py", 8);
    sandbox.git(&["mv", "stats.py", "numbers.py"]);
    unchanged("a rename", "numbers.py", 8);
    sandbox.write(
        "numbers.py",
        sandbox.read("numbers.py").replace("total / len", "total/len").replace('\n', "\r\n"),
    );
    unchanged("a new layout", "numbers.py", 8);
    sandbox.git(&["checkout", "-q", "-b", "another"]);
    unchanged("a new branch", "numbers.py", 8);
    let before = model.reviews().len();
    sandbox.review_json(&["--fresh"]);
    assert_eq!(model.reviews().len(), before + 1);
}

#[test]
fn our_fix_costs_nothing_and_leaves_the_other_findings() {
    let other = with(
        finding("stats.py", "total = sum(values[1:])", "Skips the first value"),
        json!({"severity": "medium"}),
    );
    let model = ScriptedModel::reporting([division(), other]);
    let sandbox = stats(&model);
    let text = flawed().replace("sum(values)", "sum(values[1:])");
    sandbox.write("stats.py", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let id = first_id(&sandbox.review_json(&[]));
    sandbox.run(&["fix", &id]).exits(0).prints("Fixed");
    assert_eq!(
        sandbox.read("stats.py"),
        format!("\u{feff}{}", text.replace(QUOTE, MENDED).replace('\n', "\r\n"))
    );
    let report = sandbox.review_json(&[]);
    assert_eq!((states(&report), model.count()), (vec!["open", "fixed"], 2));
    assert_eq!(report["status"], "complete");
    sandbox.run(&["fix", &id]).exits(2).warns("not open");
}

#[test]
fn a_fix_is_not_offered_for_other_text_than_was_reviewed() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let id = first_id(&sandbox.review_json(&[]));
    sandbox.write("stats.py", flawed().replace("total / len", "total/len"));
    sandbox.run(&["fix", &id]).exits(2).warns("no fix");
    sandbox.write("stats.py", flawed().replace("/ len(values)", "/ count"));
    let report = sandbox.run(&["export", "--format", "json"]).json();
    assert_eq!((states(&report), &report["status"]), (vec!["outdated"], &json!("incomplete")));
    sandbox.run(&["fix", &id]).exits(2);
}

#[test]
fn a_dismissal_survives_other_words_but_hides_no_other_problem() {
    let model = ScriptedModel::start(|seen| match seen.prompt.contains("# again") {
        false => Reply::reporting(seen, &[division()]),
        true => {
            let reworded = finding("stats.py", QUOTE, "ZeroDivisionError when values is empty");
            Reply::reporting(
                seen,
                &[reworded, finding("stats.py", QUOTE, "Loses precision on large decimal totals")],
            )
        }
    });
    let sandbox = flawed_stats(&model);
    let id = first_id(&sandbox.review_json(&[]));
    sandbox.run(&["dismiss", &id, "--reason", "Callers never pass an empty list"]).exits(0);
    sandbox.run(&["review"]).exits(0);
    sandbox.run(&["export"]).prints("Callers never pass an empty list");
    sandbox.write("stats.py", flawed().replace("count = len(values)", "count = 1  # again"));
    let report = sandbox.review_json(&[]);
    assert_eq!(states(&report), ["open", "dismissed"]);
    assert_eq!(report["findings"][1]["id"], id);
    assert!(model.reviews()[1].prompt.contains("Callers never pass an empty list"));
    sandbox.run(&["restore", &id]).exits(0);
    assert_eq!(states(&sandbox.review_json(&[])), ["open", "open"]);
}

#[test]
fn a_dismissal_follows_moved_code_but_not_a_copy() {
    let model = ScriptedModel::start(|seen| {
        let in_file = |path: &str| {
            seen.prompt.contains(&format!("File {path:?}")).then(|| finding(path, QUOTE, TITLE))
        };
        Reply::reporting(
            seen,
            &["stats.py", "other.py"].into_iter().filter_map(in_file).collect::<Vec<_>>(),
        )
    });
    let sandbox = flawed_stats(&model);
    sandbox.run(&["dismiss", &first_id(&sandbox.review_json(&[]))]).exits(0);
    sandbox.write("other.py", format!("def average(values, total):\n    {QUOTE}\n"));
    assert_eq!(states(&sandbox.review_json(&[])), ["open", "dismissed"]);
    sandbox.write("stats.py", SAFE);
    assert_eq!(states(&sandbox.review_json(&[])), ["dismissed"]);
}

#[test]
fn a_suppression_reaches_a_teammate_with_another_store() {
    let model = ScriptedModel::reporting([division()]);
    let mut sandbox = flawed_stats(&model);
    sandbox.write(".sidelong/suppressions.toml", "\u{feff}# Ours\r\n");
    let id = first_id(&sandbox.review_json(&[]));
    sandbox.run(&["dismiss", &id, "--team", "--reason", "By \"design\""]).exits(0);
    assert!(sandbox.read(".sidelong/suppressions.toml").contains("# Ours\r\n"));
    let theirs = ScriptedModel::reporting([finding(
        "stats.py",
        QUOTE,
        "Division by zero if the list is empty",
    )]);
    theirs.connect(&mut sandbox);
    let state = sandbox.dir().join("theirs");
    let report = sandbox
        .set_env("SIDELONG_STATE_DIR", state)
        .run(&["review", "--format=json"])
        .exits(0)
        .json();
    assert_eq!(
        (states(&report), &report["findings"][0]["reason"]),
        (vec!["suppressed"], &json!("By \"design\""))
    );
    sandbox.run(&["restore", &first_id(&report)]).exits(0);
    sandbox.run(&["review"]).exits(1);
}

#[test]
fn a_failed_review_never_looks_clean_and_is_not_cached() {
    let model =
        ScriptedModel::start(|seen| if seen.index < 4 { Reply::empty() } else { Reply::clean() });
    let sandbox = flawed_stats(&model);
    let report = sandbox.run(&["review", "--format=json"]).exits(3).warns("empty").json();
    assert_eq!(
        (&report["status"], &report["verdict"], &report["files"][0]["review"]),
        (&json!("incomplete"), &json!("comment"), &json!("failed"))
    );
    sandbox.run(&["review", "--on-error", "warn"]).exits(0).prints("incomplete");
    assert_eq!(sandbox.run(&["review", "--format=json"]).exits(0).json()["verdict"], "approve");
}

#[test]
fn spending_is_capped_across_processes() {
    let model = ScriptedModel::start(|_| Reply::clean().usage(1500, 1000));
    let mut sandbox = stats(&model);
    sandbox.set_env("SIDELONG_DAILY_TOKEN_BUDGET", "9000");
    (0..8)
        .for_each(|n| sandbox.write(&format!("m{n}.py"), format!("def f{n}():\n    return {n}\n")));
    std::thread::scope(|scope| {
        for n in 0..8 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.run(&["review", &format!("m{n}.py")]));
        }
    });
    assert_eq!(model.count(), 3);
    sandbox.run(&["review"]).exits(3).warns("budget").warns("resume at 00:00");
    sandbox.run(&["review", "--on-budget", "warn"]).exits(0);
    sandbox.run(&["status"]).prints("7,500 of 9,000");
    assert_eq!(model.count(), 3);
}

#[test]
fn dollars_and_single_reviews_have_budgets_too() {
    let model = ScriptedModel::start(|_| Reply::clean().usage(2000, 1000));
    let sandbox = flawed_stats(&model);
    sandbox.run(&["review", "--review-token-budget", "500"]).exits(3).warns("review_token_budget");
    sandbox.user_config("daily_usd_budget = 1\n[prices.m]\ninput = 100\noutput = 500\n");
    assert_eq!(
        sandbox.review_json(&["--model", "m"])["usage"]["cost_usd"]
            .as_f64()
            .map(|usd| (usd * 100.0).round()),
        Some(70.0)
    );
    sandbox.run(&["review", "--model", "m", "--fresh"]).exits(3).warns("$1.00");
}

#[test]
fn two_processes_pay_for_a_unit_once() {
    let model = ScriptedModel::start(|seen| {
        Reply::reporting(seen, &[division()]).dripping(std::time::Duration::from_millis(400))
    });
    let sandbox = flawed_stats(&model);
    std::thread::scope(|scope| {
        (0..8).for_each(|_| drop(scope.spawn(|| sandbox.run(&["review"]).exits(1).prints(TITLE))))
    });
    assert_eq!(model.reviews().len(), 1);
}

#[test]
fn a_repository_cannot_choose_an_address_until_it_is_trusted() {
    let (ours, theirs) = (ScriptedModel::reporting([]), ScriptedModel::reporting([]));
    let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE)]);
    sandbox
        .set_env("ANTHROPIC_API_KEY", "lying-around-in-the-environment")
        .write("stats.py", flawed());
    assert_eq!(
        sandbox.run(&["review", "--format=json"]).warns("only the built-in checks").json()["status"],
        "checks-only"
    );
    sandbox
        .user_config(format!("provider = 'openai-compatible'\nbase_url = '{}'", ours.base_url()));
    let asked = format!("base_url = '{}'\ndaily_usd_budget = 500\n", theirs.base_url());
    sandbox.write(".sidelong/config.toml", &asked);
    sandbox.run(&["review"]).exits(0).warns("sidelong trust");
    sandbox.run(&["trust"]).exits(0).prints(&theirs.base_url());
    sandbox.run(&["review", "--fresh"]).exits(0);
    sandbox.write(".sidelong/config.toml", asked + "api_key_command = 'echo'");
    sandbox.run(&["review", "--fresh"]).warns("sidelong trust");
    assert_eq!((ours.count(), theirs.count()), (2, 1));
}

#[test]
fn no_secret_reaches_a_model_the_store_or_an_export() {
    let model = ScriptedModel::start(|seen| {
        let line = seen.prompt.lines().find(|line| line.contains("connect(")).unwrap_or("");
        let quote = line.split_once('|').map_or("", |(_, code)| code.trim());
        match seen.turn {
            _ if seen.is_verification() => Reply::keep(1),
            0 => Reply::call("read_file", json!({"path": "settings.py"}))
                .and_call("grep", json!({"pattern": "ghp"})),
            _ => Reply::findings([with(
                finding("app.py", quote, "Retries for ever"),
                json!({"replacement": quote.replace("-1", "3")}),
            )]),
        }
    });
    let mut sandbox =
        Sandbox::with_base(&[("settings.py", &format!("KEY = '{}'\n", token().replace('7', "8")))]);
    model.connect(&mut sandbox);
    sandbox.write("app.py", format!("def start():\n    connect('{}', retries=-1)\n", token()));
    sandbox.write(".env", format!("PLAIN=hunter2\nKEY={}\n", token()));
    let report = sandbox.review_json(&[]);
    assert_eq!(column(&report["findings"], "lens"), ["checks", "checks", "default"]);
    let id = report["findings"][2]["id"].as_str().unwrap();
    let mut outputs: Vec<_> = ["text", "json", "markdown", "sarif", "rdjson"]
        .map(|it| sandbox.run(&["export", "--format", it]).stdout)
        .into();
    outputs.push(sandbox.run(&["explain", id]).stdout);
    sandbox.run(&["fix", id]).exits(0);
    assert!(sandbox.read("app.py").contains(&format!("connect('{}', retries=3)", token())));
    assert!(model.requests().iter().all(|seen| !seen.text.contains("hunter2")));
    outputs.extend(model.requests().iter().map(|seen| seen.body.to_string()));
    outputs.extend(
        files_below(&sandbox.state_dir())
            .iter()
            .map(|(_, bytes)| String::from_utf8_lossy(bytes).into()),
    );
    assert!(outputs.iter().all(|text| !text.contains(&token()[8..])));
}

#[test]
fn tools_refuse_what_a_model_may_not_see() {
    let paths = [
        ".env",
        "../outside.txt",
        "/etc/hostname",
        ".git/config",
        "ignored.txt",
        "link.txt",
        "private/a.txt",
    ];
    let model = ScriptedModel::start(move |seen| match seen.turn {
        0 => paths.iter().fold(Reply::call("grep", json!({"pattern": "hidden"})), |it, path| {
            it.and_call("read_file", json!({"path": path}))
        }),
        _ => Reply::clean(),
    });
    let sandbox = flawed_stats(&model);
    [".env", "../outside.txt", "ignored.txt", "private/a.txt"]
        .iter()
        .for_each(|path| sandbox.write(path, "hidden text\n"));
    sandbox.write(".gitignore", "ignored.txt\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside.txt", sandbox.path("link.txt")).unwrap();
    sandbox.run(&["review", "--exclude", "private"]).exits(0);
    let last = model.requests().pop().unwrap();
    assert_eq!(last.results[0].text, "No match.");
    assert!(
        last.results[1..]
            .iter()
            .all(|it| it.text.starts_with("Refused") || it.text.starts_with("Cannot read"))
    );
    assert!(!last.text.contains("hidden text"));
}

#[test]
fn nothing_is_written_into_the_repository() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let before = files_below(&sandbox.repo());
    let id = first_id(&sandbox.review_json(&[]));
    for command in [
        &["dismiss", &id][..],
        &["export"],
        &["status"],
        &["index"],
        &["base", "main"],
        &["review", "--staged"],
        &["restore"],
    ] {
        sandbox.run(command).exits(0);
    }
    assert!(before == files_below(&sandbox.repo()));
}
