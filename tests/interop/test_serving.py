"""The official clients call an agent that oacp publishes."""

import json
from contextlib import closing
from uuid import uuid4

import pytest
from harness import TOKEN, Peer, eventually, listener

CURRENT = [(sdk, binding) for sdk in ["python-1", "javascript"] for binding in ["JSONRPC", "HTTP+JSON"]]
every_client = pytest.mark.parametrize("client", [*CURRENT, ("python-0.3", "JSONRPC")], indirect=True, ids=" ".join)
current_clients = pytest.mark.parametrize("client", CURRENT, indirect=True, ids=" ".join)


class Client(Peer):
    """See clients/driver.py."""

    def events(self, operation, **request):
        print(json.dumps([operation, request]), file=self.process.stdin)
        return iter(lambda: json.loads(self.line()), None)

    def call(self, operation, **request):
        [result] = self.events(operation, **request)
        assert "error" not in result
        return result

    def send(self, text, at_once=False, **ids):
        return self.call("send", **sending(text, at_once, **ids))["task"]


@pytest.fixture(scope="module")
def client(request, oacp):
    sdk, binding = request.param
    with closing(Client("clients", sdk, f"{oacp.url}/a2a/parrot", binding, TOKEN)) as client:
        yield client


def sending(text, at_once=False, **ids):
    message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [{"text": text}], **ids}
    return {"message": message, "configuration": {"returnImmediately": at_once}}


def members(value, name):
    """Every member of that name at any depth, which reads both versions' shapes alike."""
    if isinstance(value, dict):
        return [value[name]] if name in value else members(list(value.values()), name)
    return [found for item in value for found in members(item, name)] if isinstance(value, list) else []


def state(value):
    return members(value, "state")[-1].removeprefix("TASK_STATE_").lower().replace("_", "-")


def answer(task):
    return state(task), "".join(members(task["artifacts"], "text"))


def chunks(client, text):
    """What a stream says when the agent has heard this text. In 1.0 it ends with the whole."""
    return ["heard ", text] if client.sdk == "python-0.3" else ["heard ", text, f"heard {text}"]


@every_client
def test_send_and_get(client):
    task = client.send("héllo ✓")
    assert answer(task) == answer(client.call("get", id=task["id"])) == ("completed", "heard héllo ✓")


@every_client
def test_stream(client):
    first, *updates = client.events("stream", **sending("hello"))
    assert "task" in first
    assert (state(updates), members(updates, "text")) == ("completed", chunks(client, "hello"))


@every_client
def test_a_question(client):
    asked = client.send("ask")
    assert (state(asked), members(asked["status"], "text")) == ("input-required", ["Which colour?"])
    done = client.send("teal", taskId=asked["id"], contextId=asked["contextId"])
    assert (done["id"], answer(done)) == (asked["id"], ("completed", "heard teal"))


@every_client
def test_cancel(client, gate):
    task = client.send(f"wait {gate}", at_once=True)
    assert state(client.call("cancel", id=task["id"])) == "canceled"


@every_client
def test_subscribe(client, gate):
    task = client.send(f"wait {gate}", at_once=True)
    events = client.events("subscribe", id=task["id"])
    assert next(events)["task"]["id"] == task["id"]
    gate.touch()
    updates = list(events)
    assert (state(updates), members(updates, "text")) == ("completed", chunks(client, f"wait {gate}"))


@every_client
def test_errors_reach_the_caller_by_their_kind(client):
    [missing] = client.events("get", id="no-such-task")
    [finished] = client.events("cancel", id=client.send("hello")["id"])
    assert "TaskNotFound" in missing["error"] or "-32001" in missing["error"]
    assert "TaskNotCancelable" in finished["error"] or "-32002" in finished["error"]


@every_client
def test_a_webhook_hears_the_end(client, gate):
    heard = []
    with listener(lambda _, headers, body: heard.append((headers, json.loads(body)))) as url:
        ids = {"taskId": client.send(f"wait {gate}", at_once=True)["id"], "id": "hook"}
        client.call("setPush", url=url, token="knock", **ids)
        assert members(client.call("getPush", **ids), "url")[0].rstrip("/") == url
        gate.touch()
        eventually(lambda: [body for _, body in heard if members(body, "state") and state(body) == "completed"])
    assert {headers["X-A2A-Notification-Token"] for headers, _ in heard} == {"knock"}


@current_clients
def test_push_configs_are_listed_and_deleted(client):
    task = client.send("ask")["id"]
    with listener(lambda *_: None) as url:
        for name in ["kept", "dropped"]:
            client.call("setPush", taskId=task, id=name, url=url)
        assert list(client.events("deletePush", taskId=task, id="dropped")) == []
        assert members(client.call("listPush", taskId=task), "id") == ["kept"]


@current_clients
def test_list_pages_through_a_context(client):
    first = client.send("one")
    query = {"contextId": first["contextId"], "pageSize": 1}
    second = client.send("two", contextId=first["contextId"])
    page = client.call("list", **query)
    last = client.call("list", **query, pageToken=page["nextPageToken"])
    assert [task["id"] for task in page["tasks"] + last["tasks"]] == [second["id"], first["id"]]
    assert (page["totalSize"], last.get("nextPageToken", "")) == (2, "")
