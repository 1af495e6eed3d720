//! How agent programs are signed in, and what their errors mean. A script stands in for each.
#![cfg(unix)]

use crate::support::*;

/// The script records its environment and arguments, then prints `output` and fails.
fn failing(provider: &str, output: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_base(&[("stats.py", SAFE)]);
    sandbox.write("stats.py", flawed());
    let dir = sandbox.dir().display().to_string();
    sandbox.write("../output", output);
    let record = format!("{{ env; echo \"$@\"; cat .tmp*.json; }} >'{dir}/seen' 2>/dev/null");
    sandbox
        .write("../program", format!("{record}; echo >>'{dir}/runs'; cat '{dir}/output'; exit 1"));
    sandbox.set_env("SIDELONG_PROVIDER", provider);
    sandbox.set_env("SIDELONG_AGENT_COMMAND", format!("sh '{dir}/program'"));
    sandbox
}

fn handed_on(sandbox: &Sandbox) -> String {
    sandbox.run(&["review"]).exits(3);
    sandbox.read("../seen")
}

fn claude_error(words: &str) -> String {
    json!({"type": "result", "subtype": "success", "is_error": true, "result": words}).to_string()
}

#[test]
fn a_plans_limit_stops_the_asking_and_a_long_prompt_is_split() {
    let functions: String = (0..350).map(|n| format!("def f{n}():\n    return {n}\n")).collect();
    for (provider, output) in [
        ("claude-code", claude_error("You've hit your session limit · resets 3pm")),
        ("claude-code", claude_error("You’ve hit your weekly limit")),
        ("codex", json!({"type": "error", "message": "You've hit your usage limit"}).to_string()),
    ] {
        let sandbox = failing(provider, &output);
        sandbox.write("big.py", &functions);
        sandbox.run(&["review", "--concurrency=1"]).exits(3).warns("quota has renewed");
        assert_eq!(sandbox.read("../runs").lines().count(), 1);
    }
    let sandbox = failing("claude-code", &claude_error("Prompt is too long"));
    sandbox.write("more.py", "def more():\n    return 1\n");
    sandbox.run(&["review"]).exits(3).warns("larger context");
    assert!(sandbox.read("../runs").lines().count() >= 3);
}

#[test]
fn claude_code_gets_a_clouds_or_a_gateways_variables_only_when_it_uses_them() {
    let mut sandbox = failing("claude-code", "");
    for name in ["ANTHROPIC_API_KEY", "AWS_PROFILE", "CLOUD_ML_REGION", "GITHUB_TOKEN"] {
        sandbox.set_env(name, "stray");
    }
    assert!(!handed_on(&sandbox).contains("=stray"));
    for (switch, wanted) in [
        ("CLAUDE_CODE_USE_BEDROCK", "AWS_PROFILE"),
        ("CLAUDE_CODE_USE_VERTEX", "CLOUD_ML_REGION"),
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ] {
        let seen = handed_on(sandbox.set_env(switch, "1"));
        assert!(seen.contains(&format!("{switch}=1")) && seen.contains(&format!("{wanted}=stray")));
        assert_eq!(seen.matches("=stray").count(), 1);
        sandbox.remove_env(switch);
    }
}

#[test]
fn claude_code_gets_the_sign_in_of_its_settings_and_not_their_hooks() {
    let sandbox = failing("claude-code", "");
    let settings = json!({"apiKeyHelper": "my-helper", "hooks": {"Stop": "my-hook"},
        "env": {"CLAUDE_CODE_USE_BEDROCK": 1, "AWS_REGION": "north", "MY_OWN": "mine"}});
    sandbox.write("../home/.claude/settings.json", settings.to_string());
    let seen = handed_on(&sandbox);
    for wanted in ["CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=north", "--settings ", "my-helper"] {
        assert!(seen.contains(wanted), "{wanted}");
    }
    assert!(!seen.contains("my-hook") && !seen.contains("MY_OWN"));
    sandbox.write("../home/.claude/settings.json", "{");
    sandbox.run(&["review"]).exits(3).warns("settings.json is not valid JSON");
}

#[test]
fn codex_gets_its_gateway_with_no_secret_on_the_command_line() {
    let mut sandbox = failing("codex", "");
    let config = "model_provider = 'mine'\nnotify = ['my-hook']\n[model_providers.mine]\n\
        name = 'Mine'\nenv_key = 'MY_KEY'\nhttp_headers = { x-gate = 'lemon' }";
    sandbox.write("../home/.codex/config.toml", config);
    let seen = handed_on(sandbox.set_env("MY_KEY", "lime"));
    let arguments = seen.lines().last().unwrap();
    assert!(arguments.contains("model_providers.mine={") && !arguments.contains("lemon"));
    assert!(seen.contains("MY_KEY=lime") && seen.contains("=lemon") && !seen.contains("my-hook"));
}

#[test]
fn gemini_cli_on_a_personal_account_is_told_what_works() {
    let refusal = "Error authenticating: IneligibleTierError: This client is no longer supported";
    let sandbox = failing("gemini-cli", refusal);
    sandbox.run(&["review"]).exits(3).warns("set GEMINI_API_KEY and choose the provider `gemini`");
    sandbox.run(&["doctor"]).exits(2).prints("Standard or Enterprise");
}
