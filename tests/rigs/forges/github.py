"""GitHub Enterprise, where the bot has the token of Actions, and Gitea, which copies its shapes."""

import json
import time

from .mock import IDS, REPO, WRITERS, Mock, Refusal, require, route, token


class Hub(Mock):
    head_ref = "refs/pull/7/head"
    bad_anchor = 422
    has_drafts = True
    refuses_own_verdict = True

    def user(self, role):
        return {"id": IDS[role], "login": role}

    def shown(self, comment):
        return {"id": comment.id, "user": self.user(comment.role), "body": comment.body}

    @route("GET", "{R}")
    def repository(self, _):
        return {"id": 1, "full_name": REPO}

    @route("GET", "{P}")
    def read(self, _):
        head = {"sha": self.head, "ref": "feature", "repo": {"id": 1}}
        base = {"sha": self.base, "ref": "main", "repo": {"id": 1}}
        about = {"number": 7, "state": "open", "title": "Simplify", "body": None, "labels": []}
        return about | {
            "user": self.user("author"),
            "html_url": self.url,
            "head": head,
            "base": base,
        }

    @route("POST", "{R}/issues/7/comments")
    def comment(self, request):
        return self.shown(self.add(request.role, request.body["body"]))

    @route("GET", "{P}/reviews")
    def list_reviews(self, request):
        return self.page(request, [it for it in self.reviews if it["state"]], self.size)

    def add_review(self, role, state, body=""):
        review = {"id": len(self.reviews) + 1, "user": self.user(role), "state": state}
        self.reviews.append(review | {"body": body, "commit_id": self.head})
        return self.reviews[-1]

    def drafts(self, role):
        return [
            it for it in self.reviews if (it["user"]["id"], it["state"]) == (IDS[role], "PENDING")
        ]

    def submit(self, request, state, places):
        """All or nothing."""
        if state in self.verdict_states:
            require(request.role != "author", 422, "Can not approve your own pull request")
        for body, place in places:
            require(self.checked(body) and place["path"] not in self.refused_paths, 422, "Bad line")
        review = self.add_review(request.role, state, request.body.get("body", ""))
        for body, place in places:
            self.add(request.role, body, review=review["id"], **place)
        if state in self.verdict_states:
            self.verdicts[request.role] = state == "APPROVED"
        return review

    def withdraw(self, request, id, state):
        self.reviews[int(id) - 1]["state"] = state
        self.verdicts.pop(request.role, None)

    @route("POST", r"{R}/statuses/(\w+)")
    def status(self, request, sha):
        require(len(request.body["description"]) <= 140, 422, "The description is too long")
        self.set_status(sha, "pending success failure error", request.body["state"])

    def ci(self, folder):
        event = folder / "event.json"
        event.write_text(json.dumps({"pull_request": {"number": 7}}))
        return {
            "GITHUB_REPOSITORY": REPO,
            "GITHUB_SERVER_URL": self.root,
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(event),
        }

    def delivery(self, is_comment):
        event = {"action": "synchronize", "pull_request": {"number": 7}}
        if is_comment:
            event = {"action": "created", "issue": {"number": 7, "pull_request": {}}}
        return event | {"repository": {"full_name": REPO}}


