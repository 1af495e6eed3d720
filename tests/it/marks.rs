//! What an editor is told about code that is not reviewed, and about pauses.

use crate::support::*;

const FILE: &str = "stats.py";

#[track_caller]
fn until_lenses(editor: &mut Editor, wanted: &[&str]) {
    until(&format!("the lenses {wanted:?}"), || {
        let lenses = editor
            .request("textDocument/codeLens", json!({"textDocument": {"uri": editor.uri(FILE)}}));
        let titles = lenses
            .as_array()
            .unwrap()
            .iter()
            .map(|lens| lens["command"]["title"].as_str().unwrap());
        let titles: Vec<_> = titles.collect();
        let is_as_wanted = titles.len() == wanted.len()
            && titles.iter().zip(wanted).all(|(title, part)| title.contains(part));
        is_as_wanted.then_some(())
    });
}

#[test]
fn a_lens_tells_waiting_reviewing_failed_and_reviewed_apart() {
    let hold = Hold::new();
    let held = hold.clone();
    let model = ScriptedModel::start(move |seen| match seen.prompt.contains("values[1]") {
        true => Reply::status(401, "No"),
        false => Reply::clean().held(&held),
    });
    let sandbox = stats(&model);
    let mut editor = Editor::with(&sandbox, "utf-16", json!({"trigger": "save"}));
    editor.open(FILE, SAFE);
    editor.replace(FILE, "if count else 0", "if count else None");
    until_lenses(&mut editor, &["Not reviewed: waiting for a save · Review Now"]);
    editor.command("status", json!([]));
    editor.until_told("Not reviewed yet: stats.py.");
    editor.until("the file waiting", |it| it.status["waiting"] == json!([FILE]));

    editor.save(FILE);
    until_lenses(&mut editor, &["Reviewing"]);
    hold.release();
    until_lenses(&mut editor, &[]);
    editor.replace(FILE, "values[0]", "values[1]");
    editor.command("review", json!([]));
    until_lenses(&mut editor, &["Review failed: "]);
    editor.notify(
        "workspace/didChangeConfiguration",
        json!({"settings": {"sidelong": {"trigger": "manual", "show_reviewed": true}}}),
    );
    until_lenses(&mut editor, &["sidelong: Reviewed", "waiting for you to ask"]);
}

#[test]
fn a_pause_holds_in_every_process_and_after_a_restart() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = stats(&model);
    Editor::start(&sandbox).command_when_ready("pause", json!([]));
    sandbox.write(FILE, flawed());
    let mut editor = Editor::start(&sandbox);
    editor.open(FILE, &flawed());
    until_lenses(&mut editor, &["reviews are paused"]);
    editor.until_state("paused");
    editor.idle(500);
    assert_eq!(sandbox.run_with_input(&["hook", "codex"], "{}").json(), json!({}));
    sandbox.run(&["status"]).prints("sidelong resume").prints(FILE);
    assert_eq!((model.count(), &editor.status["paused"]), (0, &json!(true)));

    sandbox.run(&["resume"]).exits(0);
    editor.until_shown(FILE, 1);
    sandbox.run(&["pause"]).exits(0);
    editor.until_state("paused");
}

#[test]
fn a_pause_in_one_of_two_repositories_names_it() {
    let model = ScriptedModel::reporting([]);
    let sandbox = stats(&model);
    sandbox.run(&["pause"]).exits(0);
    sandbox.git(&["clone", "-q", ".", "../other"]);
    let mut editor = Editor::spawn(sandbox.command(), sandbox.dir().into());
    editor.initialize(json!({"capabilities": {}, "rootUri": editor.uri("repo")}));
    editor.until("one paused", |it| it.status["message"] == "Paused");
    editor.open("other/stats.py", SAFE);
    editor.until("its name", |it| it.status["message"] == "Paused in repo only");
}

