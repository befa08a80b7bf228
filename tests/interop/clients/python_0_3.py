"""The client of a2a-sdk 0.3, which has no call to list tasks, or to list or delete push configs."""

from a2a import types
from a2a.client import ClientConfig, ClientFactory
from driver import drive


async def connect(url, binding, http, streaming):
    config = ClientConfig(streaming=streaming, httpx_client=http, supported_transports=[binding])
    return await ClientFactory.connect(url, config)


def call(client, operation, request):
    match operation:
        case "send" | "stream":
            message = types.Message.model_validate({**request["message"], "role": "user"})
            blocking = not request["configuration"]["returnImmediately"]
            return client.send_message(message, configuration=types.MessageSendConfiguration(blocking=blocking))
        case "get":
            return client.get_task(types.TaskQueryParams(**request))
        case "cancel":
            return client.cancel_task(types.TaskIdParams(**request))
        case "subscribe":
            return client.resubscribe(types.TaskIdParams(**request))
        case "setPush":
            config = types.TaskPushNotificationConfig(task_id=request.pop("taskId"), push_notification_config=request)
            return client.set_task_callback(config)
        case "getPush":
            ids = {"id": request["taskId"], "push_notification_config_id": request["id"]}
            return client.get_task_callback(types.GetTaskPushNotificationConfigParams(**ids))


def dump(model):
    return model.model_dump(mode="json", exclude_none=True)


async def perform(client, operation, request):
    pending = call(client, operation, request)
    if operation in ("send", "stream", "subscribe"):
        async for task, update in pending:
            yield dump(update) if update else {"task": dump(task)}
    else:
        yield dump(await pending)


drive(connect, perform)
