from a2a.client import ClientConfig, ClientFactory
from driver import MODE, drive, signed_in
from google.adk.agents import Agent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool
from google.genai.types import ModelContent, Part, UserContent


class Relay(BaseLlm):
    """Hands the user's words to the tool, and the tool's result to the user."""

    async def generate_content_async(self, llm_request, stream=False):
        [heard] = llm_request.contents[-1].parts
        if heard.function_response:
            said = Part(text=heard.function_response.response["result"])
        else:
            said = Part.from_function_call(name="remote", args={"request": heard.text})
        yield LlmResponse(content=ModelContent([said]))


def outcome(events):
    if errors := [event.error_message for event in events if event.error_message]:
        return {"error": errors[-1]}
    parts = [part for event in events if event.is_final_response() and event.content for part in event.content.parts]
    if calls := [part.function_call for part in parts if part.function_call]:
        return {"question": calls[-1].args["input_required"]}
    return {"answer": "".join(part.text for part in parts if not part.thought)}


async def converse(url, turns):
    async with signed_in() as http:
        factory = ClientFactory(ClientConfig(httpx_client=http, streaming=False)) if MODE == "unstreamed" else None
        card = f"{url}/.well-known/agent-card.json"
        agent = RemoteA2aAgent("remote", card, httpx_client=http, a2a_client_factory=factory)
        if MODE == "tool":
            agent = Agent(name="relay", model=Relay(model="relay"), tools=[AgentTool(agent)])
        runner = InMemoryRunner(agent)
        session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
        for text in turns:
            events = runner.run_async(user_id="user", session_id=session.id, new_message=UserContent(text))
            yield outcome([event async for event in events])


drive(converse)
