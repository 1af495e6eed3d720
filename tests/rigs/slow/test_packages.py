"""The packages of the binary under test, each installed by its own tool with no Rust on PATH."""

import base64
import hashlib
import json
import shutil
import signal
import subprocess
import tarfile

import pytest
from forges import SECRET, answers, call
from forges.jobs import FILES, VERSION, run_steps, serving, steps_of
from support import BINARY, FLAWED, RIGS, ROOT, TITLE, Model, Sandbox, free_port, until
from test_gitea import Project, gitea  # noqa: F401
from test_package import package, write_binaries

# ruff: noqa: F811

TOOLS = RIGS / "packages/bin"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The binaries for macOS and Windows are stand-ins, which an installer has to pass over."""
    folder = tmp_path_factory.mktemp("packages")
    done = package(folder / "out", "--binary", BINARY, *write_binaries(folder)[2:])
    assert done.returncode == 0, done.stderr
    return folder / "out"


def bare(box):
    (box.dir / "bin/sidelong").unlink()
    box.env["PATH"] = f"{box.dir / 'bin'}:/usr/bin:/bin"
    assert not any(shutil.which(name, path=box.env["PATH"]) for name in ("cargo", "sidelong"))
    return box


def runs_the_demo(box, *command):
    return "4 open findings" in box.run(*command, "demo", box.dir / "demo").stdout


def test_twine_takes_the_wheels(out):
    subprocess.run([TOOLS / "twine", "check", "--strict", *out.glob("*.whl")], check=True)


def test_uvx_runs_the_wheel(out, tmp_path):
    flags = ["--no-index", "--find-links", out, "--python", TOOLS / "python"]
    assert runs_the_demo(bare(Sandbox(tmp_path)), TOOLS / "uvx", *flags, "sidelong")


def pipx(box, out, before, after=()):
    """Runs pipx offline, with the wheel between these arguments."""
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(out), "UV_OFFLINE": "1"}
    [wheel] = out.glob("*manylinux*.whl")
    return box.run(TOOLS / "pipx", *before, wheel, *after, env=env)


def test_pipx_installs_the_wheel(out, tmp_path):
    box = bare(Sandbox(tmp_path))
    pipx(box, out, ["install"])
    assert runs_the_demo(box, box.home / ".local/bin/sidelong")


def test_setup_warns_under_pipx_run(out, tmp_path):
    setup = ["sidelong", "setup", "pre-commit", "--yes"]
    done = pipx(bare(Sandbox(tmp_path)), out, ["run", "--spec"], setup)
    assert "is not on PATH" in done.stderr


@pytest.fixture
def with_npm(out, tmp_path):
    """A sandbox whose npm registry is on loopback and has our packages alone."""
    box, folder = bare(Sandbox(tmp_path)), tmp_path / "registry"
    folder.mkdir()
    with serving(folder) as registry:
        for archive in out.glob("*.tgz"):
            with tarfile.open(archive) as opened:
                manifest = json.load(opened.extractfile(opened.next()))
            digest = base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
            dist = {"tarball": f"{registry}/{archive.name}", "integrity": f"sha512-{digest}"}
            listing = {"name": manifest["name"], "dist-tags": {"latest": VERSION}}
            listing["versions"] = {VERSION: manifest | {"dist": dist}}
            (folder / manifest["name"]).write_text(json.dumps(listing))
            (folder / archive.name).symlink_to(archive)
        (box.home / ".npmrc").write_text(f"registry={registry}\naudit=false\nupdate-notifier=false")
        box.add_to_path(RIGS / "lint/bin")
        box.write("package.json", "{}")
        yield box


def test_npx_runs_the_package(with_npm):
    assert runs_the_demo(with_npm, "npx", "--yes", "sidelong")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGQUIT])
def test_npm_installs_one_binary_whose_status_and_signals_pass_through(with_npm, stop):
    box, address = with_npm, f"127.0.0.1:{free_port()}"
    box.run("npm", "install", "sidelong")
    assert len(list(box.repo.glob("node_modules/sidelong-*"))) == 1
    command = box.repo / "node_modules/.bin/sidelong"
    box.run(command, "--no-such-flag", status=2)

    forge = ["--set=forge=gitea", f"--set=forge_url=http://{address}"]
    env = box.env | {"SIDELONG_FORGE_TOKEN": "unused", "SIDELONG_WEBHOOK_SECRET": SECRET}
    service = subprocess.Popen(
        [command, "serve", "--listen", address, *forge], env=env, cwd=box.home
    )
    try:
        until("the service", lambda: answers(f"http://{address}/health"))
    finally:
        service.send_signal(stop)
        service.wait(60)
    assert not answers(f"http://{address}/health")


def test_npm_without_optional_dependencies_says_what_is_missing(with_npm):
    with_npm.run("npm", "install", "--omit=optional", "sidelong")
    said = with_npm.run(with_npm.repo / "node_modules/.bin/sidelong", status=2).stderr
    assert "optional dependencies" in said


@pytest.fixture(scope="module")
def home(gitea, out, tmp_path_factory):
    """Our repository on a real Gitea. This version has a release, and the head's has none."""
    project = Project(gitea, tmp_path_factory.mktemp("home"))
    needed = ["Cargo.toml", ".pre-commit-hooks.yaml", "scripts", "src/cli/workflows"]
    subprocess.run(["cp", "-r", "--parents", *needed, project.box.repo], cwd=ROOT, check=True)
    project.push({}, "main")
    wanted = {"tag_name": f"v{VERSION}", "target_commitish": project.head}
    url = f"{project.root}/api/v1/repos/{project.name}/releases"
    until("the push", lambda: call("POST", url, wanted, project.of("author"))[0] == 201)
    [release] = project.api("GET", "releases")
    headers = project.of("author") | {"content-type": "application/octet-stream"}
    for file in [*out.glob("*linux-gnu.tar.gz"), out / "SHA256SUMS"]:
        assets = f"{url}/{release['id']}/assets?name={file.name}"
        assert call("POST", assets, file.read_bytes(), headers)[0] == 201
    project.push({"Cargo.toml": '[package]\nversion = "0.0.0"\n'})
    project.web = f"{project.root}/{project.name}"
    return project


