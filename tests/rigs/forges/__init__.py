"""What the pull request suites share: a change with findings, a model's script and the service."""

import hashlib
import hmac
import json
import re
import subprocess
import urllib.error
import urllib.request

from support import DIVISION, free_port, reporting, tool_names, until

SECRET = "shared-with-the-forge"
FIRST = "def first(values):\n    found = values[1]\n    return found\n"
SKIPS = {
    "path": "pick.py",
    "quote": "found = values[1]",
    "severity": "high",
    "category": "correctness",
    "title": "Takes the second item for the first",
    "detail": "Lists count from 0, so a list of one item raises IndexError.",
}
CONVINCING = "Every caller rejects an empty list first."
WEAK = "It looks fine to me."


def code(request):
    """The present lines that a request shows, without the quotes of earlier findings."""
    return "\n".join(re.findall(r"^ *\d+[+ ]\|.*", request["messages"][1]["content"], re.M))


def reviewer(findings=(DIVISION, SKIPS)):
    """Reports the findings that it is shown, and withdraws one for the convincing objection."""

    def script(request):
        if "submit_verdicts" in tool_names(request) and CONVINCING in json.dumps(request):
            verdict = {"index": 0, "verdict": "refute", "reason": "The callers do check."}
            return "submit_verdicts", {"verdicts": [verdict]}
        return reporting([it for it in findings if it["quote"] in code(request)])(request)

    return script


def call(method, url, body=None, headers=None):
    """The status and the reply, which is parsed if it is JSON."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content-type": "application/json"} | (headers or {})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(urllib.request.Request(url, data, headers, method=method), timeout=60)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        text = reply.read().decode()
        is_json = text and "json" in reply.headers.get("content-type", "")
        return reply.status, json.loads(text) if is_json else text


def answers(url):
    try:
        return call("GET", url)[0] == 200
    except OSError:
        return False


def signature(body, secret=SECRET):
    return hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


class Service:
    """`sidelong serve`, outside any repository and with a state folder of its own."""

    def __init__(self, box, kind, root, token, *flags):
        address = f"127.0.0.1:{free_port()}"
        self.url, self.box = f"http://{address}", box
        self.words = ["sidelong", "serve", "--listen", address, *flags]
        self.words += [f"--set=forge={kind}", f"--set=forge_url={root}"]
        self.env = box.env | {
            "SIDELONG_FORGE_TOKEN": token,
            "SIDELONG_WEBHOOK_SECRET": SECRET,
            "SIDELONG_STATE_DIR": str(box.dir / "service"),
        }

    def start(self):
        self.process = subprocess.Popen(self.words, cwd=self.box.home, env=self.env)
        until("the service", lambda: answers(f"{self.url}/health"))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def deliver(self, body, headers):
        return call("POST", f"{self.url}/webhook", body, headers)[0]

    def jobs(self):
        return call("GET", f"{self.url}/health")[1]["jobs"]

    def settle(self):
        until("an empty queue", lambda: self.jobs() == 0)
