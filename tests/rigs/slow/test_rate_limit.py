"""GitHub's rate limit that names no time, which takes a minute to wait out."""

from forges.github import GitHub
from forges.mock import Refusal
from support import FLAWED, TITLE
from test_forges import Team


def test_a_bare_403_is_tried_again_after_a_minute(tmp_path):
    forge, tries = GitHub(tmp_path), []
    team = Team(forge, tmp_path)

    def limit(request):
        if request.path.endswith("/issues/7/comments") and TITLE in str(request.body):
            tries.append(request.arrived)
            if len(tries) == 1:
                raise Refusal(403, "You have exceeded a secondary rate limit.")

    team.push({"stats.py": FLAWED})
    forge.intercept = limit
    team.ci()
    forge.close()
    first, second = tries
    assert second - first >= 60 and len(forge.conversation()) == 1
