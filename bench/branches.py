"""Measures what a keystroke and a first review cost on real branches of different sizes.

Usage: python3 bench/branches.py RIPGREP GEMINI_CLI LARGE_C_FILE [--only TEXT]. Needs Linux.
The two clones are only read. SIDELONG_BINARY is the binary to measure.
"""

import argparse
import json
import os
import posixpath
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("SIDELONG_BINARY", str(ROOT / "target/release/sidelong"))
sys.path.insert(0, str(ROOT / "tests/rigs"))

from editor import Editor  # noqa: E402
from support import Model, Sandbox, tool_names  # noqa: E402

KEYSTROKES = 31
# One in this many changed source files gets a finding with a fix.
FINDING_EVERY = 10
RENAMED = "packages/core/src/utils/errors.ts"
MOVED_FOLDER, MOVED_FILES = "packages/core/src/utils/", 175

# The scripted model reports the call in each of these. The typing goes after `typed = 1`.
PLANTED = {
    ".rs": "\nfn planted_{n}() -> u64 {{\n    let typed = 1;\n    typed + risky_{n}()\n}}\n",
    ".ts": "\nfunction planted_{n}() {{\n  const typed = 1;\n  return typed + risky_{n}();\n}}\n",
    ".c": "\nlong planted_{n}(void) {{\n    long typed = 1;\n    return typed + risky_{n}();\n}}\n",
}


@dataclass
class Branch:
    project: str
    name: str
    # Makes the branch in an empty sandbox, and returns the file to type in.
    build: Callable[[Sandbox], str]


class Reviewer:
    """The scripted model. `planted` holds the file of each planted function."""

    def __init__(self, planted: list[str]) -> None:
        self.planted = planted

    def __call__(self, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        shown = re.findall(r"typed \+ risky_(\d+)\(\)", json.dumps(request["messages"]))
        numbers = sorted({int(number) for number in shown})
        if "submit_verdicts" in tool_names(request):
            kept = [{"index": n, "verdict": "keep"} for n in range(len(numbers))]
            return "submit_verdicts", {"verdicts": kept}
        findings = [
            {
                "path": self.planted[n],
                "quote": f"typed + risky_{n}()",
                "title": f"risky_{n} is not defined",
                "severity": "high",
                "replacement": "typed",
            }
            for n in numbers
        ]
        return "submit_review", {"summary": "Changes the code.", "findings": findings}


def git(folder: Path, *words: str, given: str = "") -> str:
    command = ["git", "-C", str(folder), *words]
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def copy_commit(sandbox: Sandbox, clone: Path, revision: str) -> None:
    """Commits the files of `revision`, but for those whose content the clone lacks."""
    entries = git(clone, "ls-tree", "-r", "-z", revision).split("\0")[:-1]
    ids = "".join(f"{entry.split()[2]}\n" for entry in entries)
    answers = git(clone, "cat-file", "--batch-check", given=ids).splitlines()
    present = [entry for entry, answer in zip(entries, answers, strict=True) if " blob " in answer]
    sandbox.git("read-tree", "--empty")
    git(sandbox.repo, "update-index", "-z", "--index-info", given="\0".join([*present, ""]))
    sandbox.git("commit", "-q", "--no-verify", "-m", revision)


def last_commits(clone: Path, suffix: str, count: int, sandbox: Sandbox) -> str:
    objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    sandbox.write(".git/objects/info/alternates", objects)
    copy_commit(sandbox, clone, f"HEAD~{count}")
    sandbox.git("branch", "-f", "main")
    copy_commit(sandbox, clone, "HEAD")
    sandbox.git("reset", "-q", "--hard")
    sandbox.git("clean", "-fdq")
    # Every branch of one project is typed in at the same file: its changed one nearest 500 lines.
    changed = git(clone, "diff-tree", "-r", "--name-only", "--diff-filter=M", "HEAD~5", "HEAD")
    sources = [name for name in changed.splitlines() if name.endswith(suffix)]
    sources = [name for name in sources if "test" not in name] or sources
    lengths: dict[str, int] = {name: sandbox.read(name).count("\n") for name in sources}
    return sorted(lengths, key=lambda name: abs(lengths[name] - 500))[0]


def move(sandbox: Sandbox, moves: dict[str, str]) -> None:
    """Moves TypeScript files, and mends every relative import from and to them."""

    def stem(name: str) -> str:
        return re.sub(r"\.[jt]sx?$", "", name)

    stems = {stem(old): stem(new) for old, new in moves.items()}

    def mended(name: str, specifier: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), specifier[1]))
        if target not in stems and name not in moves:
            return specifier[0]
        folder = posixpath.dirname(moves.get(name, name))
        relative = posixpath.relpath(stems.get(target, target), folder)
        return f"'{'' if relative.startswith('../') else './'}{relative}.js'"

    for name in sandbox.git("ls-files", "*.ts", "*.tsx").splitlines():
        text = re.sub(r"'(\.\.?/[^'\n]*)\.js'", partial(mended, name), sandbox.read(name))
        (sandbox.repo / name).unlink()
        sandbox.write(moves.get(name, name), text)


