from common import URL, add, serve
from fasta2a.pydantic_ai import agent_to_a2a
from pydantic_ai import Agent, CallDeferred, DeferredToolRequests


def ask(message: str) -> str:
    """Asks the user."""
    raise CallDeferred


agent = Agent("openai-chat:scripted", name="scripted", tools=[add, ask], output_type=[str, DeferredToolRequests])
serve(agent_to_a2a(agent, url=URL))
