"""An echo agent on the official Python SDK, with its SQLite task store. Usage: sdk_echo.py PORT DATABASE"""

import logging
import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import DatabaseTaskStore
from a2a.types import AgentCard, Artifact, Part, Task, TaskState, TaskStatus
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        answer = Artifact(artifact_id="answer", parts=[Part(text=context.get_user_input())])
        status = TaskStatus(state=TaskState.TASK_STATE_COMPLETED)
        await event_queue.enqueue_event(
            Task(id=context.task_id, context_id=context.context_id, status=status, artifacts=[answer])
        )

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise RuntimeError("an echo is over before it can be cancelled")


logging.disable(logging.WARNING)
store = DatabaseTaskStore(create_async_engine(f"sqlite+aiosqlite:///{sys.argv[2]}"))
routes = create_jsonrpc_routes(DefaultRequestHandler(Echo(), store, AgentCard(name="echo")), "/")
uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
