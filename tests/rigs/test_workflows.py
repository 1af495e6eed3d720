"""The CI files that `sidelong workflow` writes, and SARIF, each judged by the real thing."""

import json
import re
import shlex

import jsonschema
import pytest
import yaml
from forges import FIRST, reviewer
from forges.jobs import FILES
from support import FLAWED, MENDED, QUOTE, RIGS, TITLE, Model, Sandbox

SCHEMA = RIGS / "sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json"


@pytest.mark.parametrize("host", FILES)
def test_the_file_is_written_checked_and_never_put_over_ones_own(tmp_path, host):
    box, name = Sandbox(tmp_path), FILES[host]

    def workflow(*flags, status=0):
        return box.run("sidelong", "workflow", host, *flags, status=status).stdout

    assert "missing" in workflow("--check", status=1) and not (box.repo / name).exists()
    workflow("--provider=anthropic", "--model=some-model")
    written = box.read(name)
    assert "current" in workflow("--check")
    assert not re.search("@[A-Z]+@", written)
    assert "sidelong pr" in json.dumps(yaml.safe_load(written))

    command = re.search(r"sidelong pr .*--provider anthropic --model some-model$", written, re.M)
    assert "no remote" in box.run(*shlex.split(command[0]), status=2).stderr

    box.write(name, written.replace("--locked ", ""))
    assert "stale" in workflow("--check", status=1)
    workflow()
    assert box.read(name) == written

    box.write(name, "own: true\n")
    assert "sidelong pr" in workflow(status=2) and box.read(name) == "own: true\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_bitbuckets_file_keeps_the_projects_own_steps(tmp_path, line_end):
    box = Sandbox(tmp_path)
    file = box.repo / FILES["bitbucket"]
    box.run("sidelong", "workflow", "bitbucket", "--provider=anthropic")
    own = "\n  # Ours.\n  branches:\n    main:\n      - step:\n          script: [make test]\n"
    both = (file.read_text() + own).replace("\n", line_end).encode()
    file.write_bytes(both)
    box.run("sidelong", "workflow", "bitbucket", "--check")
    file.write_bytes(both.replace(b"--locked ", b""))
    box.run("sidelong", "workflow", "bitbucket")
    assert file.read_bytes() == both


def test_a_step_that_was_put_in_ones_own_bitbucket_file_is_checked(tmp_path):
    box, own = Sandbox(tmp_path), "pipelines:\n    pull-requests:\n        '**':\n"
    box.write(FILES["bitbucket"], own)
    printed = box.run("sidelong", "workflow", "bitbucket", status=2).stdout
    step = printed[printed.index("      - step:") :].splitlines()
    own += "".join(f"      {line}\n" for line in step) + "            - step: {script: [make]}\n"
    box.write(FILES["bitbucket"], own)
    box.run("sidelong", "workflow", "bitbucket", "--check")
    box.write(FILES["bitbucket"], own.replace("--locked ", ""))
    box.run("sidelong", "workflow", "bitbucket", "--check", status=1)


@pytest.mark.parametrize(
    ("address", "is_told"),
    [("", True), ("http://127.0.0.1:8080/v1", True), ("https://models.invalid/v1", False)],
)
def test_a_server_that_no_runner_reaches_is_pointed_out(tmp_path, address, is_told):
    flags = ["--provider=openai-compatible", "--model=m"] + [f"--base-url={address}"] * bool(
        address
    )
    said = Sandbox(tmp_path).run("sidelong", "workflow", "gitea", *flags).stdout
    assert ("runner can reach" in said) == is_told


def test_given_settings_join_those_that_the_file_has(tmp_path):
    box = Sandbox(tmp_path)
    box.run("sidelong", "workflow", "gitea", "--provider=openai", "--model=a", "--set=tag=sec")
    box.run("sidelong", "workflow", "gitea", "--model=b", "--lens=security", "--lens=secrets")
    box.run("sidelong", "workflow", "gitea", "--provider=ollama", status=2)
    flags = "--provider openai --model b --set lenses=security,secrets --set tag=sec"
    assert f"sidelong pr --forge gitea {flags}\n" in box.read(FILES["gitea"])
    box.run("sidelong", "workflow", "gitea", "--check")
    box.run("sidelong", "workflow", "gitea", "--model=", "--set=api_key=private")
    assert "--model" not in box.read(FILES["gitea"]) and "private" not in box.read(FILES["gitea"])


def test_a_value_that_a_shell_would_read_is_refused(tmp_path):
    box = Sandbox(tmp_path)
    box.run("sidelong", "workflow", "github", "--provider=openai", "--model=a b", status=2)
    assert not (box.repo / FILES["github"]).exists()


@pytest.mark.parametrize("host", ["github", "gitea"])
def test_the_actions_workflow_is_clean_under_actionlint(tmp_path, host):
    box = Sandbox(tmp_path)
    box.run("sidelong", "workflow", host, "--provider=anthropic")
    shellcheck = RIGS / "lint/bin/shellcheck"
    assert shellcheck.exists()
    done = box.run(RIGS / "lint/bin/actionlint", f"-shellcheck={shellcheck}", FILES[host])
    assert done.stdout == ""
    text = box.read(FILES[host])
    assert all(re.search("@[0-9a-f]{40}$", it) for it in re.findall(r" uses: (\S+)", text))
    assert "pull_request_target" not in text and "contents: write" not in text


def test_sarif_is_valid_against_its_schema(tmp_path):
    box = Sandbox(tmp_path, Model(reviewer()))
    validator = jsonschema.Draft4Validator(json.loads(SCHEMA.read_text()))

    def results():
        sarif = json.loads(box.run("sidelong", "export", "--format=sarif").stdout)
        validator.validate(sarif)
        assert not validator.is_valid(sarif | {"version": "2"})
        return sarif["runs"][0]["results"]

    assert results() == []
    box.write("stats.py", FLAWED)
    box.write("pick.py", FIRST)
    box.write("a b/é.json", "{")
    box.run("sidelong", "review", status=1)
    before = results()
    [division] = [it for it in before if TITLE in it["message"]["text"]]
    assert len(before) == 3 and MENDED in json.dumps(division["fixes"])

    box.write("stats.py", f"\n\n{FLAWED}")
    [other] = [it["id"] for it in box.ledger()["findings"] if it["path"] == "pick.py"]
    box.run("sidelong", "dismiss", other, "--reason=Meant")
    [moved] = [it for it in results() if TITLE in it["message"]["text"]]
    assert moved["partialFingerprints"] == division["partialFingerprints"]
    assert moved["locations"][0]["physicalLocation"]["region"]["startLine"] == 6


def test_rdjson_counts_bytes_from_one_and_its_suggestion_applies(tmp_path):
    box = Sandbox(tmp_path, Model())
    box.write("stats.py", FLAWED.replace(QUOTE, f"print('é'); {QUOTE}"))
    [found] = json.loads(box.run("sidelong", "review", "--format=rdjson", status=1).stdout)[
        "diagnostics"
    ]
    assert (found["severity"], found["location"]["path"]) == ("ERROR", "stats.py")
    assert box.ledger()["findings"][0]["id"] in found["message"]
    lines = box.read("stats.py").encode().splitlines()
    start, end = found["location"]["range"].values()
    assert lines[start["line"] - 1][start["column"] - 1 : end["column"] - 1] == QUOTE.encode()
    whole_line = {"start": {"line": 4}, "end": {"line": 4}}
    assert found["suggestions"] == [{"range": whole_line, "text": f"    print('é'); {MENDED}"}]
