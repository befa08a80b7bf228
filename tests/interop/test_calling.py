"""oacp calls agents that are built on the official SDKs."""

import json
from base64 import b64encode
from contextlib import closing

import pytest
from harness import SDKS, Peer, eventually

VARIANTS = ["rpc-streaming", "rpc-plain", "rest-streaming", "rest-plain"]


@pytest.fixture(scope="module", params=SDKS)
def sdk(request):
    return request.param


@pytest.fixture(scope="module")
def base(sdk):
    with closing(Peer("agents", sdk)) as peer:
        yield peer.line()


@pytest.fixture(params=VARIANTS)
def url(request, base):
    return f"{base}/{request.param}"


@pytest.fixture
def agent(oacp, url):
    return oacp.add(url)


def start_waiting(oacp, agent, gate):
    task = oacp.send(agent, f"wait {gate}", wait=False)
    return eventually(lambda: oacp.panel(f"/tasks/{task['id']}")["task"], lambda now: now["remoteTaskId"])


def test_chunks_arrive_as_one_answer_over_the_declared_interface(oacp, url, agent):
    task = oacp.send(agent, "héllo ✓")
    assert (task["state"], task["text"]) == ("completed", "heard héllo ✓")
    endpoint = oacp.panel(f"/agents/{agent}")["endpoint"]
    assert endpoint["protocolBinding"] == ("JSONRPC" if "/rpc-" in url else "HTTP+JSON")
    assert endpoint["streaming"] == url.endswith("streaming")


def test_a_question_is_answered_in_the_same_task(oacp, agent):
    asked = oacp.send(agent, "ask")
    assert (asked["state"], asked["text"]) == ("input-required", "Which colour?")
    done = oacp.panel(f"/tasks/{asked['id']}/messages", {"text": "teal", "wait": True})["task"]
    assert (done["state"], done["text"], done["remoteTaskId"]) == ("completed", "painted teal", asked["remoteTaskId"])


def test_a_conversation_keeps_its_context(oacp, agent):
    first = oacp.send(agent, "one")
    second = oacp.panel(f"/tasks/{first['id']}/messages", {"text": "two", "wait": True})["task"]
    assert (second["text"], second["contextId"]) == ("heard two", first["contextId"])
    assert second["remoteTaskId"] != first["remoteTaskId"]


def test_a_running_task_is_cancelled(oacp, agent, gate):
    task = start_waiting(oacp, agent, gate)
    assert oacp.panel(f"/tasks/{task['id']}/cancel", {})["task"]["state"] == "canceled"


def test_a_file_goes_there_and_back(oacp, sdk, url, agent):
    # Over HTTP+JSON that SDK encodes a file twice, against its own protobuf. oacp passes the bytes on as they are.
    wrap = b64encode if sdk == "python-0.3" and "/rest-" in url else bytes
    content = bytes(range(256))
    part = {"raw": b64encode(wrap(content)).decode(), "filename": "bytes.bin", "mediaType": "application/octet-stream"}
    task = oacp.send(agent, "reverse", parts=[part])
    assert task["state"] == "completed", task["error"]
    blocks = oacp.panel(f"/tasks/{task['id']}/transcript")["blocks"]
    [file] = [part for block in blocks if block["role"] == "agent" for part in block["parts"] if part["type"] == "file"]
    assert (file["name"], oacp.http.get(file["href"]).content) == ("reversed-bytes.bin", wrap(content[::-1]))


def test_the_command_line_prints_the_answer(oacp, agent):
    assert oacp.cli("send", agent, "hello") == "heard hello\n"


def test_the_agent_passes_check(oacp, url):
    report = json.loads(oacp.cli("check", url, "--send", "hello", "--output", "json"))
    assert report["ok"], report


def test_tasks_finish_after_oacp_is_killed(oacp, base, gate):
    tasks = [start_waiting(oacp, oacp.add(f"{base}/{variant}"), gate) for variant in VARIANTS]
    oacp.kill()
    oacp.start()
    gate.touch()
    for task in tasks:
        done = oacp.reaches(task, "completed")
        assert (done["text"], done["remoteTaskId"]) == (f"heard wait {gate}", task["remoteTaskId"])
