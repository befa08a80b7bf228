from common import PORT, add
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.types import interrupt
from langgraph_api.cli import run_server


def ask(message: str) -> str:
    """Asks the user."""
    return interrupt(message)


def graph():
    return create_agent(ChatOpenAI(model="scripted"), tools=[add, ask])


# This is what `langgraph dev` calls. The server then imports this file for its graph.
if __name__ == "__main__":
    run_server(port=PORT, graphs={"scripted": "on_langgraph:graph"}, allow_blocking=True, env={"LOG_LEVEL": "WARNING"})
