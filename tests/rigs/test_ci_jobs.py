"""The steps of each CI file, the action and the Dockerfile, run in a clean shell."""

import hashlib
import json
import platform
import re
import subprocess
import tarfile

import pytest
import yaml
from forges.azure import Azure
from forges.github import Gitea, GitHub
from forges.jobs import FILES, VERSION, run_steps, serving, steps_of
from forges.mock import REPO, token
from support import BINARY, FLAWED, RIGS, ROOT, Sandbox
from test_forges import forge, only, team  # noqa: F401

# ruff: noqa: F811

NAME = f"sidelong-v{VERSION}-{platform.machine()}-unknown-linux-gnu"


class Release:
    """Its binary is a script that starts the one under test, which is too large to pack quickly."""

    def __init__(self, folder):
        self.folder = folder / f"owner/sidelong/releases/download/v{VERSION}"
        self.folder.mkdir(parents=True)
        self.archive, self.sums = self.folder / f"{NAME}.tar.gz", self.folder / "SHA256SUMS"
        self.publish(f'exec "{BINARY}" "$@"')

    def publish(self, script):
        program = self.folder / "sidelong"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        with tarfile.open(self.archive, "w:gz") as archive:
            archive.add(program, f"{NAME}/sidelong")
        self.sums.write_text(f"{sha256(self.archive)}  {self.archive.name}\n")


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def release(tmp_path):
    release = Release(tmp_path / "site")
    with serving(tmp_path / "site") as release.server:
        release.address = f"{release.server}/owner/sidelong/releases/download"
        yield release


def run_job(team, variables):
    forge, values = team.forge, {"SIDELONG_FORGE_TOKEN": token("bot")} | variables
    flags = ["--provider=openai-compatible", f"--base-url={team.model.url}", "--model=scripted"]
    # Bitbucket has one address, which no variable names.
    flags += [f"--set=forge_url={forge.root}"] * (forge.kind == "bitbucket")
    team.box.run("sidelong", "workflow", forge.kind, *flags)
    steps = steps_of(forge.kind, team.box.read(FILES[forge.kind]))
    # The token has to come through the file.
    env = {name: value for name, value in forge.ci(team.box.dir).items() if "TOKEN" not in name}
    if forge.kind == "gitlab":
        env["CI_PROJECT_PATH"] = REPO
    if forge.kind in ("gitlab", "bitbucket"):
        env |= values
    if forge.kind == "azure":
        env |= variables
        checkouts = yaml.safe_load(team.box.read(FILES["azure"]))["jobs"][0]["steps"]
        forge.is_checked_out = any(step.get("checkout") == "self" for step in checkouts)
    own_tokens = {"token": token("bot"), "AccessToken": token("bot")}
    return run_steps(team.box, steps, env, values | own_tokens)


def test_the_job_fetches_the_binary_and_its_exit_status_is_the_gate(forge, team, release):
    team.push({"stats.py": FLAWED})
    done = run_job(
        team, {"SIDELONG_RELEASES": release.address, "SIDELONG_SHA256": sha256(release.sums)}
    )
    assert (done.returncode, len(forge.inline())) == (1, 1), done.stderr
    assert "Unknown setting" not in done.stderr


def test_with_nothing_published_the_job_fails_and_says_what_to_set(forge, team):
    done = run_job(team, {})
    assert done.returncode == 1 and forge.requests == []
    assert "SIDELONG_RELEASES" in done.stderr and "SIDELONG_SOURCE" in done.stderr


@only(Gitea, Azure)
def test_a_job_stops_at_a_release_that_is_not_the_pinned_one(forge, team, release):
    done = run_job(team, {"SIDELONG_RELEASES": release.address, "SIDELONG_SHA256": "0" * 64})
    assert "does not match SIDELONG_SHA256" in done.stderr and forge.requests == []


