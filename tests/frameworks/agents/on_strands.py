from common import MODE, PORT, add, serve
from strands import Agent, ToolContext, tool
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import A2AServer


@tool(context=True)
def ask(message: str, tool_context: ToolContext) -> str:
    """Asks the user."""
    return tool_context.interrupt("colour", reason=message)


def agent(_context_id):
    model = OpenAIModel(model_id="scripted")
    tools = [tool(add), ask]
    return Agent(model, name="scripted", description="Follows a script.", tools=tools, callback_handler=None)


server = A2AServer(agent_factory=agent, port=PORT, enable_a2a_compliant_streaming=MODE == "compliant")
serve(server.to_starlette_app())