#[test]
fn resuming_on_someone_elses_branch_says_what_still_holds() {
    let model = ScriptedModel::reporting([division()]);
    let sandbox = flawed_stats(&model);
    sandbox.git(&[
        "-c",
        "user.name=Other",
        "-c",
        "user.email=other@example.com",
        "commit",
        "-qam",
        "Theirs",
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.until_state("paused");
    assert_eq!(editor.status["paused"], false);
    editor.command("resume", json!([]));
    editor.until_told("nothing is sent yet. This is someone else's branch");
}

#[test]
fn a_folder_without_git_says_so_and_then_works() {
    let model = ScriptedModel::reporting([division()]);
    let mut sandbox = Sandbox::without_repo();
    model.connect(&mut sandbox);
    sandbox.write(FILE, flawed());
    let mut editor = Editor::start(&sandbox);
    editor.open(FILE, &flawed());
    editor.until("a status", |it| it.status["repositories"] == 0);
    sandbox.git(&["init", "-q", "-b", "main"]);
    editor.until_shown(FILE, 1);
}

#[test]
fn a_file_that_is_skipped_on_a_guess_or_emptied_has_a_mark() {
    let model = ScriptedModel::reporting([]);
    let sandbox = stats(&model);
    let mut editor = Editor::with(&sandbox, "utf-16", json!({"trigger": "manual"}));
    editor.open(FILE, SAFE);
    editor.replace(FILE, SAFE, &"a=f(1);".repeat(900));
    until_lenses(&mut editor, &["Not reviewed: minified"]);
    editor.until("the status", |editor| editor.status["skipped"] == 1);
    editor.replace(FILE, &"a=f(1);".repeat(900), "");
    until_lenses(&mut editor, &["waiting for you to ask"; 2]);
}

#[test]
fn a_file_that_is_taken_for_moved_credentials_has_a_mark() {
    let lines = "REGION = 'north'\nCOLOUR = 'mauve'\n";
    let model = ScriptedModel::reporting([]);
    let mut sandbox = Sandbox::with_base(&[(FILE, SAFE), (".env", lines)]);
    model.connect(&mut sandbox);
    sandbox.remove(".env");
    sandbox.write(FILE, format!("{lines}{SAFE}"));
    let mut editor = Editor::start(&sandbox);
    editor.open(FILE, &sandbox.read(FILE));
    until_lenses(&mut editor, &["Not reviewed: holds credentials"]);
    editor.until("the status", |editor| editor.status["skipped"] == 1);
}

#[test]
fn a_thorough_review_shows_as_running_and_as_failed() {
    let hold = Hold::new();
    let held = hold.clone();
    let model = ScriptedModel::start(move |_| Reply::status(401, "No").held(&held));
    let sandbox = flawed_stats(&model);
    let mut editor = Editor::with(&sandbox, "utf-16", json!({"trigger": "manual"}));
    editor.open(FILE, &flawed());
    until_lenses(&mut editor, &["waiting for you to ask"]);
    let params = json!({"command": "sidelong.reviewThoroughly"});
    let request = json!({"jsonrpc": "2.0", "id": 900, "method": "workspace/executeCommand", "params": params});
    editor.send_body(&request.to_string());
    until_lenses(&mut editor, &["Reviewing"]);
    hold.release();
    until_lenses(&mut editor, &["Review failed: "]);
    editor.until_state("failed");
}

#[test]
fn an_export_names_a_buffer_that_undoes_what_is_on_disk() {
    let model = ScriptedModel::reporting([]);
    let sandbox = flawed_stats(&model);
    let mut editor = Editor::with(&sandbox, "utf-16", json!({"trigger": "manual"}));
    editor.open(FILE, &flawed());
    until_lenses(&mut editor, &["waiting for you to ask"]);
    editor.replace(FILE, &flawed(), SAFE);
    let text = editor.command("export", json!([]))["text"].to_string();
    assert!(text.contains("unsaved text in `stats.py`"), "{text}");
}
