"""The least of an LSP client, which notes when each message arrives."""

import json
import queue
import subprocess
import threading
import time
from pathlib import Path


class Editor:
    def __init__(self, sandbox):
        self.sandbox, self.versions, self.count = sandbox, {}, 0
        self.messages = queue.SimpleQueue()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["sidelong", "lsp"], env=sandbox.env, **pipes)
        threading.Thread(target=self.read, daemon=True).start()
        self.request("initialize", {"capabilities": {}, "rootUri": sandbox.repo.as_uri()})
        self.send("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def read(self):
        while header := self.process.stdout.readline():
            self.process.stdout.readline()
            body = self.process.stdout.read(int(header.split(b":")[1]))
            self.messages.put((time.perf_counter(), body))

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def until(self, holds):
        """Returns when the message arrived."""
        while True:
            arrived, body = self.messages.get(timeout=60)
            if holds(json.loads(body)):
                return arrived

    def request(self, method, params):
        self.count += 1
        self.send(method, params, id=self.count)
        self.until(lambda message: message.get("id") == self.count and "method" not in message)

    def uri(self, name):
        return (self.sandbox.repo / name).as_uri()

    def open(self, name):
        self.versions[name] = 0
        item = {"uri": self.uri(name), "languageId": "", "version": 0}
        self.send(
            "textDocument/didOpen", {"textDocument": item | {"text": self.sandbox.read(name)}}
        )

    def edit(self, name, start, end, text):
        self.versions[name] += 1
        start, end = ({"line": line, "character": column} for line, column in (start, end))
        document = {"uri": self.uri(name), "version": self.versions[name]}
        changes = [{"range": {"start": start, "end": end}, "text": text}]
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": changes})
        return self.versions[name]

    def until_published(self, name, version=None, count=None):
        def holds(message):
            params = message.get("params", {})
            return (
                params.get("uri") == self.uri(name)
                and version in (None, params.get("version"))
                and count in (None, len(params["diagnostics"]))
            )

        return self.until(holds)

    def until_quiet(self):
        """Waits for background work, such as indexing, to end."""
        while True:
            before = self.cpu_seconds()
            time.sleep(1)
            if self.cpu_seconds() - before < 0.01:
                return

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        seconds = {task: int(task.read_text().split()[0]) / 1e9 for task in tasks}
        # A thread that has ended keeps the time that it was last seen with.
        self.seen = getattr(self, "seen", {}) | seconds
        return sum(self.seen.values())

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024