def with_hook(box, repository, rev):
    hooks = [{"repo": repository, "rev": rev, "hooks": [{"id": "sidelong"}]}]
    box.write(".pre-commit-config.yaml", json.dumps({"repos": hooks}))
    box.commit("Add the hook")
    box.run(TOOLS / "pre-commit", "install")
    return bare(box)


def test_pre_commit_fetches_the_binary_and_stops_a_flawed_commit(home, tmp_path):
    box = with_hook(Sandbox(tmp_path, Model()), f"{home.web}.git", f"v{VERSION}")
    box.write("stats.py", FLAWED)
    assert TITLE in box.run("git", "commit", "-am", "Flawed", status=1).stderr
    box.git("checkout", "stats.py")
    box.write("other.py", "ONE = 1\n")
    box.git("add", "other.py")
    # The binary is kept, so nothing is fetched again.
    absent = {"SIDELONG_RELEASES": f"{home.web}/absent"}
    assert "Passed" in box.run("git", "commit", "-m", "Sound", env=absent).stderr


def test_pre_commit_with_no_release_names_the_other_hooks(home, tmp_path):
    box = with_hook(Sandbox(tmp_path), home.web, home.head)
    said = box.run(TOOLS / "pre-commit", "run", status=1).stdout
    assert "v0.0.0/SHA256SUMS could not be fetched" in said and "sidelong-source" in said


def test_the_gitea_workflows_steps_review_a_pull_request_on_a_real_gitea(gitea, home, tmp_path):
    project = Project(gitea, tmp_path)
    project.open({"stats.py": FLAWED})
    flags = ["--provider=openai-compatible", f"--base-url={project.model.url}", "--model=scripted"]
    project.box.run("sidelong", "workflow", "gitea", *flags)
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": project.api("GET", "pulls/1")}))
    env = {
        "GITEA_ACTIONS": "true",
        "GITHUB_SERVER_URL": project.root,
        "GITHUB_REPOSITORY": project.name,
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(event),
    }
    values = {"SIDELONG_FORGE_TOKEN": project.tokens["bot"]}
    values["SIDELONG_RELEASES"] = f"{home.web}/releases/download"
    done = run_steps(project.box, steps_of("gitea", project.box.read(FILES["gitea"])), env, values)
    assert done.returncode == 1, done.stderr
    [comment] = project.inline()
    assert TITLE in comment["body"] and project.status() == "failure"
