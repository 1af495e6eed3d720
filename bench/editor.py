"""The least of an LSP client, which notes when each message arrives."""

import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from support import Sandbox

Message = dict[str, Any]
Position = tuple[int, int]


class Editor:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.count = sandbox, 0
        self.versions: dict[str, int] = {}
        self.messages: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            ["sidelong", "lsp"], env=sandbox.env, stdin=pipe, stdout=pipe
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.seen: dict[Path, float] = {}
        threading.Thread(target=self.read, daemon=True).start()
        self.request("initialize", {"capabilities": {}, "rootUri": sandbox.repo.as_uri()})
        self.send("initialized", {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def read(self) -> None:
        while header := self.output.readline():
            self.output.readline()
            body = self.output.read(int(header.split(b":")[1]))
            self.messages.put((time.perf_counter(), body))

    def send(self, method: str, params: Message, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def until(self, holds: Callable[[Message], bool]) -> float:
        """Returns when the message arrived."""
        while True:
            arrived, body = self.messages.get(timeout=60)
            if holds(json.loads(body)):
                return arrived

    def request(self, method: str, params: Message) -> float:
        """Returns how many milliseconds the answer took."""
        self.count += 1
        sent = time.perf_counter()
        self.send(method, params, id=self.count)
        arrived = self.until(lambda it: it.get("id") == self.count and "method" not in it)
        return 1000 * (arrived - sent)

    def uri(self, name: str) -> str:
        return Path(self.sandbox.repo, name).as_uri()

    def open(self, name: str) -> None:
        self.versions[name] = 0
        item = {"uri": self.uri(name), "languageId": "", "version": 0}
        self.send(
            "textDocument/didOpen", {"textDocument": item | {"text": self.sandbox.read(name)}}
        )

    def edit(self, name: str, start: Position, end: Position, text: str) -> int:
        self.versions[name] += 1
        first, last = ({"line": line, "character": column} for line, column in (start, end))
        document = {"uri": self.uri(name), "version": self.versions[name]}
        changes = [{"range": {"start": first, "end": last}, "text": text}]
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": changes})
        return self.versions[name]

    def until_published(
        self, name: str, version: int | None = None, count: int | None = None
    ) -> float:
        def holds(message: Message) -> bool:
            params = message.get("params", {})
            return (
                params.get("uri") == self.uri(name)
                and version in (None, params.get("version"))
                and count in (None, len(params["diagnostics"]))
            )

        return self.until(holds)

    def until_quiet(self) -> None:
        """Waits for background work, such as indexing, to end."""
        while True:
            before = self.cpu_seconds()
            time.sleep(1)
            if self.cpu_seconds() - before < 0.01:
                return

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        seconds = {task: int(task.read_text().split()[0]) / 1e9 for task in tasks}
        # A thread that has ended keeps the time that it was last seen with.
        self.seen |= seconds
        return sum(self.seen.values())

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024
