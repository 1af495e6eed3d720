//! The editor goes on serving, whatever the store holds and whoever holds the store.

use std::time::Duration;

use crate::support::*;

fn database(sandbox: &Sandbox, name: &str) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.state_dir().join(name)).unwrap()
}

#[test]
fn hover_answers_while_reviews_wait_for_a_locked_store() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let mut editor = Editor::start(&sandbox);
    editor.open("stats.py", &flawed());
    let shown = editor.until_shown("stats.py", 1).remove(0);
    editor.until_state("idle");

    let (lock, sent) = (database(&sandbox, "decisions.db"), model.count());
    lock.busy_timeout(Duration::from_secs(20)).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    // Each is large enough for a request of its own, and there are more of them than cores.
    for file in 0..4 {
        let functions = (0..150).map(|n| format!("def f{file}_{n}(a):\n    return a + {n}\n\n\n"));
        editor.open(&format!("new{file}.py"), &functions.collect::<String>());
    }
    editor.until_state("reviewing");
    let at = json!({"textDocument": {"uri": editor.uri("stats.py")}, "position": shown["range"]["start"]});
    for _ in 0..5 {
        assert!(editor.request("textDocument/hover", at.clone()).to_string().contains(TITLE));
    }
    // A hover that had waited for the store's time-out would find these reviews failed.
    assert_eq!((model.count(), &editor.status["state"]), (sent, &json!("reviewing")));
    drop(lock);
    editor.until_state("idle");
    assert!(model.count() > sent);
}

#[test]
fn a_pulled_thread_on_a_file_that_is_never_reviewed_is_shown() {
    for path in ["Cargo.lock", "page.snap"] {
        let model = ScriptedModel::reporting([]);
        let sandbox = stats(&model);
        sandbox.write(path, "first line\nsecond line\nthird line\n");
        sandbox.run(&["review"]).exits(0);
        let thread = json!({
            "id": "0a1b2c3d", "path": path, "symbol": "", "side": "new", "severity": "low",
            "anchor": {"quote": "second line", "place": {"nth": 0, "of": 1, "around": [0, 0, 0]}},
            "category": "comment", "lens": "thread", "title": "Why this version?", "detail": "",
            "fix": [], "evidence": [], "verified": false, "refuted": null,
        });
        let pulled = json!({"target": "main", "text": "", "threads": [thread], "dismissals": []});
        let insert = "INSERT INTO notes SELECT repo, 'pulled', ledger, ?, used FROM ledgers";
        assert_eq!(database(&sandbox, "cache.db").execute(insert, [pulled.to_string()]), Ok(1));

        let mut editor = Editor::start(&sandbox);
        assert_eq!(editor.until_shown(path, 1)[0]["range"]["start"]["line"], 1);
        editor.open(path, &format!("new line\n{}", sandbox.read(path)));
        editor.until("the thread to move", |editor| {
            editor.shown(path).iter().any(|shown| shown["range"]["start"]["line"] == 2)
        });
    }
}

#[test]
fn the_next_process_places_a_quote_whose_secret_only_a_tool_had_shown() {
    let secret = "q7Zr4LmN8vKp2WxY5tBc9HdJ";
    let model = ScriptedModel::start(|seen| match seen.turn {
        _ if seen.is_verification() => Reply::keep(1),
        0 => Reply::call("read_file", json!({"path": "settings.py"})),
        _ => {
            let quote = "connect('q7Zr4LmN8vKp2WxY5tBc9HdJ', retries=-1)";
            let fix = json!({"replacement": quote.replace("-1", "3")});
            Reply::findings([with(finding("app.py", quote, "Retries for ever"), fix)])
        }
    });
    let mut sandbox = Sandbox::with_base(&[("settings.py", &format!("password = '{secret}'\n"))]);
    model.connect(&mut sandbox);
    let code = format!("def start():\n    connect('{secret}', retries=-1)\n");
    sandbox.write("app.py", &code);
    let id = first_id(&sandbox.review_json(&[]));
    let stored = files_below(&sandbox.state_dir());
    assert!(
        stored.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains("connect('SECRET_"))
    );

    let found = &sandbox.review_json(&[])["findings"][0];
    assert_eq!((&found["start_line"], &found["state"]), (&json!(2), &json!("open")));
    sandbox.run(&["fix", &id]).exits(0);
    assert_eq!(sandbox.read("app.py"), code.replace("-1", "3"));
}