class GitHub(Hub):
    kind, web, size = "github", f"{REPO}/pull/7", "per_page"
    R = f"/api/v3/repos/{REPO}"
    P = f"{R}/pulls/7"
    max_body = 65_536
    suggestion = "suggestion"
    verdict_states = ("APPROVED", "CHANGES_REQUESTED")
    may_resolve = True
    by_id, moved_write = "/api/v3/repositories/1", 307

    @property
    def limited(self):
        reset = int(time.time()) + 1
        return 403, "Rate limit", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}

    def ci(self, folder):
        own = {"GITHUB_API_URL": f"{self.root}/api/v3", "GITHUB_TOKEN": token("bot")}
        return super().ci(folder) | own

    def user(self, role):
        return {"id": IDS[role], "login": "github-actions[bot]" if role == "bot" else role}

    @route("GET", "/api/v3/user")
    def me(self, request):
        require(request.role != "bot", 403, "Resource not accessible by integration")
        return self.user(request.role)

    @route("GET", r"/api/v3/users/github-actions\[bot\]")
    def app(self, _):
        return self.user("bot")

    @route("GET", "{R}/pulls")
    def find(self, request):
        return [self.read(request)] if request.query["head"] == "team:feature" else []

    @route("GET", "{R}/issues/7/comments")
    def list_conversation(self, request):
        return self.page(request, [self.shown(it) for it in self.live() if not it.path])

    @route("GET", "{P}/comments")
    def list_inline(self, request):
        def shown(it):
            lines = {"line": it.line, "start_line": it.start}
            at = {f"original_{name}": line for name, line in lines.items()}
            at |= {name: line if it.commit == self.head else None for name, line in lines.items()}
            at |= {"path": it.path, "side": "RIGHT" if it.side == "new" else "LEFT"}
            at |= {"in_reply_to_id": it.thread} if it.thread != it.id else {}
            return self.shown(it) | at | {"original_commit_id": it.commit}

        return self.page(request, [shown(it) for it in self.live() if it.path])

    def place(self, at):
        side, start = {"RIGHT": "new", "LEFT": "old"}[at["side"]], at.get("start_line")
        hunks = [{pair[side == "new"] for pair in hunk} for hunk in self.hunks(at["path"])]
        fits = any({at["line"], start or at["line"]} <= hunk for hunk in hunks)
        require(fits and (start or 0) < at["line"], 422, "Line could not be resolved")
        return {"path": at["path"], "side": side, "line": at["line"], "start": start}

    @route("POST", "{P}/reviews")
    def review(self, request):
        require(not self.drafts(request.role), 422, "User can only have one pending review")
        assert request.body["commit_id"] == self.head
        states = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED"}
        states["REQUEST_CHANGES"] = "CHANGES_REQUESTED"
        places = [(it["body"], self.place(it)) for it in request.body.get("comments", [])]
        return self.submit(request, states[request.body["event"]], places)

    @route("PUT", r"{P}/reviews/(\d+)/dismissals")
    def dismiss(self, request, id):
        self.withdraw(request, id, "DISMISSED")

    @route("POST", "{P}/comments")
    def one_inline(self, request):
        return self.shown(self.add(request.role, request.body["body"], **self.place(request.body)))

    @route("POST", r"{P}/comments/(\d+)/replies")
    def reply(self, request, id):
        first = self.comments[int(id) - 1]
        require(first.path and first.thread == first.id, 422, "Not a thread's first comment")
        return self.shown(self.say(request.role, request.body["body"], first))

    @route("PATCH DELETE", r"{R}/(issues|pulls)/comments/(\d+)")
    def edit(self, request, kind, id):
        require((kind == "pulls") == bool(self.comments[int(id) - 1].path), 404, "Not Found")
        self.change(request, id, request.body.get("body"))

    @route("POST DELETE", r"{R}/issues/7/reactions(?:/1)?")
    def reaction(self, request):
        self.react(request.role, request.method == "POST")
        return {"id": 1}

    @route("GET", "{R}/collaborators/(.+)/permission")
    def permission(self, _, login):
        return {"permission": "write" if login in WRITERS else "read"}

    @route("POST", "/api/graphql")
    def graphql(self, request):
        query, variables = request.body["query"], request.body["variables"]
        if "viewer" in query:
            return {"data": {"viewer": {"login": "github-actions[bot]"}}}
        if "resolveReviewThread" in query:
            if not self.may_resolve:
                return {"errors": [{"message": "Resource not accessible by integration"}]}
            self.comments[int(variables["id"].removeprefix("T")) - 1].resolved = True
            return {"data": {}}
        assert "fullDatabaseId" in query, "a comment's id no longer fits in `databaseId`"
        nodes = [
            {
                "id": f"T{it.id}",
                "isResolved": it.resolved,
                "comments": {"nodes": [{"fullDatabaseId": str(it.id)}]},
            }
            for it, *_ in self.threads()
            if it.path
        ]
        end = int(variables["after"] or 0) + 100
        info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        threads = {"pageInfo": info, "nodes": nodes[end - 100 : end]}
        return {"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}


class Gitea(Hub):
    """As 1.25, which checks no line and cannot resolve."""

    kind, web, size = "gitea", f"{REPO}/pulls/7", "limit"
    R = f"/api/v1/repos/{REPO}"
    P = f"{R}/pulls/7"
    max_body, page_size = 1_000_000, 50
    verdict_states = ("APPROVED", "REQUEST_CHANGES")

    def ci(self, folder):
        return super().ci(folder) | {"GITEA_ACTIONS": "true", "GITEA_TOKEN": token("bot")}

    def say(self, role, body, to=None, **place):
        comment = super().say(role, body, to, **place)
        if comment.path:
            comment.review = self.add_review(role, "COMMENT")["id"]
        return comment

    @route("GET", "/api/v1/user")
    def me(self, request):
        return self.user(request.role)

    @route("GET", "{R}/pulls")
    def find(self, request):
        other = self.read(request) | {"number": 1, "head": {"ref": "other"}}
        others = [other | {"number": 100 + n} for n in range(60)]
        return self.page(request, [*others, self.read(request)], "limit")

    @route("GET", "{R}/issues/7/comments")
    def list_conversation(self, _):
        return [self.shown(it) for it in self.live() if not it.path]

    @route("GET", r"{P}/reviews/(\d+)/comments")
    def list_inline(self, _, id):
        def shown(it):
            new, old = (it.line, 0) if it.side == "new" else (0, it.line)
            at = {"path": it.path, "position": new, "original_position": old}
            return self.shown(it) | at | {"resolver": self.user("author") if it.resolved else None}

        return [shown(it) for it in self.live() if it.review == int(id)]

    @route("POST", "{P}/reviews")
    def review(self, request):
        def place(at):
            side = "old" if "old_position" in at else "new"
            return {"path": at["path"], "side": side, "line": at[f"{side}_position"]}

        for draft in self.drafts(request.role):
            draft["state"] = "COMMENT"
        assert request.body["event"] in ("COMMENT", *self.verdict_states)
        places = [(it["body"], place(it)) for it in request.body.get("comments", [])]
        return self.submit(request, request.body["event"], places)

    @route("DELETE", r"{P}/reviews/(\d+)")
    def delete_review(self, request, id):
        self.withdraw(request, id, None)

    @route("PATCH DELETE", r"{R}/issues/comments/(\d+)")
    def edit(self, request, id):
        self.change(request, id, request.body.get("body"))

    @route("POST", r"{R}/pulls/comments/\d+/resolve")
    def resolve(self, _):
        raise Refusal(405, "Method not allowed")

    @route("POST DELETE", "{R}/issues/7/reactions")
    def reaction(self, request):
        self.react(request.role, request.method == "POST")

    @route("GET", "{R}/collaborators/.+/permission")
    def permission(self, _):
        raise Refusal(403, "Only admins can query all permissions")

    @route("GET", "{R}/teams")
    def teams(self, _):
        raise Refusal(405, "repo is not owned by an organization")

    @route("GET", "{R}/assignees")
    def assignees(self, _):
        return [self.user(role) for role in WRITERS]
