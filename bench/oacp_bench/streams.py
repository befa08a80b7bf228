"""Long streams, and many open ones."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

from .interfaces import PUBLISHED, browse
from .ledger import rpc
from .measure import fact, post, timed
from .processes import Lab, Server, check, wait_until

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def run(lab: Lab) -> None:
    fleet = lab.peer("fleet")
    following(lab, fleet)
    for subscribers in (1, lab.size(1000)):
        asyncio.run(fan_out(lab.oacp(PUBLISHED), subscribers, lab.size(1000)))
    asyncio.run(hold_subscriptions(lab.oacp(PUBLISHED), lab.size(10_000)))
    hold_outbound(lab.oacp(), fleet, lab.size(10_000))


def streaming_agent(panel: Server, fleet: Server) -> str:
    return f"/api/panel/agents/{panel.call('/v1/agents', {'url': f'{fleet.url}/streaming-card'})['id']}/tasks"


def following(lab: Lab, fleet: Server) -> None:
    """The same number of chunks in all, as short streams and as long ones."""
    panel = lab.oacp()
    path = streaming_agent(panel, fleet)
    for chunks, times in ((lab.size(10_000), 30), (lab.size(100_000), 3)):
        with timed(f"follow a stream of {chunks:,} chunks, {times} times", panel, chunks * times):
            tasks = [panel.call(path, {"text": str(chunks), "wait": True})["task"] for _ in range(times)]
        check(all(len(task["text"].split()) == chunks for task in tasks), "the number of chunks")
        browse(panel, f"{chunks:,} chunks", [f"/tasks/{tasks[0]['id']}"])
    panel.stop()


async def subscribe(panel: Server, alias: str, task_id: str) -> Stream:
    reader, writer = await asyncio.open_connection("127.0.0.1", panel.port, limit=1 << 24)
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "SubscribeToTask", "params": {"id": task_id}})
    writer.write(post(f"/a2a/{alias}", body).encode())
    await reader.readuntil(b"TASK_STATE_")
    return reader, writer


async def fan_out(panel: Server, subscribers: int, chunks: int) -> None:
    request = json.loads(rpc(str(chunks)))
    request["params"]["configuration"] = {"returnImmediately": True}
    task_id = panel.call("/a2a/count", request)["result"]["task"]["id"]
    streams = [await subscribe(panel, "count", task_id) for _ in range(subscribers)]
    with timed(f"{chunks:,} chunks to {subscribers:,} subscribers", panel, chunks * subscribers):
        (panel.folder / "go").touch()
        seen = await asyncio.gather(*(reader.readuntil(b"TASK_STATE_COMPLETED") for reader, _ in streams))
    check(all(events.count(b'"artifactUpdate"') == chunks + 1 for events in seen), "each chunk, and the closing one")
    panel.stop()


async def hold_subscriptions(panel: Server, count: int) -> None:
    with ThreadPoolExecutor(16) as pool:
        ids = list(
            pool.map(lambda _: panel.call("/a2a/ask", json.loads(rpc("hi")))["result"]["task"]["id"], range(count))
        )
    streams = [await subscribe(panel, "ask", task_id) for task_id in ids]
    fact(f"memory, {len(streams):,} callers' open streams", f"{panel.megabytes():9.0f} MB")
    panel.stop()


def hold_outbound(panel: Server, fleet: Server, count: int) -> None:
    path = streaming_agent(panel, fleet)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: panel.call(path, {"text": "for ever", "wait": False}), range(count)))
    wait_until(lambda: panel.call("/api/panel/summary")["tasks"]["byState"].get("working") == count, pause=0.5)
    time.sleep(1)
    fact(f"memory, {count:,} open streams from agents", f"{panel.megabytes():9.0f} MB")
    panel.stop()