def install(box, status, **env):
    return box.run(ROOT / "scripts/install", "../out", env=env, status=status).stderr


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("changed", "does not match its checksum"),
        ("unlisted", "does not match its checksum"),
        ("missing", "could not be fetched from http://127.0.0.1"),
        ("broken", "does not run here"),
    ],
)
def test_a_bad_release_installs_nothing(tmp_path, release, fault, said):
    box, listed = Sandbox(tmp_path), release.sums.read_text()
    release.publish("exit 1")
    if fault == "changed":
        release.sums.write_text(listed)
    if fault == "unlisted":
        release.sums.write_text("")
    if fault == "missing":
        release.archive.unlink()
    assert said in install(box, 1, SIDELONG_RELEASES=release.address)
    assert not (box.dir / "out/bin/sidelong").exists()


def test_a_release_that_does_not_run_leaves_the_installed_one(tmp_path, release):
    box = Sandbox(tmp_path)
    install(box, 0, SIDELONG_RELEASES=release.address)
    release.publish("exit 1")
    install(box, 1, SIDELONG_RELEASES=release.address)
    assert [it.name for it in (box.dir / "out/bin").iterdir()] == ["sidelong"]
    assert VERSION in box.run(box.dir / "out/bin/sidelong", "--version").stdout


def test_a_space_in_the_address_a_capital_checksum_and_cdpath_do_no_harm(tmp_path, release):
    box = Sandbox(tmp_path)
    (tmp_path / "my releases").symlink_to(release.folder.parent)
    env = {
        "SIDELONG_RELEASES": f"file://{tmp_path}/my releases",
        "SIDELONG_SHA256": sha256(release.sums).upper(),
        "CDPATH": ".",
    }
    box.run(ROOT / "scripts/install", "out", env=env)
    assert (box.repo / "out/bin/sidelong").exists()


def test_it_builds_only_when_told_to_and_the_build_sees_no_secret(tmp_path, release):
    box, seen = Sandbox(tmp_path), tmp_path / "seen"
    box.write("../bin/cargo", f'#!/bin/sh\n{{ echo "$@"; env; }} >{seen}\n')
    (box.dir / "bin/cargo").chmod(0o755)
    source = {"SIDELONG_SOURCE": "file:///source", "SIDELONG_API_KEY": "key-of-the-model"}
    install(box, 1)
    install(box, 1, SIDELONG_RELEASES=f"{release.server}/absent", **source)
    install(box, 0, SIDELONG_RELEASES=release.address, **source)
    assert not seen.exists()
    install(box, 0, **source)
    assert f"--root {box.dir}/out --git file:///source --tag v{VERSION} " in seen.read_text()
    assert "key-of-the-model" not in seen.read_text()


def test_the_dockerfile_fetches_with_only_the_files_that_reach_it(tmp_path, release):
    box, context = Sandbox(tmp_path), tmp_path / "context"
    context.mkdir()
    kept = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    subprocess.run(f"cp -r --parents {' '.join(kept)} {context}", shell=True, cwd=ROOT, check=True)
    command = re.search(r"^RUN (.*scripts/install.*)", (ROOT / "Dockerfile").read_text(), re.M)[1]
    steps = [(command.replace("/out", str(tmp_path / "out")), {})]
    assert "BINARY=built" in run_steps(box, steps, {}, {}, context).stderr
    run_steps(box, steps, {"SIDELONG_RELEASES": release.address}, {}, context)
    assert VERSION in box.run(tmp_path / "out/bin/sidelong", "--version").stdout


EVALUATE = """
import { readFileSync } from "node:fs";
import { Evaluator, Lexer, Parser, data } from "@actions/expressions";

const { conditions, context } = JSON.parse(readFileSync(0, "utf8"));
const values = JSON.parse(JSON.stringify(context), data.reviver);
const call = () => new data.BooleanData(false);
const cancelled = { name: "cancelled", minArgs: 0, maxArgs: 0, call };
const results = conditions.map((condition) => {
  const tokens = new Lexer(`!!(${condition})`).lex().tokens;
  const parsed = new Parser(tokens, Object.keys(context), [cancelled]).parse();
  return new Evaluator(parsed, values, new Map([["cancelled", cancelled]])).evaluate().value;
});
console.log(JSON.stringify(results));
"""


