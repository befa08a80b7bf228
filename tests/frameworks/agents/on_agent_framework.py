from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from agent_framework import Agent, tool
from agent_framework.a2a import A2AExecutor
from agent_framework.openai import OpenAIChatCompletionClient
from common import MODE, URL, add, serve
from starlette.applications import Starlette


@tool(approval_mode="always_require")
def ask(message: str) -> str:
    """Waits for the user."""
    return message


agent = Agent(client=OpenAIChatCompletionClient(model="scripted"), name="scripted", tools=[add, ask])
card = AgentCard(
    name="scripted",
    description="Follows a script.",
    version="1",
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="script", name="script", description="Follows a script.", tags=["script"])],
    capabilities=AgentCapabilities(streaming=True),
    supported_interfaces=[AgentInterface(url=URL, protocol_binding="JSONRPC", protocol_version="1.0")],
)
executor = A2AExecutor(agent, stream=MODE == "streaming")
handler = DefaultRequestHandler(agent_executor=executor, task_store=InMemoryTaskStore(), agent_card=card)
serve(Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]))
