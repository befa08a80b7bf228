"""Agents on a2a-sdk 1.x."""

from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, TaskState
from behaviour import act, serve
from starlette.applications import Starlette


class Executor(AgentExecutor):
    ASKING = TaskState.TASK_STATE_INPUT_REQUIRED

    def text(self, text):
        return Part(text=text)

    def file(self, name, content):
        return Part(raw=content, filename=name, media_type="application/octet-stream")

    async def execute(self, context, queue):
        resumed = context.current_task is not None
        if not resumed:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        files = [(part.filename, part.raw) for part in context.message.parts if part.raw]
        await act(
            self, TaskUpdater(queue, context.task_id, context.context_id), context.get_user_input(), files, resumed
        )

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


def make_app(url, binding, fields):
    card = AgentCard(
        supported_interfaces=[{"url": url, "protocol_binding": binding, "protocol_version": "1.0"}], **fields
    )
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
    routes = create_jsonrpc_routes(handler, "/") if binding == "JSONRPC" else create_rest_routes(handler)
    return Starlette(routes=[*create_agent_card_routes(card), *routes])


serve(make_app)
