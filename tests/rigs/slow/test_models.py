"""Real llama.cpp and Ollama. The model is tiny, so only the shape of the outcome is checked."""

import json
import subprocess
import urllib.request

import pytest
from support import FLAWED, RIGS, Sandbox, free_port, until


def answers(url):
    try:
        return urllib.request.urlopen(url, timeout=2).status == 200
    except OSError:
        return False


@pytest.mark.parametrize("model", ["smol", "smol-tools"])
@pytest.mark.parametrize("provider", ["openai-compatible", "ollama"])
def test_a_review_finishes_or_fails_honestly(tmp_path, provider, model):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    if provider == "ollama":
        words, ready = [RIGS / "ollama/bin/ollama", "serve"], "/api/tags"
    else:
        words, ready = [RIGS / "llama/bin/llama-server", "-m", RIGS / "smol/smol.gguf"], "/health"
        words += ["--host", "127.0.0.1", "--port", str(port), "-c", "4096", "-np", "1", "-t", "1"]
        if model == "smol-tools":
            words += ["--chat-template-file", RIGS / "smol/tools.jinja"]
    env = {"HOME": str(RIGS / "smol"), "OLLAMA_NO_CLOUD": "1", "OLLAMA_HOST": url}
    server = subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        until("the server", lambda: answers(url + ready))
        sandbox = Sandbox(tmp_path)
        sandbox.configure(
            f"provider = '{provider}'\nmodel = '{model}'\nmax_output_tokens = 200\n"
            f"request_timeout_s = 300\nbase_url = '{url}{'' if provider == 'ollama' else '/v1'}'"
        )
        sandbox.write("stats.py", FLAWED)
        done = sandbox.run("sidelong", "review", "--format=json", status=None, timeout=900)
    finally:
        server.terminate()
        server.wait()
    report = json.loads(done.stdout)
    print(provider, model, report["status"], report["usage"], done.stderr)
    assert report["usage"]["input_tokens"] > 500 and report["usage"]["output_tokens"] > 0
    assert (report["status"] == "incomplete") == (done.returncode == 3)
    assert report["status"] == "complete" or report["verdict"] != "approve"
    assert all(found["start_line"] in (None, 1, 2, 3, 4) for found in report["findings"])
