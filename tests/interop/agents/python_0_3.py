"""Agents on a2a-sdk 0.3."""

from base64 import b64decode, b64encode

from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, FilePart, FileWithBytes, Part, TaskState, TextPart
from a2a.utils import get_file_parts, new_task
from behaviour import act, serve


class Executor(AgentExecutor):
    ASKING = TaskState.input_required

    def text(self, text):
        return Part(TextPart(text=text))

    def file(self, name, content):
        return Part(FilePart(file=FileWithBytes(name=name, bytes=b64encode(content).decode())))

    async def execute(self, context, queue):
        task = context.current_task or new_task(context.message)
        if not context.current_task:
            await queue.enqueue_event(task)
        files = [(file.name, b64decode(file.bytes)) for file in get_file_parts(context.message.parts)]
        updater = TaskUpdater(queue, task.id, task.context_id)
        await act(self, updater, context.get_user_input(), files, bool(context.current_task))

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


def make_app(url, binding, fields):
    application = A2AStarletteApplication if binding == "JSONRPC" else A2ARESTFastAPIApplication
    card = AgentCard(url=url, preferred_transport=binding, **fields)
    return application(card, DefaultRequestHandler(Executor(), InMemoryTaskStore())).build()


serve(make_app)
