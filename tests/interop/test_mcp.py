"""The official MCP client delegates through oacp to an agent on the official A2A SDK."""

import asyncio
from contextlib import closing

import httpx2
import pytest
from harness import BINARY, SIGNED_IN, Oacp, Peer, eventually
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

DELEGATING = """
[a2a.client]
enabled = true
allowed_private_hosts = ["127.0.0.1"]
peers = [{{ name = "team", base_url = "{base}/rpc-streaming" }}]
[risk_profiles.trusting]
level = "full"
[mcp]
risk_profile = "trusting"
"""
TO_AGENT = {"peer": "team", "agent": "rpc-streaming"}


@pytest.fixture(scope="module")
def oacp(tmp_path_factory):
    with closing(Peer("agents", "python-1")) as agent:
        config = DELEGATING.format(base=agent.line())
        with closing(Oacp(tmp_path_factory.mktemp("oacp"), config)) as server:
            yield server


@pytest.fixture(params=["http", "http-legacy", "stdio"])
def transport(request):
    return request.param


@pytest.fixture
def session(transport, oacp):
    """Runs a coroutine function with a connected client."""
    bridge = StdioServerParameters(command=str(BINARY), args=["mcp"], env=oacp.env, cwd=oacp.folder)
    mode = "legacy" if transport == "http-legacy" else "auto"

    async def connected(use):
        async with httpx2.AsyncClient(headers=SIGNED_IN, timeout=60) as http:
            server = bridge if transport == "stdio" else streamable_http_client(f"{oacp.url}/mcp", http_client=http)
            async with Client(server, mode=mode, read_timeout_seconds=60) as client:
                return await use(client)

    return lambda use: asyncio.run(connected(use))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def test_four_tools_say_whether_they_only_read(session):
    hints = {tool.name: tool.annotations.read_only_hint for tool in session(Client.list_tools).tools}
    assert hints == {"a2a_discover": True, "a2a_get_task": True, "a2a_send": False, "a2a_cancel": False}


def test_the_newest_revision_of_each_era_is_spoken(session, transport):
    async def use(client):
        return client.protocol_version

    assert session(use) == ("2025-11-25" if transport == "http-legacy" else "2026-07-28")


def test_discover_send_and_get(session):
    async def use(client):
        assert (await call(client, "a2a_discover", peer="team"))["agents"] == ["rpc-streaming"]
        sent = await call(client, "a2a_send", message="hello", **TO_AGENT)
        return sent, await call(client, "a2a_get_task", peer="team", task_id=sent["task_id"])

    for task in session(use):
        assert task["state"] == "TASK_STATE_COMPLETED"
        assert "heard hello" in task["artifacts"][0]["text"]


def test_cancel(session, gate):
    async def use(client):
        sent = await call(client, "a2a_send", message=f"wait {gate}", return_immediately=True, **TO_AGENT)
        return await call(client, "a2a_cancel", peer="team", task_id=sent["task_id"])

    assert session(use)["state"] == "TASK_STATE_CANCELED"


@pytest.fixture
def supervised(oacp):
    file = oacp.folder / "oacp.toml"
    trusting = file.read_text()
    file.write_text(trusting.replace('"full"', '"supervised"'))
    oacp.panel("/reload", {})
    yield
    file.write_text(trusting)
    oacp.panel("/reload", {})


@pytest.mark.usefixtures("supervised")
def test_a_call_that_the_client_gives_up_is_withdrawn_and_no_other(session, oacp):
    def waiting(count):
        return asyncio.to_thread(eventually, lambda: oacp.panel("/approvals"), lambda now: len(now["items"]) == count)

    async def use(client):
        given_up = asyncio.create_task(call(client, "a2a_send", message="given up", **TO_AGENT))
        wanted = asyncio.create_task(call(client, "a2a_send", message="wanted", **TO_AGENT))
        await waiting(2)
        given_up.cancel()
        (left,) = (await waiting(1))["items"]
        oacp.panel(f"/approvals/{left['id']}", {"approve": True})
        return await wanted

    assert "heard wanted" in session(use)["artifacts"][0]["text"]
    assert [decision["verdict"] for decision in oacp.panel("/decisions")["items"][:2]] == ["approved", "withdrawn"]


def test_an_unknown_peer_is_a_tool_error(session):
    result = session(lambda client: client.call_tool("a2a_discover", {"peer": "nobody"}))
    assert result.is_error
    assert "nobody" in result.content[0].text
