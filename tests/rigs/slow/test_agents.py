"""The real Claude Code, Codex and Gemini CLI, each pointed at a scripted model on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import DIVISION, FLAWED, QUOTE, RIGS, TITLE, Sandbox

STEPS = [
    ("read_task", {}),
    ("read_file", {"path": "stats.py"}),
    (
        "submit_review",
        {"summary": "s", "findings": [DIVISION | {"line": 4, "edits": [], "evidence": []}]},
    ),
]


def events(*items):
    return "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in items)


def anthropic(call):
    block = {"type": "text", "text": "Done."}
    deltas = []
    if call:
        block = {"type": "tool_use", "id": f"t_{call[0]}", "name": f"mcp__sidelong__{call[0]}"}
        block["input"] = {}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        deltas = [{"type": "content_block_delta", "index": 0, "delta": delta}]
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"m_{call and call[0]}", "type": "message", "role": "assistant"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return events(
        {
            "type": "message_start",
            "message": message | {"model": "m", "content": [], "usage": usage},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        *deltas,
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    )


def responses(call):
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "."}],
    }
    if call:
        item = {"type": "function_call", "call_id": f"c_{call[0]}", "namespace": "mcp__sidelong"}
        item |= {"name": call[0], "arguments": json.dumps(call[1])}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return events(
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    )


def gemini(call):
    part = {"text": "Done."}
    if call:
        name = call[0].replace("read_file", "read_lines")
        part = {"functionCall": {"name": f"mcp_sidelong_{name}", "args": call[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


def serve(wire, bodies):
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            is_turn = "submit_review" in body and "count_tokens" not in self.path
            bodies.extend([body] * is_turn)
            step = len(bodies) - 1
            text = wire(STEPS[step] if is_turn and step < len(STEPS) else None)
            self.wfile.write(
                f"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{text}".encode()
            )

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


# Claude Code and Codex are pointed at the script by their own settings, as at a gateway. Gemini CLI
# needs a key, which is never passed on, so a wrapper gives it one.
CLAUDE_SETTINGS = {"env": {"ANTHROPIC_BASE_URL": "ADDRESS"}, "apiKeyHelper": "echo k"}
CODEX_SETTINGS = """model_provider = "script"
[model_providers.script]
name = "script"
base_url = "ADDRESS/v1"
experimental_bearer_token = "k"
http_headers = { x-gate = "open" }
"""
PROGRAMS = {
    "claude-code": (anthropic, 'exec claude "$@"'),
    "codex": (responses, 'exec codex "$@"'),
    "gemini-cli": (gemini, 'GOOGLE_GEMINI_BASE_URL=ADDRESS GEMINI_API_KEY=k exec gemini "$@"'),
}


@pytest.mark.parametrize("provider", PROGRAMS)
def test_the_program_reads_through_our_tools_alone(tmp_path, provider):
    (wire, line), bodies = PROGRAMS[provider], []
    sandbox = Sandbox(tmp_path)
    sandbox.add_to_path(f"{RIGS / 'agents/node_modules/.bin'}:{RIGS / 'lint/bin'}")
    address = serve(wire, bodies)
    for name, text in {
        "../signed-in": f"env >{sandbox.dir}/env\n{line}",
        "../home/.claude/settings.json": json.dumps(CLAUDE_SETTINGS),
        "../home/.codex/config.toml": CODEX_SETTINGS,
    }.items():
        sandbox.write(name, text.replace("ADDRESS", address))
    auth = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    sandbox.write("../home/.gemini/settings.json", json.dumps(auth))
    sandbox.write("../private.txt", "for nobody")
    sandbox.write("stats.py", f"{FLAWED}    # See @{sandbox.dir}/private.txt\n")
    sandbox.configure(
        f"provider = '{provider}'\nagent_command = 'sh {sandbox.dir}/signed-in'\n"
        "model = 'scripted'\nverify = false\nagent_runs_per_hour = 1\nrequest_timeout_s = 15"
    )
    env = {"SIDELONG_FORGE_TOKEN": "forge-token"}
    done = sandbox.run("sidelong", "review", "--format=json", status=1, env=env, timeout=200)
    report = json.loads(done.stdout)
    assert report["findings"][0]["title"] == TITLE and report["usage"]["input_tokens"] >= 300
    assert f"4|    {QUOTE}" in bodies[-1] and "for nobody" not in bodies[-1]
    assert "forge-token" not in sandbox.read("../env")
    offered = json.dumps(json.loads(bodies[0]).get("tools"))
    for own in ("Bash", "Read", "exec_command", "shell", "run_shell_command", "read_many_files"):
        assert f'"name": "{own}"' not in offered
    assert "runs an hour" in sandbox.run("sidelong", "review", "--fresh", status=3).stderr
