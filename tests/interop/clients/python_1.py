"""The client of a2a-sdk 1.x."""

from inspect import isawaitable

from a2a import types
from a2a.client import ClientConfig, create_client
from driver import drive
from google.protobuf.json_format import MessageToDict, ParseDict

OPERATIONS = {
    "send": ("send_message", types.SendMessageRequest),
    "stream": ("send_message", types.SendMessageRequest),
    "get": ("get_task", types.GetTaskRequest),
    "list": ("list_tasks", types.ListTasksRequest),
    "cancel": ("cancel_task", types.CancelTaskRequest),
    "subscribe": ("subscribe", types.SubscribeToTaskRequest),
    "setPush": ("create_task_push_notification_config", types.TaskPushNotificationConfig),
    "getPush": ("get_task_push_notification_config", types.GetTaskPushNotificationConfigRequest),
    "listPush": ("list_task_push_notification_configs", types.ListTaskPushNotificationConfigsRequest),
    "deletePush": ("delete_task_push_notification_config", types.DeleteTaskPushNotificationConfigRequest),
}


async def connect(url, binding, http, streaming):
    config = ClientConfig(streaming=streaming, httpx_client=http, supported_protocol_bindings=[binding])
    return await create_client(url, config)


async def perform(client, operation, request):
    method, request_type = OPERATIONS[operation]
    call = getattr(client, method)(ParseDict(request, request_type()))
    if not isawaitable(call):
        async for event in call:
            yield MessageToDict(event)
    elif (result := await call) is not None:
        yield MessageToDict(result)


drive(connect, perform)
