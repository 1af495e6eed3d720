"""What we send to GitHub and what its mock answers, against GitHub's own descriptions."""

import json
import re
import subprocess

import jsonschema
import pytest
from forges import CONVINCING, FIRST, SKIPS, reviewer
from forges.github import GitHub
from forges.mock import Request
from support import FLAWED, RIGS
from test_forges import CLEAN, Team

GRAPHQL = """
import { readFileSync } from "node:fs";
import { schema as published } from "@octokit/graphql-schema";
import * as graphql from "graphql";

const schema = graphql.buildClientSchema(published.json.data ?? published.json);
const rules = [...graphql.specifiedRules, graphql.NoDeprecatedCustomRule];
const faults = JSON.parse(readFileSync(0, "utf8")).map(({ query, variables }) => {
  const document = graphql.parse(query);
  const declared = document.definitions[0].variableDefinitions;
  const given = graphql.getVariableValues(schema, declared, variables);
  return [...graphql.validate(schema, document, rules), ...(given.errors ?? [])].join("\\n");
});
console.log(JSON.stringify(faults));
"""


def graphql_faults(bodies):
    words = [RIGS / "lint/bin/node", "--input-type=module", "-e", GRAPHQL]
    sent = json.dumps(bodies).encode()
    return json.loads(subprocess.check_output(words, cwd=RIGS / "github", input=sent))


class Description:
    def __init__(self, name):
        file = RIGS / f"github/node_modules/@octokit/openapi/generated/{name}.json"
        self.root = json.loads(file.read_bytes())
        self.validator = jsonschema.Draft4Validator(self.root)

    def resolved(self, node):
        if "$ref" not in node:
            return node
        found = self.root
        for name in node["$ref"].split("/")[1:]:
            found = found[name]
        return self.resolved(found)

    def operation(self, request):
        for template, methods in self.root["paths"].items():
            pattern = "/api/v3" + re.sub(r"\{.*?\}", "[^/]+", template)
            if request.method.lower() in methods and re.fullmatch(pattern, request.path):
                return methods[request.method.lower()]
        raise AssertionError(f"GitHub has no {request.method} {request.path}")

    def has_fields(self, schema, value):
        """The schemas allow fields that they do not name, so a misspelt one would pass them."""
        schema = self.resolved(schema)
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            return any(self.has_fields(choice, value) for choice in choices)
        if isinstance(value, list):
            return all(self.has_fields(schema["items"], item) for item in value)
        if not isinstance(value, dict):
            return True
        known = schema.get("properties", {})
        return all(name in known and self.has_fields(known[name], value[name]) for name in value)

    def check(self, request):
        operation = self.operation(request)
        assert not operation.get("deprecated"), request
        parameters = [self.resolved(it) for it in operation.get("parameters", [])]
        in_query = {it["name"]: it["schema"] for it in parameters if it["in"] == "query"}
        for name, value in request.query.items():
            assert name in in_query, request
            typed = int(value) if value.isdigit() else value
            self.validator.evolve(schema=in_query[name]).validate(typed)
        if request.body or "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self.validator.evolve(schema=schema).validate(request.body)
            assert self.has_fields(schema, request.body), request
        success = self.resolved(operation["responses"][min(operation["responses"])])
        if request.reply and "content" in success:
            schema = success["content"]["application/json"]["schema"]
            assert self.has_fields(schema, request.reply), request


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    """From a pull request's life that takes every route of the mock."""
    folder = tmp_path_factory.mktemp("github")
    forge = GitHub(folder)
    team, submit = Team(forge, folder), "--set=submit_verdict=true"
    on_two_lines = SKIPS | {"quote": "found = values[1]\n    return found"}

    def script(request):
        tool, arguments = reviewer()(request)
        if SKIPS in arguments.get("findings", []):
            arguments["findings"][-1] = on_two_lines
        return tool, arguments

    team.model.script = script
    team.push({"stats.py": FLAWED, "pick.py": FIRST})
    forge.refused_paths.add("pick.py")
    team.ci(submit)
    forge.refused_paths.clear()
    team.author("export", "--post")
    forge.say("maintainer", CONVINCING, forge.inline()[0])
    team.ci(submit)
    team.push({"stats.py": CLEAN, "pick.py": FIRST.replace("[1]", "[0]")})
    team.ci(submit, "--set=outdated_comments=delete", status=0)
    forge.close()
    assert not forge.faults, forge.faults[0]
    return forge.requests


def test_the_requests_take_every_route_of_the_mock(requests):
    for name in dir(GitHub):
        methods, pattern = getattr(getattr(GitHub, name), "route", ((), ""))
        pattern = pattern.replace("{P}", GitHub.P).replace("{R}", GitHub.R)
        taken = {it.method for it in requests if re.fullmatch(pattern, it.path)}
        assert taken >= set(methods), name
    assert any("start_line" in it.body for it in requests)


@pytest.mark.parametrize("name", ["api.github.com", "ghes-3.17"])
def test_rest_requests_and_the_mocks_replies_fit_the_openapi_description(requests, name):
    description = Description(name)
    for request in requests:
        if request.path != "/api/graphql":
            description.check(request)
    for wrong in ({"event": "APPROVED"}, {"commit": "abc"}, {"comments": [{"body": "No path"}]}):
        with pytest.raises((AssertionError, jsonschema.ValidationError)):
            description.check(Request("POST", f"{GitHub.P}/reviews", {}, wrong, "bot"))


def test_graphql_requests_fit_the_schema_and_use_nothing_deprecated(requests):
    bodies = [it.body for it in requests if it.path == "/api/graphql"]
    assert len({body["query"] for body in bodies}) == 3
    threads = next(body for body in bodies if "fullDatabaseId" in body["query"])
    outdated = threads | {"query": threads["query"].replace("fullDatabaseId", "databaseId")}
    *faults, of_outdated = graphql_faults([*bodies, outdated])
    assert not any(faults) and "deprecated" in of_outdated
