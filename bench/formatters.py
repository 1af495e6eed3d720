"""Reviews a repository's last commits with a scripted model, formats them, and counts the cost.

Usage: python3 bench/formatters.py REPOSITORY COMMITS PATTERN FORMATTER...
For example: python3 bench/formatters.py ../flask 50 '*.py' ruff format --line-length=70

It works in a copy of the files that match the pattern, and gives the formatter those that changed.
"""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("SIDELONG_BINARY", str(ROOT / "target/release/sidelong"))
sys.path.insert(0, str(ROOT / "tests/rigs"))

from restyling import restyle  # noqa: E402
from support import Sandbox  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("commits", type=int)
    parser.add_argument("pattern", help="a git pathspec, such as '*.py'")
    parser.add_argument("formatter", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        sandbox.add_to_path(os.environ["PATH"])
        # Lets rustup find its toolchains, although the sandbox has a home of its own.
        sandbox.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        # Borrowing the objects saves copying the history.
        source = ["-C", str(args.repository.resolve())]
        objects = sandbox.git(
            *source, "rev-parse", "--path-format=absolute", "--git-path", "objects"
        )
        sandbox.write(".git/objects/info/alternates", objects + "\n")
        head, base = sandbox.git(*source, "rev-parse", "HEAD", f"HEAD~{args.commits}").split()
        for commit, branch in ((base, "main"), (head, "feature")):
            sandbox.git("checkout", "-q", "-B", branch)
            sandbox.git("restore", "--source", commit, "--staged", "--worktree", "--", args.pattern)
            sandbox.commit(branch)
        counts = restyle(sandbox, args.formatter, [args.pattern])
    print(json.dumps({"head": head} | dataclasses.asdict(counts)))


if __name__ == "__main__":
    main()
