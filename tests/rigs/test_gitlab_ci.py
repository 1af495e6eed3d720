"""The GitLab CI file beside a project's own jobs, with its rules evaluated by gitlab-ci-local."""

import json
import subprocess

import pytest
import yaml
from support import RIGS, Sandbox

FILE = ".gitlab/sidelong.yml"
BRANCH = {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "feature"}
OPEN = {"CI_OPEN_MERGE_REQUESTS": "team/project!7"}
MERGE_REQUEST = OPEN | {
    "CI_PIPELINE_SOURCE": "merge_request_event",
    "CI_COMMIT_BRANCH": "",
    "CI_MERGE_REQUEST_PROJECT_ID": "1",
    "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "1",
}
# With no rules, GitLab runs a job for branches and tags. gitlab-ci-local has no such default.
ON_BRANCHES = "$CI_COMMIT_BRANCH"
ON_MERGE_REQUESTS = '$CI_PIPELINE_SOURCE == "merge_request_event"'


@pytest.fixture
def box(tmp_path):
    box = Sandbox(tmp_path)
    box.run("sidelong", "workflow", "gitlab")
    return box


def read_by_gitlab_ci_local(box, tests_run_if, *flags):
    own = {
        "include": [FILE],
        "stages": ["verify"],
        "default": {"before_script": ["npm ci"], "tags": ["own-runner"]},
        "tests": {"stage": "verify", "script": ["npm test"], "rules": [{"if": tests_run_if}]},
    }
    box.write(".gitlab-ci.yml", yaml.safe_dump(own))
    box.git("add", "-A")
    program = RIGS / "gitlab/node_modules/.bin/gitlab-ci-local"
    return box.run(RIGS / "lint/bin/node", program, *flags).stdout


def pipeline(box, tests_run_if, variables):
    """The jobs of the pipeline that GitLab makes, which is none if all are in .pre or .post."""
    flags = [f"--variable={name}={value}" for name, value in variables.items()]
    flags.append(f"--ignore-predefined-vars={','.join(variables)}")
    listed = json.loads(read_by_gitlab_ci_local(box, tests_run_if, "--list-json", *flags))
    jobs = [job for job in listed if job["when"] != "never"]
    if all(job["stage"] in (".pre", ".post") for job in jobs):
        return set()
    return {job["name"] for job in jobs}


def test_a_project_with_branch_pipelines_gets_no_pipeline_without_its_tests(box):
    assert pipeline(box, ON_BRANCHES, MERGE_REQUEST) == set()
    assert pipeline(box, ON_BRANCHES, BRANCH | OPEN) == {"tests", "sidelong"}
    assert pipeline(box, ON_BRANCHES, BRANCH) == {"tests"}


def test_a_project_with_merge_request_pipelines_gets_no_pipeline_without_its_tests(box):
    assert pipeline(box, ON_MERGE_REQUESTS, BRANCH | OPEN) == set()
    assert pipeline(box, ON_MERGE_REQUESTS, MERGE_REQUEST) == {"tests", "sidelong"}
    from_fork = MERGE_REQUEST | {"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2"}
    assert pipeline(box, ON_MERGE_REQUESTS, from_fork) == {"tests"}


def test_the_job_takes_the_projects_runners_and_none_of_its_scripts(box):
    job = yaml.safe_load(read_by_gitlab_ci_local(box, ON_BRANCHES, "--preview"))["sidelong"]
    assert "npm ci" not in json.dumps(job)
    assert job["inherit"] == {"default": ["tags"]}


@pytest.mark.parametrize(
    ("project", "goes_on"), [("team/project", True), ("author/project", False), ("project", False)]
)
def test_a_forks_branch_pipeline_passes_without_a_review(box, project, goes_on):
    guard = yaml.safe_load(box.read(FILE))["sidelong"]["script"][0]
    env = box.env | OPEN | {"CI_PROJECT_PATH": project, "TMPDIR": str(box.dir)}
    said = subprocess.check_output(["sh", "-ec", f"{guard}\necho Went on"], env=env, text=True)
    assert ("Went on" in said) == goes_on