def that_run(items, context):
    """The jobs or steps whose condition holds, by GitHub's own evaluator."""
    sent = json.dumps({"conditions": [it.get("if", "true") for it in items], "context": context})
    words = [RIGS / "lint/bin/node", "--input-type=module", "-e", EVALUATE]
    results = subprocess.check_output(words, cwd=RIGS / "github", input=sent.encode())
    return [item for item, holds in zip(items, json.loads(results), strict=True) if holds]


@only(GitHub)
def test_githubs_job_runs_for_writers_and_for_pushes_that_get_secrets(forge, team):
    team.box.run("sidelong", "workflow", "github")
    jobs = yaml.safe_load(team.box.read(FILES["github"]))["jobs"]

    def reviews(name, actor, event):
        context = {"github": {"event_name": name, "actor": actor, "repository": REPO}}
        context["github"]["event"], outputs = event, {}
        if that_run([jobs["commenter"]], context):
            file = team.box.dir / f"{actor}.outputs"
            steps = [(step["run"], step["env"]) for step in jobs["commenter"]["steps"]]
            env = forge.ci(team.box.dir) | {"GITHUB_OUTPUT": str(file)}
            done = run_steps(team.box, steps, env, {"login": actor, "token": token("bot")})
            assert done.returncode == 0, done.stderr
            outputs = dict(line.split("=") for line in file.read_text().splitlines())
        context["needs"] = {"commenter": {"outputs": outputs}}
        return bool(that_run([jobs["review"]], context))

    def push(actor, repo):
        return reviews(
            "pull_request", actor, {"pull_request": {"head": {"repo": {"full_name": repo}}}}
        )

    def comment(actor, association, issue):
        said = {"author_association": association, "user": {"login": actor, "type": "User"}}
        return reviews("issue_comment", actor, {"issue": issue, "comment": said})

    assert push("author", REPO)
    assert not push("author", "author/fork") and not push("dependabot[bot]", REPO)
    on_pull_request = {"pull_request": {"url": forge.url}}
    assert comment("maintainer", "MEMBER", on_pull_request) and forge.requests == []
    assert not comment("maintainer", "MEMBER", {})
    # A private member of the organisation looks like any other contributor.
    assert comment("maintainer", "CONTRIBUTOR", on_pull_request)
    assert not comment("outsider", "CONTRIBUTOR", on_pull_request)


@only(GitHub)
def test_the_action_fetches_from_its_own_repository_unless_told_to_build(forge, team, release):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]

    def scripts(builds):
        chosen = that_run(steps, {"inputs": {"build-from-source": builds}, "steps": {}})
        return [(step.get("run", step.get("uses")), step.get("env", {})) for step in chosen]

    assert "cargo install" in str(scripts("true")) and "scripts/install" not in str(scripts("true"))
    fetch, review = scripts("false")
    team.push({"stats.py": FLAWED})
    values = {"token": token("bot"), "provider": "openai-compatible", "base-url": team.model.url}
    env = forge.ci(team.box.dir)
    # The mock has no releases, so for this step the file server stands in for it.
    fetch[1]["GITHUB_SERVER_URL"] = release.server
    leave = f'cd "$HOME"\n{review[0]}', review[1]
    done = run_steps(team.box, [fetch, leave], env, values, ROOT)
    assert done.returncode == 1 and "build-from-source: true" in done.stdout
    values["action_repository"] = "owner/sidelong"
    done = run_steps(team.box, [fetch, leave], env, values, ROOT)
    assert (done.returncode, len(forge.inline())) == (1, 1), done.stderr