def renamed_file(clone: Path, sandbox: Sandbox) -> str:
    typed_in = last_commits(clone, ".ts", 5, sandbox)
    moves = {RENAMED: RENAMED.replace("errors", "failures")}
    assert (sandbox.repo / RENAMED).exists(), f"the clone has no {RENAMED}"
    move(sandbox, moves)
    return moves.get(typed_in, typed_in)


def moved_folder(clone: Path, sandbox: Sandbox) -> str:
    typed_in = last_commits(clone, ".ts", 5, sandbox)
    names = sandbox.git("ls-files", f"{MOVED_FOLDER}*.ts").splitlines()[:MOVED_FILES]
    assert len(names) == MOVED_FILES, f"{MOVED_FOLDER} has only {len(names)} TypeScript files"
    moves: dict[str, str] = {name: name.replace("/utils/", "/helpers/", 1) for name in names}
    move(sandbox, moves)
    return moves.get(typed_in, typed_in)


def large_file(file: Path, sandbox: Sandbox) -> str:
    sandbox.write("large.c", file.read_text())
    sandbox.commit("Add the file")
    sandbox.git("branch", "-f", "main")
    return "large.c"


def plant(sandbox: Sandbox, typed_in: str) -> list[str]:
    """Adds the functions that the model reports, commits all, and returns the file of each."""
    suffix = Path(typed_in).suffix
    sandbox.git("add", "-A")
    changed = sandbox.git("diff", "--cached", "--name-only", "--diff-filter=AM", "main")
    others = [name for name in changed.splitlines() if name.endswith(suffix) and name != typed_in]
    planted = others[::FINDING_EVERY] + [typed_in] * 3
    for n, name in enumerate(planted):
        sandbox.write(name, sandbox.read(name) + PLANTED[suffix].format(n=n))
    sandbox.commit("Plant findings")
    time.sleep(1)  # Git reads again each file that is as new as its index.
    sandbox.git("status")
    return planted


def cpu_seconds(pid: int) -> float:
    """Of a process, its threads and its children, running or ended."""
    try:
        # Linux's id for the CPU clock of another process, as `clock_getcpuclockid` makes it.
        own = time.clock_gettime(~pid << 3 | 2)
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0
    ended = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return own + ended + sum(cpu_seconds(child) for child in children(pid))


def children(pid: int) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


def settled(pid: int, window: float) -> float:
    """Waits for `window` seconds in which the process all but rests, and returns its CPU time."""
    before = cpu_seconds(pid)
    while True:
        time.sleep(window)
        after = cpu_seconds(pid)
        if after - before < 0.01 * window:
            return after
        before = after


