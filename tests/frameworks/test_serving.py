"""The frameworks' clients call agents that oacp publishes."""

import json
from contextlib import closing

import pytest
from frameworks import CLIENTS, Client
from harness import PUBLISHING, TOKEN, Oacp, eventually, listener
from model import FIRST_HALF, POEM, tokens

MODEL_AGENT = """
[providers.models.openai.scripted]
model = "scripted"
uri = "{model}"
[mcp_servers.sums]
url = "{tools}"
[risk_profiles.trusted]
auto_approve = ["add"]
[agents.bot]
model_provider = "openai.scripted"
mcp_servers = ["sums"]
risk_profile = "trusted"
a2a.published = true
"""
REPLY = json.dumps({"message": {"parts": [{"text": "At once."}]}})
PROGRAMS = f"""
[agents.lines]
command = ["sh", "-c", "echo one; sleep 0.3; echo two"]
a2a.published = true
[agents.talker]
command = ["printf", "%01200000d", "0"]
a2a.published = true
[agents.replier]
command = {json.dumps(["echo", REPLY])}
protocol = "jsonl"
a2a.published = true
"""
# These send neither the task's id nor the context's with a later turn.
STATELESS = {"adk-tool", "strands"}
# These hand on the reason of a failure as they would an answer.
BLIND_TO_FAILURE = {"adk-tool", "agent-framework", "agent-framework-streaming"}


def sums(_url, _headers, body):
    """An MCP server with one tool."""
    request = json.loads(body or "{}")
    match request:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            server = {"name": "sums", "version": "1"}
            result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}
        case {"method": "tools/list"}:
            result = {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]}
        case {"method": "tools/call", "params": {"arguments": {"a": a, "b": b}}}:
            result = {"content": [{"type": "text", "text": str(a + b)}]}
        case _:
            result = {}
    return {"jsonrpc": "2.0", "id": request.get("id"), "result": result}


@pytest.fixture(scope="module")
def oacp(tmp_path_factory, model):
    with listener(sums) as tools:
        config = PUBLISHING + PROGRAMS + MODEL_AGENT.format(model=model, tools=tools)
        with closing(Oacp(tmp_path_factory.mktemp("oacp"), config)) as server:
            yield server


@pytest.fixture(scope="module", params=CLIENTS)
def client(request, tmp_path_factory, model):
    with closing(Client(request.param, tmp_path_factory.mktemp("client"), model, TOKEN)) as client:
        yield client


@pytest.fixture
def converse(oacp, client):
    return lambda alias, *turns: client.converse(f"{oacp.url}/a2a/{alias}", *turns)


def latest_task(oacp):
    return oacp.panel("/tasks?limit=1")["items"][0]


def answer(client, pieces, *, superseded=()):
    """CrewAI puts a space between the pieces of a stream, and keeps progress notes and text that was replaced."""
    return {"answer": " ".join([*superseded, *pieces]) if client.name == "crewai" else "".join(pieces)}


def test_an_answer_of_many_tokens(client, converse):
    assert converse("bot", "recite") == [answer(client, tokens(POEM))]


def test_a_program_that_writes_twice(client, converse):
    assert converse("lines", "go") == [answer(client, ["one\n", "two\n"])]


def test_an_answer_too_large_for_one_event(client, converse):
    [outcome] = converse("talker", "go")
    # ADK keeps only the last chunk, which is then empty.
    length = 0 if client.name in ("adk", "adk-tool") else 1_200_000
    assert len(outcome["answer"].replace(" ", "")) == length


def test_a_direct_reply(client, converse):
    assert converse("replier", "go") == [answer(client, ["At once."], superseded=["At once."])]


def test_a_tool_call(client, converse):
    assert converse("bot", "add") == [answer(client, tokens("The sum is 42."), superseded=["Using add"])]


def test_words_before_a_tool_call_are_replaced(client, converse):
    superseded = [*tokens("Let me see. "), "Using add"]
    assert converse("bot", "add aloud") == [answer(client, tokens("The sum is 42."), superseded=superseded)]


def test_a_question_and_its_reply(oacp, client, converse):
    asked, done = converse("parrot", "ask", "teal")
    if client.name == "adk-tool":
        assert asked["answer"].endswith("which AgentTool cannot resume.")
    else:
        assert asked == {"question": "Which colour?"}
    if client.name == "crewai-polling":
        # It puts the history's last message before the artifacts.
        assert done == {"answer": "Which colour? heard teal"}
    else:
        assert done == answer(client, ["heard ", "teal"])
    messages = oacp.panel(f"/tasks/{latest_task(oacp)['id']}")["task"]["messages"]
    said = [message["parts"][0]["text"] for message in messages if message["role"] == "ROLE_USER"]
    assert said == (["teal"] if client.name in STATELESS else ["ask", "teal"])


def test_a_second_turn_needs_the_first(client, converse):
    second = "I do not know." if client.name in STATELESS else "You are Ada."
    assert converse("bot", "I am Ada", "who?") == [answer(client, tokens("Hello.")), answer(client, tokens(second))]


def test_a_failure_has_its_reason(client, converse):
    kind = "answer" if client.name in BLIND_TO_FAILURE else "error"
    assert converse("bot", "fail") == [{kind: "the agent's model failed; its operator can see why"}]


def test_oacp_is_killed_in_mid_answer(oacp, client, converse, gate):
    client.begin(f"{oacp.url}/a2a/bot", f"wait {gate.path}")
    eventually(lambda: gate.reached.exists() and latest_task(oacp)["text"] == FIRST_HALF)
    oacp.kill()
    try:
        [outcome] = client.outcomes()
    finally:
        oacp.start()
    if client.name == "adk-tool":
        # AgentTool drops the error, and gives its model the last piece that it has read, if there is one.
        assert outcome["answer"] in tokens(FIRST_HALF) or outcome["answer"].startswith("A2A request failed")
    else:
        assert outcome.keys() in ({"error"}, {"raised"})
    task = oacp.reaches(latest_task(oacp), "failed")
    assert task["error"] == "the server stopped while this turn was running; it was not run again"
    assert converse("bot", "I am Ada") == [answer(client, tokens("Hello."))]
