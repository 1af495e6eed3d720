"""`scripts/package`, given the first bytes of an executable for each platform."""

import base64
import hashlib
import json
import re
import subprocess
import sys
import tarfile
import zipfile

import pytest
import yaml
from forges.jobs import VERSION
from support import ROOT

ELF = b"\x7fELF" + bytes(14)
BINARIES = {
    "x86_64-unknown-linux-gnu": ELF + b"\x3e\x00GLIBC_2.2.5\0GLIBC_2.34\0GLIBC_2.9\0",
    "aarch64-unknown-linux-gnu": ELF + b"\xb7\x00GLIBC_2.17\0",
    "x86_64-apple-darwin": b"\xcf\xfa\xed\xfe\x07\x00\x00\x01",
    "aarch64-apple-darwin": b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01",
    "x86_64-pc-windows-msvc": b"MZ" + bytes(126) + b"PE\x00\x00\x64\x86",
}
REPOSITORY = "https://github.com/OWNER/NAME"


def package(out, *words):
    words = [sys.executable, ROOT / "scripts/package", out, *words]
    return subprocess.run(words, capture_output=True, text=True)


def write_binaries(folder):
    for target, content in BINARIES.items():
        (folder / target).write_bytes(content)
    return [folder / target for target in BINARIES]


def read(archive, name):
    if archive.suffix == ".zip":
        return zipfile.ZipFile(archive).read(name)
    with tarfile.open(archive) as opened:
        return opened.extractfile(name).read()


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    (folder / "extensions/zed-extension").mkdir(parents=True)
    (folder / "extensions/zed-extension/extension.toml").write_text("id = 'sidelong'")
    flags = ["--repository", REPOSITORY, "--extensions", folder / "extensions"]
    for name in ("out", "again"):
        done = package(folder / name, "--binary", *write_binaries(folder), *flags)
        assert done.returncode == 0, done.stderr
    return folder / "out"


def test_every_file_has_a_checksum_that_is_the_same_each_time(out):
    subprocess.run(
        ["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=out, check=True
    )
    sums = (out / "SHA256SUMS").read_text()
    assert len(sums.splitlines()) == len(list(out.iterdir())) - 1 == 18
    assert sums == (out.parent / "again/SHA256SUMS").read_text()


@pytest.mark.parametrize(
    ("machine", "target"),
    [
        ("Linux x86_64", "x86_64-unknown-linux-gnu"),
        ("Linux aarch64", "aarch64-unknown-linux-gnu"),
        ("Darwin x86_64", "x86_64-apple-darwin"),
        ("Darwin arm64", "aarch64-apple-darwin"),
        ("MINGW64_NT-10.0-26100 x86_64", "x86_64-pc-windows-msvc"),
    ],
)
def test_the_install_script_takes_each_machines_binary_from_its_archive(
    out, tmp_path, machine, target
):
    (tmp_path / f"v{VERSION}").symlink_to(out)
    # These binaries cannot run, so `mv` keeps a copy and stops the script before it tries them.
    for name, script in {
        "uname": f"echo {machine}",
        "mv": f'cp "$1" {tmp_path}/got; exit 9',
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SIDELONG_RELEASES": tmp_path.as_uri()}
    assert subprocess.run([ROOT / "scripts/install", tmp_path / "to"], env=env).returncode == 9
    assert (tmp_path / "got").read_bytes() == BINARIES[target]


def test_each_wheel_has_its_platforms_tag_and_a_true_record(out):
    wheels = list(out.glob("*.whl"))
    assert {wheel.stem.rpartition("-")[2] for wheel in wheels} == {
        "manylinux_2_34_x86_64",
        "manylinux_2_17_aarch64",
        "macosx_10_12_x86_64",
        "macosx_11_0_arm64",
        "win_amd64",
    }
    for wheel in map(zipfile.ZipFile, wheels):
        *rows, _ = wheel.read(f"sidelong-{VERSION}.dist-info/RECORD").decode().splitlines()
        assert len(rows) == len(wheel.namelist()) - 1
        for name, digest, size in (row.split(",") for row in rows):
            recorded = base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
            assert recorded == hashlib.sha256(wheel.read(name)).digest()
            assert int(size) == len(wheel.read(name))


def test_the_npm_command_depends_on_a_package_for_each_platform(out):
    command = json.loads(read(out / f"sidelong-{VERSION}.tgz", "package/package.json"))
    assert len(command["optionalDependencies"]) == 5
    for name, version in command["optionalDependencies"].items():
        archive = out / f"{name}-{version}.tgz"
        manifest = json.loads(read(archive, "package/package.json"))
        assert name == manifest["name"] == f"sidelong-{manifest['os'][0]}-{manifest['cpu'][0]}"
        assert read(archive, "package/zed-extension/extension.toml")


def test_homebrew_and_mason_name_files_that_the_release_has(out):
    formula = (out / "sidelong.rb").read_text()
    pattern = rf'url "{REPOSITORY}/releases/download/v{VERSION}/(.*)"\n +sha256 "(.*)"'
    downloads = re.findall(pattern, formula)
    assert len(downloads) == 4
    for name, digest in downloads:
        assert hashlib.sha256((out / name).read_bytes()).hexdigest() == digest
    entry = (out / "mason.yaml").read_text().replace("{{ version }}", f"v{VERSION}")
    source = yaml.safe_load(entry)["source"]
    assert source["id"] == f"pkg:github/OWNER/NAME@v{VERSION}"
    assert [read(out / it["file"], it["bin"]) for it in source["asset"]] == [*BINARIES.values()]


def test_without_a_binary_it_packages_what_cargo_builds(tmp_path, monkeypatch):
    built = write_binaries(tmp_path)[0]
    messages = [{"reason": "compiler-artifact", "executable": it} for it in (None, str(built))]
    said = "\n".join(map(json.dumps, messages))
    (tmp_path / "cargo").write_text(f"#!/bin/sh\necho \"$@\" >{tmp_path}/asked\necho '{said}'\n")
    (tmp_path / "cargo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert package(tmp_path / "out").returncode == 0
    assert "--locked --release" in (tmp_path / "asked").read_text()
    assert read(next(tmp_path.glob("out/*linux*.tgz")), "package/sidelong") == built.read_bytes()


def test_no_address_is_made_up(tmp_path):
    done = package(tmp_path / "out", "--binary", write_binaries(tmp_path)[0], "--repository=")
    assert done.returncode == 0 and "No Homebrew formula" in done.stderr
    suffixes = sorted(path.suffix for path in (tmp_path / "out").iterdir())
    assert suffixes == ["", ".gz", ".tgz", ".tgz", ".whl"]


def test_bad_input_is_named_and_nothing_is_written(tmp_path):
    binary = write_binaries(tmp_path)[0]
    cases = {
        "is not an executable": [ROOT / "LICENSE"],
        "No such file": [tmp_path / "absent"],
        "a second binary": [binary, binary],
        "web address": [binary, "--repository", 'git@host:a/"b'],
        "has no files": [binary, "--extensions", tmp_path / "absent"],
    }
    for said, words in cases.items():
        done = package(tmp_path / "out", "--binary", *words)
        assert done.returncode == 1 and said in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()