def keystroke_milliseconds(sandbox: Sandbox, name: str) -> float:
    lines = sandbox.read(name).split("\n")
    line = max(n for n, text in enumerate(lines) if text.endswith("typed = 1;"))
    samples = []
    with Editor(sandbox) as editor:
        editor.open(name)
        editor.until(
            lambda message: (
                message.get("params", {}).get("uri") == editor.uri(name)
                and len(message["params"]["diagnostics"]) >= 3
            )
        )
        before = settled(editor.process.pid, 1)
        for n in range(KEYSTROKES):
            place = (line, len(lines[line]) - 1 + n)
            editor.until_published(name, version=editor.edit(name, place, place, str(n % 10)))
            # The refresh starts after a gap in the typing.
            time.sleep(0.3)
            after = settled(editor.process.pid, 0.2)
            samples.append(1000 * (after - before))
            before = after
    return statistics.median(samples)


def first_review(sandbox: Sandbox) -> tuple[float, dict[str, Any]]:
    """Its CPU time in milliseconds, and its report."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = sandbox.run("sidelong", "review", "--format=json", status=1, timeout=1800)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    report = json.loads(done.stdout)
    assert report["status"] == "complete", report["rationale"]
    assert any(finding["fix"] for finding in report["findings"]), "no fix was stored"
    return 1000 * seconds, report


def measure(branch: Branch) -> tuple[float, float, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        typed_in = branch.build(sandbox)
        model = Model(Reviewer(plant(sandbox, typed_in)))
        limits = ("daily_token_budget", "review_token_budget", "max_diff_tokens")
        # The pause is so long that the typing sends nothing.
        sandbox.write(
            "../home/.config/sidelong/config.toml",
            f"provider = 'openai-compatible'\nbase_url = '{model.url}'\ndebounce_ms = 600000\n"
            + "".join(f"{name} = 99000000\n" for name in limits),
        )
        review, report = first_review(sandbox)
        keystroke = keystroke_milliseconds(sandbox, typed_in)
        model.server.shutdown()
        return keystroke, review, report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ripgrep", type=Path, help="a clone of BurntSushi/ripgrep")
    parser.add_argument("gemini_cli", type=Path, help="a clone of google-gemini/gemini-cli")
    parser.add_argument("c_file", type=Path, help="a C file of about 13,700 lines")
    parser.add_argument("--only", default="", help="a pattern for the names of the rows to run")
    args = parser.parse_args()
    clones = [("ripgrep", args.ripgrep, ".rs"), ("gemini-cli", args.gemini_cli, ".ts")]
    branches = [
        Branch(project, f"{count} commits", partial(last_commits, clone, suffix, count))
        for project, clone, suffix in clones
        for count in (5, 50, 500)
    ] + [
        Branch("gemini-cli", "a file renamed", partial(renamed_file, args.gemini_cli)),
        Branch("gemini-cli", "a folder moved", partial(moved_folder, args.gemini_cli)),
        Branch("C", "one large file", partial(large_file, args.c_file)),
    ]

    row = "{:28}{:>7}{:>10}{:>14}{:>9}{:>11}{:>14}{:>17}"
    heads = ("files", "findings", "keystroke ms", "over 5", "review ms", "input tokens")
    print(row.format("CPU time, with children", *heads, "ms/1,000 tokens"))
    of_five: dict[str, float] = {}
    for branch in branches:
        name = f"{branch.project}, {branch.name}"
        if not re.search(args.only, name):
            continue
        keystroke, review, report = measure(branch)
        if branch.name == "5 commits":
            of_five[branch.project] = keystroke
        ratio = f"{keystroke / of_five[branch.project]:.2f}" if branch.project in of_five else "-"
        tokens = report["usage"]["input_tokens"]
        sizes = (len(report["files"]), len(report["findings"]))
        costs = (f"{review:,.0f}", f"{tokens:,}", f"{1000 * review / tokens:.1f}")
        print(row.format(name, *sizes, f"{keystroke:.1f}", ratio, *costs), flush=True)


if __name__ == "__main__":
    main()
