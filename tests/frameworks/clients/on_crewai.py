import asyncio
import json

from crewai import Agent, BaseLLM, Task
from crewai.a2a import A2AClientConfig
from crewai.a2a.auth import BearerTokenAuth
from crewai.a2a.updates import PollingConfig, StreamingConfig
from crewai.events import crewai_event_bus
from crewai.events.types.a2a_events import A2ADelegationCompletedEvent
from driver import MODE, TOKEN, drive

KINDS = {"completed": "answer", "input-required": "question", "failed": "error"}
delegations = []


@crewai_event_bus.on(A2ADelegationCompletedEvent)
def note(_source, event):
    delegations.append(event)


class Delegator(BaseLLM):
    """Hands each turn to the remote agent, and then stops."""

    turns: list[str]

    def call(self, *_, **__):
        is_a2a = bool(self.turns)
        return json.dumps({"a2a_ids": [], "message": self.turns.pop(0) if is_a2a else "Done.", "is_a2a": is_a2a})


async def converse(url, turns):
    updates = PollingConfig(interval=0.1) if MODE == "polling" else StreamingConfig()
    card = f"{url}/.well-known/agent-card.json"
    remote = A2AClientConfig(endpoint=card, auth=BearerTokenAuth(token=TOKEN), updates=updates)
    model = Delegator(model="delegator", turns=turns)
    agent = Agent(role="relay", goal="Delegate.", backstory="None.", llm=model, a2a=remote, max_retry_limit=0)
    delegations.clear()
    await asyncio.to_thread(agent.execute_task, Task(description="Delegate.", expected_output="Anything.", agent=agent))
    crewai_event_bus.flush()
    for event in sorted(delegations, key=lambda event: event.timestamp):
        yield {KINDS[event.status]: event.result or event.error}


drive(converse)
