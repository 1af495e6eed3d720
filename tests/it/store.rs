//! The store under kills, crowds and damage.

use crate::support::*;

/// A sandbox with `count` findings, and their ids.
fn with_findings(count: usize) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    (0..count).for_each(|n| sandbox.write(&format!("f{n}.py"), "x = 1\nbreakpoint()\n"));
    let ids =
        column(&sandbox.review_json(&[])["findings"], "id").into_iter().map(String::from).collect();
    (sandbox, ids)
}

fn dismissed(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.review_json(&[]);
    let all = report["findings"].as_array().unwrap().iter().filter(|it| it["state"] == "dismissed");
    all.map(|it| it["id"].as_str().unwrap().into()).collect()
}

#[test]
fn a_kill_at_any_moment_loses_no_acknowledged_dismissal() {
    let (sandbox, ids) = with_findings(24);
    let (mut random, mut acknowledged) = (fastrand::Rng::with_seed(1), Vec::new());
    for round in ids.chunks(4) {
        let mut editor = Editor::start(&sandbox);
        acknowledged.push(
            editor.command_when_ready("dismiss", json!([round[0]]))["id"]
                .as_str()
                .unwrap()
                .to_string(),
        );
        for (id, number) in round[1..].iter().zip(100..) {
            let params = json!({"command": "sidelong.dismiss", "arguments": [id]});
            editor.send_body(&json!({"jsonrpc": "2.0", "id": number, "method": "workspace/executeCommand", "params": params}).to_string());
        }
        let answer = editor.receive(std::time::Duration::from_micros(random.u64(0..40_000)));
        acknowledged.extend(answer.and_then(|it| it["result"]["id"].as_str().map(String::from)));
    }
    let kept = dismissed(&sandbox);
    assert!(acknowledged.iter().all(|id| kept.contains(id)));
}

#[test]
fn eight_processes_share_one_new_store() {
    let (sandbox, ids) = with_findings(8);
    std::fs::remove_dir_all(sandbox.state_dir()).unwrap();
    std::thread::scope(|scope| {
        ids.iter().for_each(|id| drop(scope.spawn(|| sandbox.run(&["dismiss", id]).exits(0))))
    });
    assert_eq!(dismissed(&sandbox), ids);
}

#[test]
fn a_damaged_file_is_set_aside_and_no_dismissal_is_lost() {
    for name in ["cache.db", "decisions.db"] {
        let (sandbox, ids) = with_findings(2);
        sandbox.run(&["dismiss", &ids[0]]).exits(0);
        for side_file in ["-wal", "-shm"] {
            let _ = std::fs::remove_file(sandbox.state_dir().join(format!("{name}{side_file}")));
        }
        std::fs::write(sandbox.state_dir().join(name), "not a database".repeat(500)).unwrap();
        sandbox.run(&["review"]).exits(0).warns(name);
        assert_eq!(dismissed(&sandbox), ids[..1]);
        assert!(
            files_below(&sandbox.state_dir())
                .iter()
                .any(|(_, bytes)| bytes.starts_with(b"not a database"))
        );
    }
}

#[test]
fn a_store_from_a_newer_release_is_refused_and_untouched() {
    let model = ScriptedModel::reporting([]);
    let (mut sandbox, ids) = with_findings(1);
    let file = sandbox.state_dir().join("decisions.db");
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&file).unwrap();
    model.connect(&mut sandbox);
    sandbox.run(&["review"]).exits(3).warns("newer sidelong").prints("debugger");
    sandbox.run(&["dismiss", &ids[0]]).exits(2).warns("would not last");
    assert!(model.count() == 0 && before == std::fs::read(&file).unwrap());
}

#[test]
fn where_nothing_can_be_written_the_checks_run_and_nothing_is_spent() {
    let model = ScriptedModel::reporting([]);
    let (mut sandbox, _) = with_findings(1);
    model.connect(&mut sandbox);
    let below_a_file = sandbox.path("README.md/state");
    sandbox
        .set_env("SIDELONG_STATE_DIR", below_a_file)
        .run(&["review"])
        .exits(3)
        .warns("SIDELONG_STATE_DIR")
        .prints("debugger");
    assert_eq!(model.count(), 0);
}

/// A limit on the size of files fails writes as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_acknowledges_nothing_and_loses_nothing() {
    let (sandbox, ids) = with_findings(2);
    sandbox.run(&["dismiss", &ids[0]]).exits(0);
    let mut limited = sandbox.program("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 0; exec \"$@\"",
        "-",
        env!("CARGO_BIN_EXE_sidelong"),
        "dismiss",
        &ids[1],
    ]);
    crate::support::sandbox::Run::of(&mut limited).exits(2);
    assert_eq!(dismissed(&sandbox), ids[..1]);
}

#[test]
fn expiry_forgets_results_and_keeps_dismissals() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    sandbox.run(&["dismiss", &first_id(&sandbox.review_json(&[]))]).exits(0);
    let open = |name: &str| rusqlite::Connection::open(sandbox.state_dir().join(name)).unwrap();
    open("cache.db").execute("UPDATE results SET used = 1", []).unwrap();
    open("decisions.db").execute("DELETE FROM preferences", []).unwrap();
    sandbox.write("stats.py", SAFE);
    sandbox.run(&["review"]).exits(0);
    sandbox.write("stats.py", flawed());
    assert_eq!((states(&sandbox.review_json(&[])), model.reviews().len()), (vec!["dismissed"], 2));
}

#[test]
fn a_large_files_units_are_remembered_for_its_text_alone() {
    let model = ScriptedModel::reporting([division()]);
    let padding: String = (0..100).map(|n| format!("def f{n}():\n    return {n}\n")).collect();
    let mut sandbox = Sandbox::with_base(&[("stats.py", &format!("{padding}{SAFE}"))]);
    model.connect(&mut sandbox);
    let plan = || sandbox.run(&["review", "--dry-run", "--format=json"]).json();
    sandbox.write("stats.py", format!("{padding}{}", flawed()));
    assert_eq!(plan(), plan());
    let cache = rusqlite::Connection::open(sandbox.state_dir().join("cache.db")).unwrap();
    let sql = "SELECT key FROM notes WHERE kind = 'units'";
    assert_eq!(cache.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap(), "stats.py");
    assert_eq!(sandbox.review_json(&[])["findings"][0]["start_line"], 204);
    sandbox.write("stats.py", format!("\n{padding}{}", flawed()));
    assert_eq!(sandbox.review_json(&[])["findings"][0]["start_line"], 205);
}
