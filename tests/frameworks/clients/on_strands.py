from a2a.client import ClientConfig
from driver import drive, signed_in
from strands.agent.a2a_agent import A2AAgent

KINDS = {"completed": "answer", "input-required": "question", "failed": "error"}


async def converse(url, turns):
    async with signed_in() as http:
        agent = A2AAgent(url, client_config=ClientConfig(httpx_client=http))
        for text in turns:
            result = await agent.invoke_async(text)
            yield {KINDS[result.state["a2a_task_state"]]: "".join(block["text"] for block in result.message["content"])}


drive(converse)
