//! The provider `acp`. A script stands in for the agent; `tests/rigs/slow` has real ones.
#![cfg(unix)]

use crate::support::*;

const HELPERS: &str = r#"
hear() { read -r line; printf '%s\n' "$line" >>"$DIR/heard"; }
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
take() { hear; id=$(printf '%s' "$line" | sed -E 's/.*"id":("[^"]*"|[0-9]+).*/\1/'); }
answer() { take; say "\"id\":$id,$1"; }
ask() { say "\"id\":\"$1\",\"method\":\"$2\",\"params\":{\"sessionId\":\"s\",$3}"; hear; }
tell() { say "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":{$1}}"; }
permit() {
    options='{"optionId":"always","name":"","kind":"allow_always"},{"optionId":"yes","name":"","kind":"allow_once"},{"optionId":"no","name":"","kind":"reject_once"}'
    ask "$1" session/request_permission "\"toolCall\":{\"toolCallId\":\"$1\"$2},\"options\":[$options]"
}
begin() {
    echo 'Welcome to the agent'
    answer '"result":{"protocolVersion":1}'
    answer '"result":{"sessionId":"s"}'
    key=$(printf '%s' "$line" | sed 's/.*"value":"\([^"]*\)".*/\1/')
    binary=$(printf '%s' "$line" | sed 's/.*"command":"\([^"]*\)".*/\1/')
}
use() {
    {
        say '"id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}'
        say '"method":"notifications/initialized"'
        say "\"id\":2,\"method\":\"tools/call\",\"params\":$2"
        until [ -e "$DIR/$3" ]; do sleep 0.05; done
    } | { SIDELONG_RELAY="$1" "$binary" mcp --relay; touch "$DIR/$3"; } | { head -n 2 >"$DIR/got"; mv "$DIR/got" "$DIR/$3"; }
}
env >"$DIR/env"; ls -A >"$DIR/files"
"#;

fn with_agent(script: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE)]);
    sandbox.write("stats.py", flawed());
    let dir = sandbox.dir().display().to_string();
    sandbox.write("../agent", format!("DIR='{dir}'{HELPERS}{script}"));
    sandbox
        .user_config(format!("provider = 'acp'\nverify = false\nagent_command = 'sh {dir}/agent'"));
    sandbox.set_env("GITHUB_TOKEN", "stray").set_env("MY_KEY", "lime");
    sandbox
}

#[test]
fn an_agent_gets_our_tools_over_stdio_and_is_refused_all_else() {
    let review = json!({"summary": "s", "findings": [division()]});
    let script = r#"
begin
take
tell '"sessionUpdate":"tool_call","toolCallId":"ours","title":"sidelong_read_file"'
permit ours
permit shell ',"title":"sidelong_read_file","kind":"execute"'
permit own ',"title":"Read notes.txt","kind":"read"'
ask read fs/read_text_file "\"path\":\"$DIR/repo/stats.py\""
ask write fs/write_text_file "\"path\":\"$DIR/repo/stats.py\",\"content\":\"\""
ask terminal terminal/create '"command":"true"'
tell '"sessionUpdate":"tool_call","toolCallId":"x","title":"ls","kind":"execute","status":"completed"'
use "${key% *} 1" '{"name":"read_task"}' stranger
use "$key" '{"name":"read_file","arguments":{"path":"stats.py"}}' read
use "$key" '{"name":"submit_review","arguments":REVIEW}' submitted
say "\"id\":$id,\"result\":{\"stopReason\":\"end_turn\",\"usage\":{\"totalTokens\":90,\"inputTokens\":10,\"cachedReadTokens\":70,\"outputTokens\":10}}"
hear
"#;
    let sandbox = with_agent(&script.replace("REVIEW", &review.to_string()));
    let run = sandbox.run(&["review", "--format=json", "--api-key-env=MY_KEY"]).exits(1);
    let report = run.warns("tools of its own without asking: ls").json();
    assert_eq!(column(&report["findings"], "title"), [TITLE]);
    assert_eq!([&report["usage"]["input_tokens"], &report["usage"]["cached_tokens"]], [80, 70]);
    assert!(sandbox.read("../read").contains(QUOTE));
    assert_eq!([sandbox.read("../stranger"), sandbox.read("../files")], ["", ""]);

    let heard = sandbox.read("../heard");
    let heard: Vec<Value> =
        heard.trim().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let answer = |id: &str| heard.iter().find(|message| message["id"] == id).unwrap();
    let chosen = ["ours", "shell", "own"].map(|id| &answer(id)["result"]["outcome"]["optionId"]);
    assert_eq!(chosen, ["yes", "no", "no"]);
    assert_eq!(["read", "write", "terminal"].map(|id| &answer(id)["error"]["code"]), [-32601; 3]);
    assert_eq!(sandbox.read("stats.py"), flawed());
    let env = sandbox.read("../env");
    assert!(env.contains("SIDELONG_REVIEWER=1") && env.contains("=lime") && !env.contains("stray"));
}

#[test]
fn an_empty_review_hides_no_finding_in_an_agents_last_words() {
    let script = r#"
begin; take
use "$key" '{"name":"submit_review","arguments":{"findings":[]}}' submitted
tell '"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":WORDS}'
say "\"id\":$id,\"result\":{\"stopReason\":\"end_turn\"}"
hear
"#;
    for (words, status) in [
        ("All is well.".into(), 0),
        (format!("Wait.\n{}", json!({"findings": [division()]})), 1),
        (format!("Wait.\n{}", division()), 3),
    ] {
        let sandbox = with_agent(&script.replace("WORDS", &json!(words).to_string()));
        sandbox.run(&["review"]).exits(status);
    }
}

#[test]
fn each_way_of_failing_is_told_with_its_cause() {
    let signed_out = r#"answer '"result":{"protocolVersion":1}'
        answer '"error":{"code":-32000,"message":"Authentication required"}'; hear"#;
    for (script, flag, wanted) in [
        ("hear; echo 'error: unknown flag' >&2", "--quiet", "unknown flag"),
        (signed_out, "--quiet", "in a terminal to sign in"),
        (r#"begin; answer '"result":{"stopReason":"refusal"}'; hear"#, "--quiet", "refusal"),
        (
            r#"begin; answer '"result":{"stopReason":"end_turn"}'; hear"#,
            "--quiet",
            "no readable answer",
        ),
        ("begin; hear", "--model=large", "name the model in `agent_command`"),
        ("", "--agent-command=no-such-agent", "not on PATH"),
    ] {
        with_agent(script).run(&["review", flag]).exits(3).warns(wanted);
    }
    let sandbox = with_agent("");
    sandbox.user_config("provider = 'acp'");
    sandbox.run(&["review"]).exits(3).warns("`agent_command` is not set");
    let init = ["init", "--yes", "--no-test", "--provider=acp", "--agent-command=opencode acp"];
    sandbox.run(&init).exits(0).prints("confined less well");
}
