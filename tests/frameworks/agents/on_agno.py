from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.os import AgentOS
from agno.tools import tool
from common import add, serve


@tool(requires_user_input=True, user_input_fields=["colour"])
def ask(message: str, colour: str) -> str:
    """Asks the user for a colour."""
    return colour


agent = Agent(
    id="scripted",
    name="scripted",
    model=OpenAIChat(id="scripted"),
    tools=[add, ask],
    db=SqliteDb(db_file="agno.db"),
    add_history_to_context=True,
    telemetry=False,
)
serve(AgentOS(agents=[agent], a2a_interface=True, telemetry=False).get_app())
