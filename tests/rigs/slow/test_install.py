"""Both ways to install give a binary that runs the demo outside the checkout."""

import os
import subprocess
import tarfile

import pytest
from support import ROOT, Sandbox


def cargo(*words):
    subprocess.run(["cargo", *map(str, words), "--offline", "--locked"], cwd=ROOT, check=True)


@pytest.mark.parametrize("way", ["git", "crate"])
def test_the_installed_binary_runs_the_demo(tmp_path, way):
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    source = ["--git", ROOT.as_uri(), "sidelong"]
    if way == "crate":
        cargo("package", "--no-verify", "--allow-dirty")
        with tarfile.open(max(target.glob("package/*.crate"), key=os.path.getmtime)) as crate:
            crate.extractall(tmp_path / "crate", filter="data")
        source = ["--path", next((tmp_path / "crate").iterdir())]
    # `--offline` would also refuse a git address on this machine.
    words = ["install", "--locked", "--debug", "--target-dir", target, "--root", tmp_path, *source]
    subprocess.run(["cargo", *map(str, words)], check=True)
    demo = Sandbox(tmp_path / "user").run(tmp_path / "bin/sidelong", "demo", tmp_path / "demo")
    assert "4 open findings" in demo.stdout
