//! Input far larger and deeper than code is, with the memory capped.

use crate::support::sandbox::Run;
use crate::support::*;

const DEBUG: &str = "x = 1\nbreakpoint()\n";

fn monsters() -> Vec<(&'static str, String)> {
    let nested = |open: &str, close: &str| open.repeat(20_000) + &close.repeat(20_000);
    vec![
        ("huge.py", "x = 1\n".repeat(50_000_000 / 6)),
        ("wide.js", format!("x = [{}];\n", "1,".repeat(500_000))),
        ("among.py", format!("{}y = '{}'\n", "x = 1\n".repeat(1500), "a".repeat(1_000_000))),
        ("deep.py", format!("x = {}", nested("[\n", "]\n"))),
        ("deep.rs", nested("mod a {\n", "}\n")),
        ("open.ts", "f({\n".repeat(20_000)),
        ("deep.json", nested("[\n", "]\n")),
        ("deep.toml", format!("x = {}", nested("[\n", "]\n"))),
        ("deep.yaml", nested("[\n", "]\n")),
    ]
}

/// The binary with at most 512 MB of data, where the system can enforce that.
fn capped(sandbox: &Sandbox) -> std::process::Command {
    if !cfg!(target_os = "linux") {
        return sandbox.command();
    }
    let mut shell = sandbox.program("sh");
    shell.args(["-c", "ulimit -d 524288 && exec \"$@\"", "-", env!("CARGO_BIN_EXE_sidelong")]);
    shell
}

#[test]
fn the_terminal_lists_what_it_skips_and_reviews_the_rest() {
    let sandbox = Sandbox::new();
    monsters().iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox.write("a.py", DEBUG);
    let report = Run::of(capped(&sandbox).args(["review", "--format=json"])).json();
    assert!(column(&report["findings"], "path").contains(&"a.py"));
    let files =
        column(&report["files"], "path").into_iter().zip(column(&report["files"], "reason"));
    let files: Vec<_> = files.collect();
    assert!(files.contains(&("huge.py", "larger than 2 MB")), "{files:?}");
    assert!(files.contains(&("wide.js", "minified")), "{files:?}");
}

#[test]
fn the_server_outlasts_them_and_frames_that_lie() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::spawn(capped(&sandbox), sandbox.repo());
    editor.initialize(json!({"capabilities": {}, "rootUri": editor.uri("")}));
    monsters().iter().for_each(|(name, text)| editor.open(name, text));
    editor.send_body(&"[".repeat(1_000_000));
    editor.send_raw(&b"No end of line: ".repeat(1_000_000));
    editor.send_raw(b"\r\n\r\nContent-Length: -1\r\n\r\n");
    editor.open("a.py", DEBUG);
    editor.until_shown("a.py", 1);
    editor.send_raw(b"Content-Length: 999999999999999\r\n\r\n{}");
    editor.input = None;
    assert_eq!(editor.until_ended(), Some(1));
}

#[test]
fn a_model_is_sent_only_the_start_of_a_huge_line() {
    let model = ScriptedModel::reporting([]);
    let mut sandbox = Sandbox::new();
    model.connect(&mut sandbox);
    let (name, text) = monsters().swap_remove(2);
    sandbox.write(name, text);
    Run::of(capped(&sandbox).arg("review")).exits(0);
    assert!(model.billed().input < 100_000);
}
