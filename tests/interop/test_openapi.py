"""Generated requests, valid and not, get no server error, and answers that match /api/openapi.json."""

import json
from contextlib import closing, suppress
from uuid import uuid4

import pytest
import schemathesis
from harness import PUBLISHING, SIGNED_IN, Oacp, listener
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

EXAMPLES = 12
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
URL_MEMBERS = {"url", "endpoint", "tokenUrl", "token_url"}
TAKE_URLS = {"/v1/agents", "/api/panel/sources", "/api/panel/agents/{id}/connection"}
# Input that succeeds, for the operations that generated input seldom satisfies.
SENSIBLE = {
    "GET /api/panel/lookup": {"query": {"name": "parrot"}},
    "POST /api/panel/agents/{id}/tasks": {"body": {"text": "hello"}},
    "POST /api/panel/tasks/{id}/messages": {"body": {"text": "hello"}},
    "POST /api/panel/broadcasts": {"body": {"text": "hello", "tag": "mock"}},
}
# Each needs a secret or a pending request that generated input cannot have.
NEVER_SUCCEED = {"DELETE /v1/agents/{id}", "POST /api/sign-in", "POST /api/panel/approvals/{id}"}


def mock_agent(url, _headers, body):
    if not body.startswith(b"{"):
        interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        skill = {"id": "mock", "name": "Mock", "description": "Answers.", "tags": ["mock"]}
        return {"name": "mock", "supportedInterfaces": [interface], "skills": [skill]}
    request = json.loads(body)
    parts = [{"text": "hello"}, {"data": {"n": 1}}, {"raw": "aGk=", "filename": "hi.txt"}, {"url": url}]
    task = {"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_INPUT_REQUIRED"}}
    task["artifacts"] = [{"artifactId": "a", "parts": parts}]
    result = {"task": task} if request["method"] == "SendMessage" else task
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


@pytest.fixture
def mock():
    with listener(mock_agent) as url:
        yield url


@pytest.fixture
def oacp(tmp_path):
    with closing(Oacp(tmp_path, PUBLISHING, ["--a2a-timeout", "5"])) as server:
        yield server


def confined(value, url, positional):
    """Points every URL at the mock. An array can stand for an object, so with `positional` its strings count too."""
    if isinstance(value, dict):
        return {name: url if name in URL_MEMBERS else confined(item, url, positional) for name, item in value.items()}
    if isinstance(value, list):
        return [url if positional and isinstance(item, str) else confined(item, url, positional) for item in value]
    return value


def existing(oacp, mock, path):
    """Values that name real things, without which most requests would end at a 404."""
    added = oacp.panel("/sources", {"url": f"{mock}/{uuid4()}.json"})
    agent = added["agents"][0]["id"]
    broadcast = oacp.panel("/broadcasts", {"text": "hello", "agentIds": [agent]})["broadcast"]["id"]
    ids = {"agents": agent, "sources": added["source"]["id"], "broadcasts": broadcast}
    ids["tasks"] = oacp.send(agent, "hello")["id"]
    if "callers" in path:
        oacp.http.post("/pair", headers={"X-Pairing-Code": oacp.panel("/pairing-codes", {})["code"]})
        ids["callers"] = oacp.panel("/callers")["items"][0]["id"]
    return {"id": ids.get(path.split("/{id}")[0].rsplit("/")[-1], "none"), "block": 1, "part": 2, "number": 0}


def exercise(operation, parameters, mock):
    """Gives the statuses that the operation answered with."""
    statuses = set()

    def attempt(case, real):
        if real:
            case.path_parameters = {name: parameters[name] for name in case.path_parameters}
        case.body = confined(case.body, mock, operation.path in TAKE_URLS)
        statuses.add(case.call_and_validate(headers=SIGNED_IN, checks=CHECKS, timeout=60).status_code)

    names = [parameter.name for parameter in operation.path_parameters]
    attempt(operation.Case(path_parameters=dict.fromkeys(names), **SENSIBLE.get(operation.label, {})), True)
    bounds = settings(max_examples=EXAMPLES, deadline=None, database=None, phases=[Phase.generate])
    for mode in schemathesis.GenerationMode:
        generated = given(operation.as_strategy(generation_mode=mode), st.booleans())(attempt)
        # An operation with no input, or with a free string alone, has no invalid request.
        with suppress(Unsatisfiable):
            seed(1)(settings(bounds, suppress_health_check=list(HealthCheck))(generated))()
    return statuses


def test_answers_match_the_description(oacp, mock, subtests):
    schema = schemathesis.openapi.from_url(f"{oacp.url}/api/openapi.json")
    schema.validate()
    for operation in [result.ok() for result in schema.get_all_operations()]:
        if operation.path != "/api/panel/events":
            with subtests.test(operation.label):
                statuses = exercise(operation, existing(oacp, mock, operation.path), mock)
                assert min(statuses) < 300 or operation.label in NEVER_SUCCEED
