"""Drives the release binary over real LSP with a scripted model, and prints each figure.

Usage: python3 bench/run.py [--repository DIR] [--plot FILE]. Needs Linux, ripgrep and GNU time.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("SIDELONG_BINARY", str(ROOT / "target/release/sidelong"))
sys.path.insert(0, str(ROOT / "tests/rigs"))

import measures  # noqa: E402
from editor import Editor  # noqa: E402
from fixtures import Script, module, repository  # noqa: E402
from measures import FILES, FINDINGS, Figures  # noqa: E402
from support import Sandbox  # noqa: E402

Curves = dict[str, list[float]]


def show(figures: Figures) -> None:
    for name, value in figures.items():
        print(f"  {name:40}{value:9.2f}", flush=True)


def measure(sandbox: Sandbox, script: Script) -> Curves:
    with Editor(sandbox) as editor:
        editor.open("small.py")
        measures.mark(editor, 150)
        editor.until_published("small.py", count=1)
        editor.until_quiet()
        show(measures.round_trips(editor, script, 160, 1))
    # So that the index is built again while requests are timed.
    shutil.rmtree(sandbox.home / ".local/state/sidelong")
    for name, functions in FILES.items():
        sandbox.write(name, module(functions, FINDINGS))
    for name in FILES:
        sandbox.run("sidelong", "review", name, status=1)
    show(measures.cached_review(sandbox))
    show(measures.start(sandbox))
    with Editor(sandbox) as editor:
        for name in FILES:
            editor.open(name)
            editor.until_published(name, count=FINDINGS)
        time.sleep(1)
        curves = {
            f"{5 * size:,} lines": measures.keystrokes(editor, it) for it, size in FILES.items()
        }
        show({f"keystroke p99, {name}": measures.p99(times) for name, times in curves.items()})
        show(measures.requests(editor))
        editor.until_quiet()
        crowded = measures.round_trips(editor, script, 60, FINDINGS + measures.ROUNDS)
        show({f"{name}, 110 open": value for name, value in crowded.items()})
        show(measures.footprint(editor, sandbox))
    show(measures.grep(sandbox, script))
    return curves


def plot(curves: Curves, file: str) -> None:
    from matplotlib import pyplot

    _, axes = pyplot.subplots(figsize=(6, 2.6), layout="tight")
    for name, samples in curves.items():
        axes.ecdf(samples, label=name)
    axes.axvline(5, color="grey", linestyle=":", label="target for p99")
    axes.set(
        xlabel="Keystroke to moved diagnostics, ms", ylabel="Share of keystrokes", xscale="log"
    )
    axes.legend()
    pyplot.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository", type=Path, help="use these files, not generated ones")
    parser.add_argument("--sizes", default="500,5000,50000", help="files in each repository")
    parser.add_argument("--plot")
    args = parser.parse_args()
    # Or else the scripted model could keep the thread that notes arrivals waiting for 5 ms.
    sys.setswitchinterval(0.0002)
    script, curves = Script(), {}
    base = {name: module(functions) for name, functions in FILES.items()}
    for size in [0] if args.repository else map(int, args.sizes.split(",")):
        print(args.repository or f"{size:,} files", "(times in ms)")
        with tempfile.TemporaryDirectory() as folder:
            curves = measure(repository(folder, script, base, size, args.repository), script)
    if args.plot:
        plot(curves, args.plot)
    print("One file of 5,000 lines and 100 findings, against a larger one")
    show(measures.scaling(script))


if __name__ == "__main__":
    main()
