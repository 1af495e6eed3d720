"""Our requests against code that we did not write: the vendors' SDKs, and a real LiteLLM proxy."""

import json
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import FLAWED, QUOTE, RIGS, TITLE, Sandbox, free_port, until
from vendors import SIGNATURE, THOUGHT, Body, Vendor

PROGRAMS = RIGS / "gateway/bin"
# For each format: our provider, what follows the address, and a model.
FORMATS = {
    "anthropic": ("anthropic", "", "claude-sonnet-5-5"),
    "chat": ("openai-compatible", "/v1", "gpt-6-luna"),
    "responses": ("openai", "/v1", "gpt-6.2-sol"),
    "gemini": ("gemini", "", "gemini-3.8-flash"),
    "ollama": ("ollama", "", "qwen3-coder"),
}
# For each format: the name that clients use, LiteLLM's own, and what follows the address.
UPSTREAMS = {
    "anthropic": ("my-claude", "anthropic/claude-sonnet-5-5", ""),
    "chat": ("my-llama", "hosted_vllm/llama", "/v1"),
    "responses": ("gpt-6.2-sol", "openai/responses/gpt-6.2-sol", "/v1"),
    "gemini": ("my-gemini", "gemini/gemini-3.8-flash", "/v1beta"),
    "ollama": ("my-qwen", "ollama_chat/qwen3-coder", ""),
}


def review(folder: Path, wire: str, url: str, model: str, *flags: str) -> Body:
    provider, suffix, _ = FORMATS[wire]
    sandbox = Sandbox(folder)
    sandbox.configure(
        f"provider = '{provider}'\nbase_url = '{url}{suffix}'\nmodel = '{model}'\n"
        "verify = false\nretry_attempts = 1"
    )
    sandbox.write("stats.py", FLAWED)
    env = {"SIDELONG_API_KEY": "sk-for-the-test"}
    done = sandbox.run("sidelong", "review", "--format=json", *flags, status=None, env=env)
    print(done.stderr)
    report: Body = json.loads(done.stdout)
    return report


@pytest.mark.parametrize("wire", FORMATS)
def test_requests_have_the_types_of_the_vendors_sdk(tmp_path: Path, wire: str) -> None:
    vendor = Vendor()
    url, model = vendor.start(), FORMATS[wire][2]
    report = review(tmp_path / "tools", wire, url, model, "--effort=low")
    assert report["findings"][0]["title"] == TITLE
    review(tmp_path / "schema", wire, url, model, "--tool-calls=false")
    bodies = [body for _, body in vendor.requests]
    assert "tools" in bodies[0] and "tools" not in bodies[-1]

    # The last body shows that the check can fail.
    bodies.append(bodies[0] | {"invented": 1})
    words = [PROGRAMS / "python", Path(__file__).with_name("sdk_types.py"), wire]
    checked = subprocess.run(
        words, input=json.dumps(bodies), stdout=subprocess.PIPE, text=True, check=True
    )
    faulty = [int(line.split()[0]) for line in checked.stdout.splitlines()]
    assert faulty == [len(bodies) - 1], checked.stdout


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def proxy(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[str, Vendor]]:
    folder, vendor, port = tmp_path_factory.mktemp("litellm"), Vendor(), free_port()
    url = vendor.start()
    models = []
    for upstream, (name, own, end) in UPSTREAMS.items():
        parameters: Body = {"model": own, "api_base": url + end, "api_key": "k"}
        if upstream == "chat":
            parameters["use_chat_completions_api"] = True
        models.append({"model_name": name, "litellm_params": parameters})
    config = {"model_list": models, "general_settings": {"master_key": "sk-for-the-test"}}
    (folder / "config.yaml").write_text(json.dumps(config))
    env = {"HOME": str(folder), "LITELLM_LOCAL_MODEL_COST_MAP": "True", "OLLAMA_API_BASE": url}
    env["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    words = [PROGRAMS / "litellm", "--config", "config.yaml", "--host", "127.0.0.1"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [*words, "--port", str(port)], cwd=folder, env=env, stdout=log, stderr=log
        )
    try:
        until("the proxy", lambda: is_listening(port) or server.poll() is not None, seconds=300)
        assert server.poll() is None, (folder / "log").read_text()
        yield f"http://127.0.0.1:{port}", vendor
    finally:
        server.terminate()
        server.wait()


@pytest.mark.parametrize("upstream", UPSTREAMS)
@pytest.mark.parametrize("wire", ["chat", "responses", "anthropic", "gemini"])
def test_a_review_goes_through_litellm(
    tmp_path: Path, proxy: tuple[str, Vendor], wire: str, upstream: str
) -> None:
    url, vendor = proxy
    vendor.requests.clear()
    report = review(tmp_path, wire, url, UPSTREAMS[upstream][0])
    assert [finding["title"] for finding in report["findings"]] == [TITLE]
    assert {name for name, _ in vendor.requests} == {upstream}
    assert report["usage"]["input_tokens"] >= 100 * len(vendor.requests)
    last = json.dumps(vendor.requests[-1][1])
    assert f"4|    {QUOTE}" in last
    if (wire, upstream) == ("gemini", "anthropic"):
        return  # LiteLLM gives a Gemini client none of Claude's thinking to send back.
    if upstream in ("anthropic", "gemini"):
        assert SIGNATURE in last
    if upstream == "anthropic":
        assert f'"thinking": "{"".join(THOUGHT)}"' in last
