"""Each measure, as figures by name. Times are in milliseconds."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial

from editor import Editor, Message
from fixtures import DEBOUNCE, Script, module, now, repository
from support import Sandbox

Figures = dict[str, float]
FILES = {"small.py": 200, "big.py": 2000}
FINDINGS = 50
ROUNDS = 10


def timed(work: Callable[[], object]) -> float:
    start = now()
    work()
    return 1000 * (now() - start)


def p99(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=100)[-1]


def review(sandbox: Sandbox) -> None:
    sandbox.run("sidelong", "review", status=1)


def cached_review(sandbox: Sandbox) -> Figures:
    def git() -> None:
        sandbox.git("status")
        sandbox.git("diff", "main")

    pairs = [(timed(partial(review, sandbox)), timed(git)) for _ in range(15)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    return {"cached review": ours, "  over git status and diff": ours / theirs}


def start(sandbox: Sandbox) -> Figures:
    samples = []
    for _ in range(9):
        started = now()
        with Editor(sandbox) as editor:
            editor.open("small.py")
            samples.append(editor.until_published("small.py", count=FINDINGS) - started)
        time.sleep(0.5)
    return {"start to stored findings": 1000 * statistics.median(samples)}


def toggle_line(editor: Editor, name: str, n: int) -> int:
    return editor.edit(name, (0, 0), (n % 2, 0), "" if n % 2 else "\n")


def keystrokes(editor: Editor, name: str) -> list[float]:
    samples = []
    for n in range(1000):
        typed = now()
        version = toggle_line(editor, name, n)
        samples.append(1000 * (editor.until_published(name, version=version) - typed))
        time.sleep(0.01)
    return samples


def mark(editor: Editor, function: int) -> None:
    line = 5 * function + 2
    editor.edit("small.py", (line, 8), (line, 9), f"risky(9_{function})")


def round_trips(editor: Editor, script: Script, first: int, shown_before: int) -> Figures:
    """Each of 15 edits, from the function `first` on, gets one more finding."""
    to_request, to_diagnostic = [], []
    for n in range(15):
        script.asked.clear()
        typed = now()
        mark(editor, first + n)
        shown = editor.until_published("small.py", count=shown_before + 1 + n)
        to_request.append(script.asked[0] - typed - DEBOUNCE)
        to_diagnostic.append(shown - script.answered[-1])
        time.sleep(0.5)
    return {
        "end of pause to request": 1000 * statistics.median(to_request),
        "reply to diagnostic": 1000 * statistics.median(to_diagnostic),
    }


def requests(editor: Editor) -> Figures:
    """Each round starts a review. The first review has started the indexing."""
    at = {"line": 2, "character": 9}
    document = {"textDocument": {"uri": editor.uri("big.py")}}
    action = document | {"range": {"start": at, "end": at}, "context": {"diagnostics": []}}
    asked: dict[str, Message] = {"codeAction": action, "hover": document | {"position": at}}
    samples: dict[str, list[float]] = {name: [] for name in asked}
    for function in range(100, 100 + ROUNDS):
        mark(editor, function)
        for _ in range(100):
            for name, params in asked.items():
                samples[name].append(editor.request(f"textDocument/{name}", params))
            time.sleep(0.005)
    return {f"{name} p99": p99(times) for name, times in samples.items()}


def footprint(editor: Editor, sandbox: Sandbox) -> Figures:
    others = sorted(path for path in sandbox.git("ls-files").splitlines() if "/" in path)
    for name in others[:18]:
        editor.open(name)
    editor.until_quiet()
    figures = {"memory with 20 files open, MB": editor.megabytes()}
    for edits in (50_000, 100_000):
        for n in range(50_000):
            version = toggle_line(editor, "small.py", n)
            if n % 50 == 0:
                editor.until_published("small.py", version=version)
        editor.until_quiet()
        figures[f"  after {edits:,} edits, MB"] = editor.megabytes()
    time.sleep(12)
    figures |= {"  at rest, MB": editor.megabytes(), "  at its peak, MB": editor.megabytes("VmHWM")}
    before = editor.cpu_seconds()
    time.sleep(20)
    return figures | {"CPU at rest, %": 5 * (editor.cpu_seconds() - before)}


def grep(sandbox: Sandbox, script: Script) -> Figures:
    sandbox.git("checkout", "-q", ".")
    sandbox.write("new.py", "x = 1\n")
    script.greps, ours, theirs = True, [], []
    search = ["rg", "no_such_[a-z]+_name", str(sandbox.repo)]
    for _ in range(9):
        sandbox.run("sidelong", "review", "--fresh")
        ours.append(1000 * (script.asked[-1] - script.answered[-2]))
        theirs.append(timed(partial(subprocess.run, search)))
    script.greps = False
    median = statistics.median(ours)
    return {"grep tool": median, "  over ripgrep": median / statistics.median(theirs)}


def growth(script: Script, lines: int, findings: int) -> tuple[float, float]:
    """The time and peak memory of a review that must parse one file, and has its results."""
    with tempfile.TemporaryDirectory() as folder:
        sandbox = repository(folder, script, {"one.py": module(lines // 5)})
        sandbox.write("one.py", module(lines // 5, findings))
        sandbox.run("sidelong", "review", status=1, timeout=600)
        times = []
        for _ in range(5):
            times.append(timed(partial(review, sandbox)))
            sandbox.write("one.py", sandbox.read("one.py") + "\n")
        # GNU time, since a child of this process would start with this process's peak.
        peak = sandbox.run("time", "-f%M", "-qo", "../peak", "sidelong", "review", status=1)
        assert peak.stdout.count("Risky") == findings
        return statistics.median(times[1:]), int(sandbox.read("../peak")) / 1024


def scaling(script: Script) -> Figures:
    (base_time, base_memory), figures = growth(script, 5000, 100), {}
    for name, size in {
        "lines": (50_000, 100),
        "findings": (5000, 1000),
        "both": (50_000, 1000),
    }.items():
        took, memory = growth(script, *size)
        figures[f"ten times {name}: time ratio"] = took / base_time
        figures[f"ten times {name}: memory ratio"] = memory / base_memory
    return figures
