from common import MODE, PORT, add, serve
from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import Agent
from google.adk.agents.run_config import StreamingMode
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import request_input


def streaming_request(*arguments):
    request = convert_a2a_request_to_agent_run_request(*arguments)
    request.run_config.streaming_mode = StreamingMode.SSE
    return request


def streaming_executor(runner):
    return A2aAgentExecutor(runner=runner, config=A2aAgentExecutorConfig(request_converter=streaming_request))


agent = Agent(name="scripted", model=OpenAILlm(model="scripted"), tools=[add, request_input])
executor = streaming_executor if MODE == "streaming" else None
serve(to_a2a(agent, host="127.0.0.1", port=PORT, agent_executor_factory=executor))
