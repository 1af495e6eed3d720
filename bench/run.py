"""Drives the release binary over real LSP with a scripted model, and prints each figure.

Usage: python bench/run.py [--repository DIR] [--plot FILE]. Needs Linux, git and ripgrep.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("SIDELONG_BINARY", str(ROOT / "target/release/sidelong"))
sys.path.insert(0, str(ROOT / "tests/rigs"))

from editor import Editor  # noqa: E402
from support import Model, Sandbox, tool_names  # noqa: E402

now = time.perf_counter
DEBOUNCE = 0.3


def module(functions, marked=0, seed=0):
    """Five lines a function. The first `marked` hold a line that the script reports."""
    body = "def f{n}(x):\n    y = x + {n}\n    z = {z}\n    return y * z\n\n"
    return "".join(
        body.format(n=n, z=f"risky({seed}_{n})" if n < marked else "2") for n in range(functions)
    )


class Script:
    """Reports each marked line, or asks for one grep first. Notes when it was asked."""

    def __init__(self):
        self.asked, self.answered, self.greps = [], [], False

    def __call__(self, request):
        self.asked.append(now())
        if self.greps and len(request["messages"]) == 2:
            reply = "grep", {"pattern": "no_such_[a-z]+_name"}
        elif "submit_verdicts" in tool_names(request):
            reply = "submit_verdicts", {"verdicts": [{"index": 0, "verdict": "keep"}]}
        else:
            lines = request["messages"][1]["content"].splitlines()
            quotes = [it.split("|", 1)[1].strip() for it in lines if "+|    z = risky" in it]
            found = [{"quote": it, "title": "Risky", "severity": "high"} for it in quotes]
            reply = "submit_review", {"findings": found}
        self.answered.append(now())
        return reply


def sandbox_of(folder, model, files, source=None):
    sandbox = Sandbox(folder, files={"big.py": module(2000), "small.py": module(200)})
    sandbox.configure(
        f"provider = 'openai-compatible'\nbase_url = '{model.url}'\ndaily_token_budget = 99000000"
    )
    if source:
        shutil.copytree(source, sandbox.repo / "given", ignore=shutil.ignore_patterns(".git"))
    for n in range(files):
        sandbox.write(f"p{n // 100}/m{n}.py", module(4) + f"NAME = {n}\n")
    sandbox.git("checkout", "-q", "main")
    sandbox.commit("Fill")
    sandbox.git("checkout", "-q", "-B", "feature")
    time.sleep(1)  # Git reads again each file that is as new as its index.
    sandbox.git("status")
    return sandbox


def ms(samples, percentile=50):
    return 1000 * sorted(samples)[min(len(samples) - 1, len(samples) * percentile // 100)]


def timed(work, times):
    samples = []
    for _ in range(times):
        start = now()
        work()
        samples.append(now() - start)
    return samples


def keystrokes(editor, name, count):
    samples = []
    for n in range(count):
        start = now()
        version = editor.edit(name, (0, 0), (n % 2, 0), "" if n % 2 else "\n")
        samples.append(editor.until_published(name, version=version) - start)
        time.sleep(0.01)
    return samples


def measure(sandbox, script):
    figures, curves = {}, {}
    for name, functions in (("big.py", 2000), ("small.py", 200)):
        sandbox.write(name, module(functions, marked=25))
    sandbox.run("sidelong", "review", status=1)
    for name, functions in (("big.py", 2000), ("small.py", 200)):
        sandbox.write(name, module(functions, marked=50))
    sandbox.run("sidelong", "review", "--concurrency=1", "big.py", status=1)
    sandbox.run("sidelong", "review", "--concurrency=1", "small.py", status=1)

    def git():
        sandbox.git("status")
        sandbox.git("diff", "main")

    pairs = [
        timed(lambda: sandbox.run("sidelong", "review", status=1), 1) + timed(git, 1)
        for _ in range(9)
    ]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    figures["cached review, ms"], figures["  over git status and diff"] = 1000 * ours, ours / theirs

    starts = []
    for _ in range(5):
        start = now()
        with Editor(sandbox) as editor:
            editor.open("small.py")
            starts.append(editor.until_published("small.py", count=50) - start)
    figures["start to stored findings, ms"] = ms(starts)

    with Editor(sandbox) as editor:
        for name in ("big.py", "small.py"):
            editor.open(name)
            editor.until_published(name, count=50)
        time.sleep(1)
        for name, lines in (("small.py", "1,000"), ("big.py", "10,000")):
            curves[f"{lines} lines"] = keystrokes(editor, name, 500)
            figures[f"keystroke p99, {lines} lines, ms"] = ms(curves[f"{lines} lines"], 99)

        to_request, to_diagnostic = [], []
        for n in range(9):
            time.sleep(0.5)
            script.asked.clear()
            line, typed = 5 * (60 + n) + 2, now()
            editor.edit("small.py", (line, 8), (line, 9), f"risky(9_{n})")
            shown = editor.until_published("small.py", count=51 + n)
            to_request.append(script.asked[0] - typed - DEBOUNCE)
            to_diagnostic.append(shown - script.answered[-1])
        figures["end of pause to request, ms"] = ms(to_request)
        figures["reply to diagnostic, ms"] = ms(to_diagnostic)

        at = {"line": 2, "character": 9}
        document = {"textDocument": {"uri": editor.uri("big.py")}}
        action = document | {"range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        hover = document | {"position": at}
        editor.edit("small.py", (502, 8), (502, 9), "risky(8_8)")
        for name, params in (("codeAction", action), ("hover", hover)):
            samples = timed(lambda: editor.request(f"textDocument/{name}", params), 1000)  # noqa: B023
            figures[f"{name} p99, ms"] = ms(samples, 99)

        others = sorted(path for path in sandbox.git("ls-files").splitlines() if "/" in path)
        for name in others[:18]:
            editor.open(name)
        editor.until_quiet()
        figures["memory with 20 files open, MB"] = editor.megabytes()
        for n in range(100_000):
            version = editor.edit(others[0], (0, 0), (n % 2, 0), "" if n % 2 else "\n")
            if version % 500 == 0:
                editor.request("textDocument/hover", hover)
        editor.until_quiet()
        figures["  after 100,000 edits, MB"] = editor.megabytes()
        before = editor.cpu_seconds()
        time.sleep(10)
        figures["CPU at rest, %"] = 10 * (editor.cpu_seconds() - before)

    script.greps, greps, ripgreps = True, [], []
    sandbox.git("checkout", "-q", ".")
    sandbox.write("new.py", "x = 1\n")
    for _ in range(5):
        sandbox.run("sidelong", "review", "--fresh")
        greps.append(script.asked[-1] - script.answered[-2])
        search = ["rg", "no_such_[a-z]+_name", sandbox.repo]
        ripgreps += timed(lambda: subprocess.run(search, check=False), 1)  # noqa: B023
    script.greps = False
    figures["grep tool, ms"], figures["  over ripgrep"] = ms(greps), ms(greps) / ms(ripgreps)
    return figures, curves


def plot(curves, file):
    from matplotlib import pyplot

    _, axes = pyplot.subplots(figsize=(6, 2.6), layout="tight")
    for name, samples in curves.items():
        axes.ecdf([1000 * sample for sample in samples], label=name)
    axes.axvline(5, color="grey", linestyle=":", label="target for p99")
    axes.set(
        xlabel="Keystroke to moved diagnostics, ms", ylabel="Share of keystrokes", xscale="log"
    )
    axes.legend()
    pyplot.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository", help="measure with these files, not generated ones")
    parser.add_argument("--sizes", default="500,50000", help="files in each generated repository")
    parser.add_argument("--plot")
    args = parser.parse_args()
    script = Script()
    model = Model(script)
    for size in [0] if args.repository else map(int, args.sizes.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            figures, curves = measure(sandbox_of(folder, model, size, args.repository), script)
        print(args.repository or f"{size} files")
        print("".join(f"  {name:40}{value:9.2f}\n" for name, value in figures.items()), flush=True)
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
