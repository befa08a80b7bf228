"""How each framework is started, as an agent and as a client."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from harness import TARGET, Program, eventually, spare_port

HERE = Path(__file__).parent
CURRENT = TARGET / "frameworks/current/bin/python"
OLDER = TARGET / "frameworks/older/bin/python"
NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "OTEL_SDK_DISABLED": "true",
}


@dataclass
class Framework:
    interpreter: Path | str
    script: str
    mode: str = "default"
    card: str = "/.well-known/agent-card.json"

    def command(self, folder, *arguments):
        return [self.interpreter, HERE / folder / self.script, self.mode, *arguments]


AGNO_CARD = "/a2a/agents/scripted/.well-known/agent-card.json"
# The server derives this id from the graph's name.
LANGGRAPH_CARD = "/a2a/fd238eb7-ab9f-578c-83b2-cf96df4460ab/.well-known/agent-card.json"
AGENTS = {
    "adk": Framework(CURRENT, "on_adk.py"),
    "adk-streaming": Framework(CURRENT, "on_adk.py", "streaming"),
    "agent-framework": Framework(CURRENT, "on_agent_framework.py"),
    "agent-framework-streaming": Framework(CURRENT, "on_agent_framework.py", "streaming"),
    "agno-2": Framework(OLDER, "on_agno.py", card=AGNO_CARD),
    "agno-3": Framework(CURRENT, "on_agno.py", card=AGNO_CARD),
    "fasta2a": Framework(CURRENT, "on_fasta2a.py"),
    "langgraph": Framework(CURRENT, "on_langgraph.py", card=LANGGRAPH_CARD),
    "mastra": Framework("node", "on_mastra.js", card="/api/.well-known/scripted/agent-card.json"),
    "strands": Framework(OLDER, "on_strands.py"),
    "strands-compliant": Framework(OLDER, "on_strands.py", "compliant"),
}
CLIENTS = {
    "adk": Framework(CURRENT, "on_adk.py"),
    "adk-unstreamed": Framework(CURRENT, "on_adk.py", "unstreamed"),
    "adk-tool": Framework(CURRENT, "on_adk.py", "tool"),
    "agent-framework": Framework(CURRENT, "on_agent_framework.py"),
    "agent-framework-streaming": Framework(CURRENT, "on_agent_framework.py", "streaming"),
    "crewai": Framework(OLDER, "on_crewai.py"),
    "crewai-polling": Framework(OLDER, "on_crewai.py", "polling"),
    "strands": Framework(OLDER, "on_strands.py"),
}


def surroundings(folder, model):
    """Options for a process that sees none of the user's keys or settings, and no model but ours."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OPENAI_BASE_URL": model, "OPENAI_API_KEY": "unused"}
    return {"cwd": folder, "env": env | NO_TELEMETRY}


@contextmanager
def running_agent(name, folder, model):
    """Gives the URL of the agent's card."""
    port = spare_port()
    card = f"http://127.0.0.1:{port}{AGENTS[name].card}"
    process = subprocess.Popen(AGENTS[name].command("agents", str(port)), **surroundings(folder, model))

    def is_ready():
        assert process.poll() is None, f"{name} exited"
        with suppress(httpx.TransportError):
            return httpx.get(card).is_success

    try:
        eventually(is_ready)
        yield card
    finally:
        process.kill()
        process.wait()


class Client(Program):
    """See clients/driver.py."""

    def __init__(self, name, folder, model, token):
        super().__init__(CLIENTS[name].command("clients", token), **surroundings(folder, model))
        self.name = name

    def begin(self, url, *turns):
        print(json.dumps({"url": url, "turns": turns}), file=self.process.stdin)

    def outcomes(self):
        return json.loads(self.line())

    def converse(self, url, *turns):
        self.begin(url, *turns)
        return self.outcomes()
