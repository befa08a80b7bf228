"""What the agents on both Python SDKs do. javascript.js does the same."""

import asyncio
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount


async def act(sdk, updater, text, files, resumed):
    """`sdk` makes the parts, whose types are all that differs between the versions."""
    await updater.start_work()
    if text == "ask":
        await updater.update_status(sdk.ASKING, updater.new_agent_message([sdk.text("Which colour?")]))
        return
    while text.startswith("wait ") and not Path(text.removeprefix("wait ")).exists():
        await asyncio.sleep(0.05)
    for name, content in files:
        await updater.add_artifact([sdk.file(f"reversed-{name}", content[::-1])])
    await updater.add_artifact([sdk.text("painted " if resumed else "heard ")], artifact_id="answer")
    await updater.add_artifact([sdk.text(text)], artifact_id="answer", append=True, last_chunk=True)
    await updater.complete()


def card_fields(name, streaming):
    return {
        "name": name,
        "description": "Repeats, asks, waits and reverses files.",
        "version": "1.0.0",
        "capabilities": {"streaming": streaming},
        "default_input_modes": ["text/plain", "application/octet-stream"],
        "default_output_modes": ["text/plain", "application/octet-stream"],
        "skills": [{"id": "repeat", "name": "Repeat", "description": "Repeats a message.", "tags": ["test"]}],
    }


def serve(make_app):
    """Serves one agent for each binding and mode, and prints the base URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    base = f"http://127.0.0.1:{listener.getsockname()[1]}"
    mounts = []
    for path, binding in [("rpc", "JSONRPC"), ("rest", "HTTP+JSON")]:
        for mode in ["streaming", "plain"]:
            name = f"{path}-{mode}"
            mounts.append(Mount(f"/{name}", make_app(f"{base}/{name}/", binding, card_fields(name, mode != "plain"))))
    print(base, flush=True)
    uvicorn.Server(uvicorn.Config(Starlette(routes=mounts), log_level="warning")).run([listener])
