"""Measures what a dismissal hides when no verifier is asked.

Usage: python3 bench/dismissals.py PAIRS [--title CUT] [--detail rest|whole] [--swap]
PAIRS has one JSON object a line: {"pr": ..., "a": {"text": ...}, "b": {"text": ...}, "same": true}.
The model reports `a` on a line, that is dismissed, and a fresh review reports `b` on the same line.
SIDELONG_BINARY is the binary to measure.
"""

import argparse
import json
import os
import random
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("SIDELONG_BINARY", str(ROOT / "target/release/sidelong"))
sys.path.insert(0, str(ROOT / "tests/rigs"))

from support import Model, Sandbox  # noqa: E402

# Each dismissed comment has a file of its own. This many stay below the limit for one reply.
FILES_AT_ONCE = 50
HALVES = 200
QUOTE = "return step_{n}(item)"

TITLES: dict[str, Callable[[str], str]] = {
    "sentence": lambda text: re.split(r"(?<=[.!?])\s", text)[0],
    "80": lambda text: text[:80],
    "100": lambda text: text[:100],
    "whole": lambda text: text,
}


@dataclass
class Pair:
    pr: str
    dismissed: str
    reported: str
    same: bool


class Reviewer:
    """The scripted model. `comments` holds what it says of each file."""

    def __init__(self, title: str, detail: str) -> None:
        self.title, self.detail = TITLES[title], detail
        self.comments: dict[int, str] = {}
        self.url: str = Model(self).url

    def __call__(self, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        shown = re.findall(r"\|    return step_(\d+)", request["messages"][1]["content"])
        findings = [self.finding(int(n)) for n in shown if int(n) in self.comments]
        return "submit_review", {"summary": "Adds steps.", "findings": findings}

    def finding(self, n: int) -> dict[str, str]:
        text = self.comments[n]
        title = self.title(text)
        return {
            "path": f"m{n}.py",
            "quote": QUOTE.format(n=n),
            "severity": "high",
            "title": title,
            "detail": text if self.detail == "whole" else text.removeprefix(title),
        }

    def review(self, sandbox: Sandbox, comments: dict[int, str]) -> list[dict[str, Any]]:
        """Returns the findings, with at least one for each comment."""
        self.comments = comments
        done = sandbox.run("sidelong", "review", "--fresh", "--format=json", status=None)
        if done.returncode not in (0, 1):
            sys.exit(f"The review failed: {done.stderr}")
        findings: list[dict[str, Any]] = json.loads(done.stdout)["findings"]
        lost = {f"m{n}.py" for n in comments} - {finding["path"] for finding in findings}
        if lost:
            sys.exit(f"The review has no finding in {sorted(lost)}")
        return findings


def hidden_among(groups: list[list[Pair]], reviewer: Reviewer, folder: str) -> list[Pair]:
    """The pairs of a group share their dismissed comment."""
    sandbox = Sandbox(folder)
    sandbox.configure(
        f"provider = 'openai-compatible'\nbase_url = '{reviewer.url}'\nverify = false\n"
        "daily_token_budget = 99000000"
    )
    state, saved = sandbox.dir / "state", sandbox.dir / "saved"
    sandbox.env["SIDELONG_STATE_DIR"] = str(state)
    for n in range(len(groups)):
        sandbox.write(f"m{n}.py", f"def f{n}(item):\n    {QUOTE.format(n=n)}\n")
    dismissed = {n: group[0].dismissed for n, group in enumerate(groups)}
    for finding in reviewer.review(sandbox, dismissed):
        sandbox.run("sidelong", "dismiss", finding["id"])
    shutil.copytree(state, saved)

    hidden = []
    for turn in range(max(len(group) for group in groups)):
        # So that no pair's outcome depends on an earlier pair.
        shutil.rmtree(state)
        shutil.copytree(saved, state)
        pairs = {n: group[turn] for n, group in enumerate(groups) if turn < len(group)}
        findings = reviewer.review(sandbox, {n: pair.reported for n, pair in pairs.items()})
        shown = {finding["path"] for finding in findings if finding["state"] == "open"}
        hidden += [pair for n, pair in pairs.items() if f"m{n}.py" not in shown]
    return hidden


def read_pairs(file: Path, swap: bool) -> list[Pair]:
    first, second = ("b", "a") if swap else ("a", "b")
    rows = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
    return [Pair(row["pr"], row[first]["text"], row[second]["text"], row["same"]) for row in rows]


def precisions_of_halves(pairs: list[Pair], hidden: list[Pair]) -> list[float]:
    """Over random halves of the pull requests, since the pairs of one are not independent."""
    prs, chance = sorted({pair.pr for pair in pairs}), random.Random(1)
    precisions = []
    for _ in range(HALVES):
        half = set(chance.sample(prs, (len(prs) + 1) // 2))
        outcomes = [pair.same for pair in hidden if pair.pr in half]
        if outcomes:
            precisions.append(sum(outcomes) / len(outcomes))
    return precisions


def share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part} of {whole})" if whole else "undefined (0 of 0)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--title", choices=list(TITLES), default="sentence")
    parser.add_argument("--detail", choices=["rest", "whole"], default="whole")
    parser.add_argument("--swap", action="store_true", help="dismiss b, and then report a")
    args = parser.parse_args()

    pairs = read_pairs(args.pairs, args.swap)
    by_dismissed = defaultdict(list)
    for pair in pairs:
        by_dismissed[pair.dismissed].append(pair)
    # A repository takes as many reviews as its largest group has pairs.
    groups = sorted(by_dismissed.values(), key=len)
    reviewer, hidden = Reviewer(args.title, args.detail), []
    for start in range(0, len(groups), FILES_AT_ONCE):
        with tempfile.TemporaryDirectory() as folder:
            hidden += hidden_among(groups[start : start + FILES_AT_ONCE], reviewer, folder)

    right = sum(pair.same for pair in hidden)
    print("pairs    ", len(pairs))
    print("precision", share(right, len(hidden)))
    print("recall   ", share(right, sum(pair.same for pair in pairs)))
    if halves := precisions_of_halves(pairs, hidden):
        print(f"lowest precision in {len(halves)} halves of the pull requests {min(halves):.3f}")


if __name__ == "__main__":
    main()
