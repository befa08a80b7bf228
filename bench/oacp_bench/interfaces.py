"""The other ways in: files, broadcasts, MCP, the command line and the browser."""

import base64
import json
import random
import subprocess
import time
from pathlib import Path

from .measure import fact, load, post, report, timed
from .processes import HEADERS, OACP, TOKEN, Lab, Server, check, wait_until

PUBLISHED = f"""
[gateway]
paired_tokens = ["{TOKEN}"]
[a2a.server]
enabled = true
[a2a.client]
enabled = true
use_registry = true
allow_private_hosts = true
[risk_profiles.free]
level = "full"
[mcp]
risk_profile = "free"
[agents]
echo = {{ echo = true, a2a.published = true }}
cat = {{ command = ["cat"], a2a.published = true }}
fail = {{ command = ["false"], a2a.published = true }}
[agents.ask]
command = ["echo", '{{"statusUpdate":{{"status":{{"state":"TASK_STATE_INPUT_REQUIRED"}}}}}}']
protocol = "jsonl"
a2a.published = true
[agents.count]
sandbox = "off"
command = ["sh", "-c", '''
n=$(sed 's/.*"text":"\\([0-9]*\\)".*/\\1/'); until [ -e go ]; do sleep 0.01; done
seq -f '{{"artifactUpdate":{{"append":true,"artifact":{{"artifactId":"a","parts":[{{"text":"%g "}}]}}}}}}' "$n"''']
protocol = "jsonl"
a2a.published = true
"""


def sentences(fleet: Server, length: int) -> list[str]:
    words = fleet.call("/words")
    return [" ".join(words[int(len(words) ** random.random()) - 1] for _ in range(length)) for _ in range(2000)]


def browse(panel: Server, label: str, paths: list[str]) -> None:
    """Times the UI in Chromium, with the packages that the browser tests install."""
    if not Path("tests/web/node_modules").exists():
        fact(f"UI, {label}", "not timed: run tests/web/run once to install its packages")
        return
    output = subprocess.run(
        ["node", "bench/browse.mjs", panel.url, TOKEN, *paths], check=True, stdout=subprocess.PIPE, text=True
    )
    for path, line in zip(paths, output.stdout.splitlines(), strict=True):
        fact(f"UI {path[:9]}, {label}", line)


def run(lab: Lab) -> None:
    fleet, panel = lab.peer("fleet"), lab.oacp(PUBLISHED)
    added = panel.call("/api/panel/sources", {"url": f"{fleet.url}/catalog/{lab.size(1000)}", "managed": True})
    agents = [agent["id"] for agent in added["agents"]]
    for size in (lab.size(1 << 20), lab.size(10 << 20)):
        files(panel, agents[0], size)
    for some in (agents[: len(agents) // 10], agents):
        broadcast(panel, some)
    tools(lab, panel, agents, sentences(fleet, 12))
    for argv in (["--version"], ["agent", "list"], ["task", "list"], ["send", agents[0], "hello"]):
        started, env = time.monotonic(), panel.env | {"OACP_URL": panel.url}
        for _ in range(20):
            subprocess.run([OACP, *argv], env=env, check=True, capture_output=True)
        fact(f"oacp {' '.join(argv[: 1 if 'send' in argv else 2])}", f"{(time.monotonic() - started) * 50:9.1f} ms")


def files(panel: Server, agent: str, size: int) -> None:
    content = random.randbytes(size)
    parts = [{"raw": base64.b64encode(content).decode(), "filename": "noise.bin"}]
    request = {"message": {"messageId": "m", "role": "ROLE_USER", "parts": parts}}
    with timed(f"a file of {size >> 10:,} KiB to our echo and back", panel):
        answer = panel.call("/a2a/echo/message:send", request)
    check(answer["task"]["artifacts"][0]["parts"] == parts, "the echoed file")
    with timed("the same through the panel to an agent", panel):
        task = panel.call(f"/api/panel/agents/{agent}/tasks", {"parts": parts})["task"]
    with timed("downloading it", panel):
        downloaded = panel.fetch("GET", f"/api/panel/tasks/{task['id']}/files/1/0")[1]
    check(downloaded == content, "the downloaded file")


def broadcast(panel: Server, agents: list[str]) -> None:
    with timed(f"broadcast to {len(agents):,} agents", panel, len(agents)):
        sent = panel.call("/api/panel/broadcasts", {"text": "status?", "agentIds": agents})["broadcast"]["id"]
        wait_until(lambda: not panel.call(f"/api/panel/tasks?broadcastId={sent}&state=active&limit=1")["items"])
    check({task["text"] for task in panel.call(f"/api/panel/broadcasts/{sent}")["tasks"]} == {"status?"}, "the answers")
    browse(panel, f"{len(agents):,} answers", [f"/broadcasts/{sent}"])


def tools(lab: Lab, panel: Server, agents: list[str], texts: list[str]) -> None:
    headers = HEADERS | {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
    calls = {
        "a2a_send": [{"peer": "registry", "agent": random.choice(agents), "message": text} for text in texts],
        "a2a_discover": [{"peer": "registry", "query": text.split()[0]} for text in texts],
    }
    for name, variants in calls.items():
        params = ({"name": name, "arguments": arguments} for arguments in variants)
        bodies = [json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": one}) for one in params]
        answer = panel.fetch("POST", "/mcp", bodies[0], headers)[1]
        check(b'"isError":false' in answer, f"{name} gave {answer[:300]!r}")
        report(f"{name} over MCP", load(lab, panel, (post("/mcp", body, headers) for body in bodies)))
