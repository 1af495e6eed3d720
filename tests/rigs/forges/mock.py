"""One pull request on an imitation forge, with a real git repository behind it.

This holds what all forges have. Each subclass gives it one forge's routes, shapes and refusals.
"""

import base64
import gzip
import json
import re
import subprocess
import threading
import time
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

IDS = {"author": 1, "maintainer": 2, "bot": 3, "outsider": 4}
WRITERS = ("maintainer", "bot")
REPO = "team/project"
FORMER = "founder/prototype"


def token(role):
    return f"key-of-the-{role}"


class Refusal(Exception):
    """Its arguments are a status, a message and any headers."""


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)


def route(methods, pattern):
    """`{R}` and `{P}` stand for the routes of the repository and the pull request."""

    def mark(function):
        function.route = methods.split(), pattern
        return function

    return mark


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: dict
    role: str
    arrived: float = field(default_factory=time.monotonic)
    reply: object = None


@dataclass
class Comment:
    id: int
    thread: int
    role: str
    body: str
    commit: str
    path: str | None = None
    side: str = "new"
    line: int | None = None
    start: int | None = None
    review: int | None = None
    resolved: bool = False
    deleted: bool = False


class Mock:
    prefix = ""
    page_size = 100
    git_user = None
    by_id = None
    suggestion = None
    has_drafts = False
    has_reactions = True
    knows_writers = True
    refuses_own_verdict = False
    limited = (429, "Too many requests", {"retry-after": "1"})

    def __init__(self, folder):
        self.bare = folder / "forge" / f"{REPO}.git"
        self.bare.mkdir(parents=True)
        self.git("init", "-q", "--bare")
        self.comments, self.reviews, self.statuses, self.heads = [], [], [], []
        self.verdicts, self.reactions, self.reacted = {}, set(), False
        self.requests, self.refusals, self.faults = [], [], []
        self.intercept = lambda request: None
        self.refused_paths = set()
        self.lock = threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.forge = self
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        self.root = self.origin + self.prefix
        self.url = f"{self.root}/{self.web}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def git(self, *words, sent=None):
        return subprocess.check_output(["git", *words], cwd=self.bare, input=sent)

    def hidden_refs(self, _path):
        """What git's route for this path does not offer."""
        return []

    def pushed(self):
        self.base, self.head = self.git("rev-parse", "main", "feature").decode().split()
        self.heads.append(self.head)
        self.git("update-ref", self.head_ref, self.head)

    def hunks(self, path):
        """For each hunk, the old and the new number of each line."""
        hunks = []
        for line in self.git("diff", "main...feature", "--", path).decode().splitlines():
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
                old, new = map(int, header.groups())
                hunks.append([])
            elif hunks and line[0] in " +-":
                hunks[-1].append((None if line[0] == "+" else old, None if line[0] == "-" else new))
                old, new = old + (line[0] != "+"), new + (line[0] != "-")
        return hunks

    def text(self, path, side="new"):
        return self.git("show", f"{'feature' if side == 'new' else 'main'}:{path}").decode()

    def checked(self, body):
        require(len(body) <= self.max_body, 422, "Body is too long")
        return body

    def add(self, role, body, thread=None, **place):
        require(place.get("path") not in self.refused_paths, self.bad_anchor, "Bad line")
        id = len(self.comments) + 1
        self.comments.append(
            Comment(id, thread or id, role, self.checked(body), self.head, **place)
        )
        return self.comments[-1]

    def say(self, role, body, to=None, **place):
        """What a person writes on the forge's pages."""
        if to:
            place = {"thread": to.thread, "path": to.path, "side": to.side, "line": to.line}
        return self.add(role, body, **place)

    def change(self, request, id, body):
        comment = self.comments[int(id) - 1]
        require(comment.role == request.role and not comment.deleted, 403, "Not yours")
        if request.method == "DELETE":
            comment.deleted = True
        else:
            comment.body = self.checked(body)

    def live(self):
        return [it for it in self.comments if not it.deleted]

    def threads(self):
        threads = {}
        for comment in self.live():
            threads.setdefault(comment.thread, []).append(comment)
        return list(threads.values())

    def inline(self, role="bot"):
        return [it for it in self.live() if it.role == role and it.path]

    def conversation(self, role="bot"):
        return [it for it in self.live() if it.role == role and not it.path]

    def page(self, request, items, size="per_page"):
        count = min(int(request.query.get(size, 10)), self.page_size)
        return items[(int(request.query.get("page", 1)) - 1) * count :][:count]

    def react(self, role, is_on):
        self.reacted |= is_on
        (self.reactions.add if is_on else self.reactions.discard)(role)

    def set_status(self, sha, names, state):
        assert self.git("rev-parse", sha).decode().strip() in self.heads
        meanings = dict(zip(names.split(), ("running", "passed", "failed", "failed"), strict=False))
        self.statuses.append(meanings[state])

    def account(self, role):
        """As `trusted_users` names it."""
        return role

    def redirect_if_renamed(self, request):
        """The repository was once FORMER, whose routes lead to those that have its id."""
        former = self.R.replace(REPO, FORMER)
        if request.path.startswith(former):
            location = self.origin + request.path.replace(former, self.by_id)
            status = 301 if request.method == "GET" else self.moved_write
            raise Refusal(status, "Moved", {"location": f"{location}?{urlencode(request.query)}"})
        request.path = request.path.replace(self.by_id, self.R)

    def answer(self, request):
        self.requests.append(request)
        self.intercept(request)
        if self.by_id:
            self.redirect_if_renamed(request)
        for name in dir(type(self)):
            methods, pattern = getattr(getattr(self, name), "route", ((), ""))
            pattern = pattern.replace("{P}", self.P).replace("{R}", self.R)
            if request.method in methods and (found := re.fullmatch(pattern, request.path)):
                request.reply = getattr(self, name)(request, *found.groups())
                return request.reply
        raise AssertionError(f"no route for {request}")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def role(self, required_user=None):
        given = self.headers.get("authorization", "")
        if given.startswith("Basic "):
            user, given = base64.b64decode(given[6:]).decode().split(":", 1)
            require(required_user in (None, user), 401, "Access denied")
        role = next((it for it in IDS if given.removeprefix("Bearer ") == token(it)), None)
        require(role, 401, "Bad credentials")
        return role

    def handle_any(self):
        forge, url = self.server.forge, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            if url.path.endswith(("/info/refs", "/git-upload-pack")):
                return self.upload_pack(forge, sent)
            body, query = json.loads(sent or "{}"), dict(parse_qsl(url.query))
            role = self.role()
            with forge.lock:
                reply = forge.answer(Request(self.command, unquote(url.path), query, body, role))
            self.send(*((204, b"") if reply is None else (200, json.dumps(reply).encode())))
        except Refusal as refusal:
            status, message, *headers = refusal.args
            forge.refusals.append(status)
            self.send(status, json.dumps({"message": message}).encode(), *headers)
        except ConnectionError:
            # A client that has failed on one request drops its others.
            pass
        except Exception:
            forge.faults.append(traceback.format_exc())
            self.send(501, b"")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def upload_pack(self, forge, sent):
        self.role(forge.git_user)
        if FORMER in self.path:
            raise Refusal(301, "Moved", {"location": self.path.replace(FORMER, REPO)})
        hidden = [f"transfer.hideRefs={name}" for name in forge.hidden_refs(self.path)]
        words = [word for setting in hidden for word in ("-c", setting)]
        words += ["upload-pack", "--stateless-rpc", "."]
        if self.command == "GET":
            kind, out = "advertisement", b"001e# service=git-upload-pack\n0000"
            out += forge.git(*words, "--advertise-refs")
        else:
            sent = gzip.decompress(sent) if self.headers.get("content-encoding") else sent
            kind, out = "result", forge.git(*words, sent=sent)
        self.send(200, out, {"content-type": f"application/x-git-upload-pack-{kind}"})

    def send(self, status, body, headers=None):
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(body)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
