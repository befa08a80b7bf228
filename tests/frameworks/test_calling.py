"""oacp calls agents that are built on the frameworks."""

import json
import re
from contextlib import closing

import pytest
from frameworks import AGENTS, running_agent
from harness import Oacp, eventually
from model import FIRST_HALF, POEM, REASON, SECOND_HALF

# Its executor starts a new session for each message.
FORGETFUL = {"agent-framework", "agent-framework-streaming"}
# These stream their tokens as an artifact, so oacp holds half an answer when it is killed.
SHOWS_TEXT_EARLY = {"agent-framework-streaming", "agno-3", "fasta2a", "mastra", "strands-compliant"}
# These make what the model said before a tool call part of their answer.
KEEPS_PREAMBLE = {"agent-framework", "agent-framework-streaming", "agno-2", "agno-3", "mastra", "strands-compliant"}
# The state and a pattern for the text, where a framework does not simply ask. Those that complete cannot ask at all.
QUESTIONS = {
    "agent-framework": ("completed", ""),
    "agent-framework-streaming": ("completed", ""),
    "agno-2": ("completed", ""),
    "agno-3": ("input-required", r'Run is paused and requires input to continue: tool ask\n\{.*"Which colour\?".*\}'),
    "fasta2a": ("completed", r'\{"result":\{"calls":.*Which colour\?.*\}'),
    "mastra": ("input-required", r'Which colour\?\n\{"suspendPayload":.*\}'),
    "strands": ("input-required", r'Agent requires input:\n- colour: Which colour\?\n\{"interrupts":.*\}'),
}
QUESTIONS["strands-compliant"] = QUESTIONS["strands"]
# A pattern for all that each tells its caller when the model fails.
REASONS = {
    "adk": r"Agent execution failed\. \(error_id: \w+\)",
    "adk-streaming": r"Agent execution failed\. \(error_id: \w+\)",
    "agent-framework": f".* failed to complete the prompt: Error code: 400 - {REASON}.*",
    "agent-framework-streaming": f".* failed to complete the prompt: Error code: 400 - {REASON}.*",
    "agno-2": "",
    "agno-3": REASON,
    "fasta2a": "",
    "langgraph": "An internal error occurred",
    "mastra": f"Handler failed: {REASON}",
    "strands": "Agent execution failed",
    "strands-compliant": "Agent execution failed",
}
# agno 2 cannot be asked for a task. Mastra takes a webhook on loopback, but never calls it.
FAULTS = {"agno-2": ["JSONRPC 0.3 endpoint"], "mastra": ["JSONRPC 0.3 push notifications"]}


@pytest.fixture(scope="module")
def oacp(tmp_path_factory):
    with closing(Oacp(tmp_path_factory.mktemp("oacp"))) as server:
        yield server


@pytest.fixture(scope="module", params=AGENTS)
def framework(request):
    return request.param


@pytest.fixture(scope="module")
def card(framework, tmp_path_factory, model):
    with running_agent(framework, tmp_path_factory.mktemp("agent"), model) as url:
        yield url


@pytest.fixture(scope="module")
def agent(oacp, card):
    return oacp.add(card)


def outcome(task):
    return task["state"], task["text"]


def answered(framework, text):
    # By default, Strands ends its answer with a line break of its own.
    return "completed", (f"{text}\n" if framework == "strands" else text)


def transcript(oacp, task):
    """The texts that the UI shows of the agent, but for tool steps."""
    blocks = oacp.panel(f"/tasks/{task['id']}/transcript")["blocks"]
    parts = [part for block in blocks if block["role"] == "agent" for part in block["parts"]]
    return [part["text"] for part in parts if part["type"] == "text" and not part["step"]]


def follow_up(oacp, task, text):
    return oacp.panel(f"/tasks/{task['id']}/messages", {"text": text, "wait": True})["task"]


def test_an_answer_of_many_tokens(oacp, framework, agent):
    task = oacp.send(agent, "recite")
    assert outcome(task) == answered(framework, POEM)
    assert transcript(oacp, task) == [task["text"]]
    assert outcome(oacp.panel(f"/tasks/{task['id']}/refresh", {})["task"]) == outcome(task)
    assert oacp.cli("send", agent, "recite") == f"{POEM}\n"


def test_a_tool_call(oacp, framework, agent):
    assert outcome(oacp.send(agent, "add")) == answered(framework, "The sum is 42.")


def test_words_before_a_tool_call(oacp, framework, agent):
    expected = "Let me see. The sum is 42." if framework in KEEPS_PREAMBLE else "The sum is 42."
    assert outcome(oacp.send(agent, "add aloud")) == answered(framework, expected)


def test_a_question_and_its_reply(oacp, framework, agent):
    asked = oacp.send(agent, "paint")
    state, question = QUESTIONS.get(framework, ("input-required", r"Which colour\?"))
    assert asked["state"] == state
    assert re.fullmatch(question, asked["text"]), asked["text"]
    # agno 2 leaves a paused run out of the history.
    expected = "I do not know." if framework in {*FORGETFUL, "agno-2"} else "Painted teal."
    done = follow_up(oacp, asked, "teal")
    assert outcome(done) == answered(framework, expected)
    *questions, answer = transcript(oacp, done)
    assert answer == done["text"]
    assert len(questions) == (state == "input-required"), questions


def test_a_second_turn_needs_the_first(oacp, framework, agent):
    first = oacp.send(agent, "I am Ada")
    assert outcome(first) == answered(framework, "Hello.")
    expected = "I do not know." if framework in FORGETFUL else "You are Ada."
    assert outcome(follow_up(oacp, first, "who?")) == answered(framework, expected)


def test_a_failure_has_its_reason(oacp, framework, agent):
    task = oacp.send(agent, "fail")
    # agno 2 reports a failed run as completed.
    assert task["state"] == ("completed" if framework == "agno-2" else "failed")
    assert re.fullmatch(REASONS[framework], task["text"]), task["text"]


def test_oacp_is_killed_in_mid_answer(oacp, framework, agent, gate):
    task = oacp.send(agent, f"wait {gate.path}", wait=False)

    def read():
        return oacp.panel(f"/tasks/{task['id']}")["task"]

    eventually(gate.reached.exists)
    eventually(read, lambda now: now["text"] if framework in SHOWS_TEXT_EARLY else now["remoteTaskId"])
    oacp.kill()
    oacp.start()
    gate.open()
    if framework == "agno-2":
        # The endpoint in its card takes nothing but messages.
        assert "could not read the task" in eventually(read, lambda now: now["error"])["error"]
        assert read()["state"] == "working"
    elif framework == "mastra":
        # It cancels a task whose caller hangs up.
        assert FIRST_HALF.startswith(oacp.reaches(task, "canceled")["text"])
    else:
        done = oacp.reaches(task, "completed")
        assert outcome(done) == answered(framework, FIRST_HALF + SECOND_HALF)
        assert transcript(oacp, done) == [done["text"]]


def test_check_finds_only_true_faults(oacp, framework, card):
    faults = FAULTS.get(framework, [])
    report = json.loads(oacp.cli("check", card, "--send", "add", "--output", "json", succeeds=not faults))
    assert [check["name"] for check in report["checks"] if check["verdict"] == "fault"] == faults, report
