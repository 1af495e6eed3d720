//! The index, cited answers, linters and the MCP server.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use proptest::prelude::*;
use proptest::strategy::ValueTree;

use crate::support::*;

const FILES: [(&str, &str); 4] = [
    ("stats.py", SAFE),
    ("net.py", "def retryWithBackoff(call):\n    return sleep_between(call, attempts=3)\n"),
    ("docs/style.md", "# Style\n\n## Errors\nRaise ShopError, never return None.\n"),
    (".env", "PLAIN=backoff hunter2\n"),
];

#[test]
fn the_index_redoes_only_what_changed_and_search_says_how_it_works() {
    let sandbox = Sandbox::with_base(&FILES);
    sandbox.run(&["index"]).prints("Indexed 3 files").warns("Indexing files");
    sandbox.run(&["index"]).prints("Indexed 0 files");
    sandbox.write("stats.py", flawed());
    sandbox.run(&["index"]).prints("Indexed 1 file.").prints("words (BM25) alone");
    let answer = sandbox
        .run(&["ask", "How do we retry with back-off? foo.bar \"x"])
        .prints("BM25")
        .prints("net.py:1-2 retryWithBackoff");
    assert!(!answer.stdout.contains("hunter2"));
}

#[test]
fn an_interrupted_index_goes_on_where_it_stopped() {
    let sandbox = Sandbox::new();
    (0..2000).for_each(|n| sandbox.write(&format!("m/{n}.py"), SAFE));
    let mut child =
        sandbox.command().arg("index").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let indexed = || {
        let file = sandbox
            .state_dir()
            .join("index")
            .read_dir()
            .ok()?
            .next()?
            .ok()?
            .path()
            .join("index.db");
        let database =
            rusqlite::Connection::open_with_flags(file, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)
                .ok()?;
        database.query_row("SELECT count(*) FROM files", [], |row| row.get::<_, u32>(0)).ok()
    };
    until("some files", || indexed().filter(|count| *count > 0));
    child.kill().unwrap();
    child.wait().unwrap();
    let left = 2001 - indexed().unwrap();
    assert!(
        sandbox.run(&["index"]).stdout.replace(',', "").contains(&format!("Indexed {left} file"))
    );
}

#[test]
fn every_citation_shown_exists_whatever_the_model_invents() {
    let paths = prop::sample::select(vec![
        "net.py",
        "docs/style.md",
        "made/up.py",
        "../net.py",
        ".env",
        "",
    ]);
    let quotes = prop::sample::select(vec![
        "attempts=3",
        "2|    return sleep_between(call, attempts=3)",
        "Raise ShopError",
        "attempts=9",
        "hunter2",
        "",
        "e",
    ]);
    let lists = prop::collection::vec((paths, quotes), 0..5);
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let mut sandbox = Sandbox::with_base(&FILES);
    for _ in 0..25 {
        let claimed = lists.new_tree(&mut runner).unwrap().current();
        let citations: Vec<_> =
            claimed.iter().map(|(path, quote)| json!({"path": path, "quote": quote})).collect();
        let model = ScriptedModel::start(move |_| {
            Reply::call(
                "submit_answer",
                json!({"answer": "See made/up.py:7.", "citations": citations}),
            )
        });
        model.connect(&mut sandbox);
        let shown = sandbox.run(&["ask", "How?"]).exits(0).stdout;
        let is_real =
            |path: &str, text: &str| claimed.iter().any(|it| it.0 == path && it.1.contains(text));
        let real = [is_real("net.py", "attempts=3"), is_real("docs/style.md", "Raise")];
        assert_eq!([shown.contains("net.py:2"), shown.contains("style.md:4")], real, "{claimed:?}");
        assert!(!shown.contains("made/up") && !shown.contains(".env"));
        assert_eq!(model.count(), if real.contains(&true) { 1 } else { 2 });
    }
}

#[test]
fn a_convention_finding_cites_something_real_after_one_more_retrieval_or_goes() {
    for (second_quote, expected) in
        [("Raise ShopError, never return None.", 1), ("Also invented.", 0)]
    {
        let model = ScriptedModel::start(move |seen| {
            let quote = if seen.prompt.contains("a search of the repository") {
                second_quote
            } else {
                "Invented."
            };
            let fields = json!({"category": "convention", "evidence": [{"path": "docs/style.md", "quote": quote}]});
            Reply::reporting(
                seen,
                &[with(finding("stats.py", QUOTE, "Errors should raise ShopError"), fields)],
            )
        });
        let mut sandbox = Sandbox::with_base(&FILES);
        model.connect(&mut sandbox);
        sandbox.write("stats.py", flawed());
        assert_eq!(states(&sandbox.review_json(&[])).len(), expected);
        assert!(model.requests()[1].prompt.contains("4|Raise ShopError"));
    }
}

#[test]
fn linters_and_servers_start_only_once_trusted_and_a_dead_one_stops_nothing() {
    let model = ScriptedModel::start(|seen| {
        if seen.turn == 0 {
            Reply::call("run_linter", json!({"path": "stats.py"}))
        } else {
            Reply::clean()
        }
    });
    let sandbox = flawed_stats(&model);
    sandbox.write(".sidelong/config.toml", "[linters.marker]\ncommand = 'git init -q ../linted'\n");
    sandbox.write(".sidelong/mcp.json", json!({"mcpServers": {"dies": {"command": "git", "args": ["init", "-q", "../${UNSET:-served}"]}}}).to_string());
    let started = || ["linted", "served"].map(|name| sandbox.dir().join(name).exists());
    sandbox.run(&["review"]).exits(0).warns("`linters`, `mcp.json`");
    assert_eq!(started(), [false, false]);
    sandbox.run(&["trust"]).exits(0);
    sandbox.run(&["review", "--fresh"]).exits(0).warns("without the MCP server `dies`");
    assert_eq!(started(), [true, true]);
}

#[test]
fn a_coding_agent_shares_the_ledger() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    let mut child =
        sandbox.command().arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    );
    let mut call = |name: &str, arguments: Value| {
        ask("tools/call", json!({"name": name, "arguments": arguments}))
    };
    let id = first_id(&call("review_diff", json!({}))["structuredContent"]);
    call("dismiss_finding", json!({"id": id, "reason": "Fine"}));
    assert_eq!(call("review_file", json!({"path": "../outside"}))["isError"], true);
    assert_eq!((states(&sandbox.review_json(&[])), model.count()), (vec!["dismissed"], 2));
    drop(input);
    assert!(child.wait().unwrap().success());
}
