"""Sending tasks in both directions, and listing them."""

import json
import random
from urllib.parse import quote

from .interfaces import PUBLISHED, browse, sentences
from .measure import Cost, fact, get, load, post, report
from .processes import HEADERS, Lab, Server, check
from .registry import add_fleet


def rpc(text: str) -> str:
    message = {"messageId": f"m{random.getrandbits(64)}", "role": "ROLE_USER", "parts": [{"text": text}]}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}})


def rpc_03(text: str) -> str:
    message = {"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": text}]}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}})


def echoes(lab: Lab, server: Server, path: str, bodies: list[str], version: str = "1.0") -> Cost:
    headers = HEADERS | {"A2A-Version": version}
    answer = server.fetch("POST", path, bodies[0], headers)[1].decode()
    check("completed" in answer.lower() and '"artifacts"' in answer, f"{path} gave {answer[:300]}")
    return load(lab, server, (post(path, body, headers) for body in bodies))


def sends(lab: Lab) -> None:
    fleet, rust, python = lab.peer("fleet"), lab.peer("echo"), lab.python_sdk()
    for length in (12, 1200):
        texts, panel = sentences(fleet, length), lab.oacp(PUBLISHED)
        bodies, size = [rpc(text) for text in texts], f"{length:,} words"
        peers = {"lf": echoes(lab, rust, "/", bodies)}
        rust.stop()
        rust.start()
        sdk = echoes(lab, python, "/", bodies)
        python.stop()
        python.start()
        ours = echoes(lab, panel, "/a2a/echo", bodies)
        report(f"SendMessage to an echo, {size}", ours, **peers, sdk=sdk)
        stored = panel.call("/api/panel/summary")["tasks"]["byState"]["completed"]
        check(stored >= ours.requests, f"{stored} of {ours.requests} tasks are in the ledger")
        report(
            f"the same in 0.3, {size}",
            echoes(lab, panel, "/a2a/echo", [rpc_03(text) for text in texts], "0.3"),
            **peers,
        )
        params = [json.dumps(json.loads(body)["params"]) for body in bodies]
        report(f"the same over HTTP+JSON, {size}", echoes(lab, panel, "/a2a/echo/message:send", params), **peers)
        agent = add_fleet(panel, fleet, 1)[0]["id"]
        submits = [json.dumps({"text": text}) for text in texts]
        report(
            f"submit through the panel, {size}",
            echoes(lab, panel, f"/api/panel/agents/{agent}/tasks", submits),
            **peers,
        )
        check(not panel.call("/api/panel/tasks?state=error,unknown")["items"], "a submit failed")
        report(f"SendMessage to a command (cat), {size}", echoes(lab, panel, "/a2a/cat", bodies))
        panel.stop()


def fill(lab: Lab, panel: Server, fleet: Server, count: int) -> list[str]:
    """Fills the ledger with tasks of both directions. The oldest are the only ones that wait or failed."""
    agents, texts = [str(agent["id"]) for agent in add_fleet(panel, fleet, 10)], sentences(fleet, 12)
    for n in range(60):
        panel.call("/a2a/ask" if n % 2 else "/a2a/fail", json.loads(rpc(texts[n])))
    for n in range(min(count, 1000) - 60):
        if n % 3:
            panel.call("/a2a/echo", json.loads(rpc(texts[n])))
        else:
            panel.call(f"/api/panel/agents/{agents[0 if n % 2 else n % 10]}/tasks", {"text": texts[n]})
    mixed = [post("/a2a/echo", rpc(text)) for text in texts]
    mixed[::10] = [
        post(f"/api/panel/agents/{random.choice(agents)}/tasks", json.dumps({"text": text})) for text in texts[::10]
    ]
    while panel.call("/api/panel/summary")["tasks"]["total"] < count:
        load(lab, panel, mixed)
    return agents


def lists(lab: Lab) -> None:
    fleet, small = lab.peer("fleet"), dict[str, Cost]()
    for count in (max(lab.size(1000), 100), lab.size(1_000_000)):
        panel = lab.oacp(PUBLISHED)
        agents = fill(lab, panel, fleet, count)
        newest = panel.call("/api/panel/tasks")["items"]
        check(
            len(newest) == 50 and len(panel.call("/api/panel/tasks?state=failed")["items"]) == 30, "the lists' lengths"
        )
        paths = {
            "list 50": ["/tasks"],
            "by state": ["/tasks?state=failed", "/tasks?state=active", "/tasks?state=completed"],
            "by agent": [f"/tasks?agentId={agents[0]}", f"/tasks?agentId={agents[0]}&state=failed"],
            "by direction": ["/tasks?direction=outbound", "/tasks?direction=inbound"],
            "by conversation": [f"/tasks?conversationId={task['id']}" for task in newest],
            "a task": [f"/tasks/{task['id']}" for task in newest],
            "the summary": ["/summary"],
            "the overview": ["/overview"],
            "q, common words": [f"/tasks?q={quote(word)}" for word in fleet.call("/words")[:10]],
        }
        for name, some in paths.items():
            cost = load(lab, panel, (get(f"/api/panel{path}") for path in some))
            report(f"{name}, {count:,} tasks", cost, **({"small": small[name]} if name in small else {}))
            small.setdefault(name, cost)
        report(f"q, an absent word, one page, {count:,} tasks", load(lab, panel, [get("/api/panel/tasks?q=qqq")], 1))
        listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}})
        report(f"ListTasks by their caller, {count:,} tasks", load(lab, panel, [post("/a2a/echo", listing)], 1))
        browse(panel, f"{count:,} tasks", ["/", "/tasks"])
        size = sum(file.stat().st_size for file in panel.folder.glob("oacp.db*"))
        if size:
            fact(
                f"disk for each task, {count:,} tasks",
                f"{size / panel.call('/api/panel/summary')['tasks']['total']:9.0f} bytes",
            )
        panel.stop()
