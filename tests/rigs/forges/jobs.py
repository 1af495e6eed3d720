"""Runs the shell steps of a CI file as its host would, and serves files on loopback."""

import functools
import re
import subprocess
import tempfile
import threading
import tomllib
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import yaml
from support import ROOT

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
FILES = {
    "github": ".github/workflows/sidelong.yml",
    "gitlab": ".gitlab/sidelong.yml",
    "gitea": ".gitea/workflows/sidelong.yml",
    "bitbucket": "bitbucket-pipelines.yml",
    "azure": ".azure-pipelines/sidelong.yml",
}


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def steps_of(host, text):
    """Each as a script and its own variables. GitLab and Bitbucket run a job in one shell."""
    file = yaml.safe_load(text)
    if host == "gitlab":
        return [("\n".join(file["sidelong"]["script"]), {})]
    if host == "bitbucket":
        return [("\n".join(file["pipelines"]["pull-requests"]["**"][0]["step"]["script"]), {})]
    if host == "azure":
        steps, key = file["jobs"][0]["steps"], "bash"
    else:
        steps, key = file["jobs"]["review"]["steps"], "run"
    return [(step[key], step.get("env", {})) for step in steps if key in step]


def filled(text, values):
    """Expands `${{ a.B || c }}` and `$(A.B)`. `values` has each under its last word."""

    def first_that_is_set(found):
        names = re.findall(r"([\w-]+) *(?:$|\|\|)", found[1] or found[2])
        return next((values[name] for name in names if values.get(name)), "")

    return re.sub(r"\$\{\{(.*?)\}\}|\$\((.*?)\)", first_that_is_set, text)


def run_steps(box, steps, env, values, cwd=None):
    """In a new home, with no sidelong and no Rust on PATH. Returns the last step that ran."""
    home = tempfile.mkdtemp(dir=box.dir)
    clean = {"HOME": home, "TMPDIR": home, "RUNNER_TEMP": home, "PATH": "/usr/bin:/bin"} | env
    for script, own in steps:
        own = {name: filled(value, values) for name, value in own.items()}
        words = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        done = subprocess.run(
            words, cwd=cwd or home, env=clean | own, capture_output=True, text=True, timeout=120
        )
        if done.returncode:
            break
    return done
