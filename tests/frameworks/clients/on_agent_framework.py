from a2a.client import A2ACardResolver
from agent_framework.a2a import A2AAgent
from driver import MODE, drive, signed_in


async def converse(url, turns):
    async with signed_in() as http:
        agent = A2AAgent(agent_card=await A2ACardResolver(http, url).get_agent_card(), http_client=http)
        session = agent.create_session()
        for text in turns:
            if MODE == "streaming":
                response = await agent.run(text, session=session, stream=True).get_final_response()
            else:
                response = await agent.run(text, session=session)
            questions = response.user_input_requests
            yield {"question": questions[-1].text} if questions else {"answer": response.text}


drive(converse)
