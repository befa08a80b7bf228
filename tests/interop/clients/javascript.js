// The client of @a2a-js/sdk, driven as driver.py describes.
import { createInterface } from "node:readline";

import * as a2a from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

const [url, binding, token] = process.argv.slice(2);
const transport = binding === "JSONRPC" ? new JsonRpcTransportFactory() : new RestTransportFactory();
// The SDK resolves the card's path against the URL, so without the slash it would drop the alias.
const client = await new ClientFactory({ transports: [transport] }).createFromUrl(`${url}/`);
const options = { serviceParameters: { Authorization: `Bearer ${token}` } };

const push = a2a.TaskPushNotificationConfig;
const operations = {
  send: ["sendMessage", a2a.SendMessageRequest, { toJSON: (task) => ({ task: a2a.Task.toJSON(task) }) }],
  stream: ["sendMessageStream", a2a.SendMessageRequest, a2a.StreamResponse],
  get: ["getTask", a2a.GetTaskRequest, a2a.Task],
  list: ["listTasks", a2a.ListTasksRequest, a2a.ListTasksResponse],
  cancel: ["cancelTask", a2a.CancelTaskRequest, a2a.Task],
  subscribe: ["resubscribeTask", a2a.SubscribeToTaskRequest, a2a.StreamResponse],
  setPush: ["createTaskPushNotificationConfig", push, push],
  getPush: ["getTaskPushNotificationConfig", a2a.GetTaskPushNotificationConfigRequest, push],
  listPush: [
    "listTaskPushNotificationConfig",
    a2a.ListTaskPushNotificationConfigsRequest,
    a2a.ListTaskPushNotificationConfigsResponse,
  ],
  deletePush: ["deleteTaskPushNotificationConfig", a2a.DeleteTaskPushNotificationConfigRequest],
};

for await (const line of createInterface(process.stdin)) {
  const [operation, request] = JSON.parse(line);
  const [method, Request, Result] = operations[operation];
  try {
    const answer = await client[method](Request.fromJSON(request), options);
    for await (const result of answer?.[Symbol.asyncIterator] ? answer : [answer]) {
      if (Result) console.log(JSON.stringify(Result.toJSON(result)));
    }
  } catch (error) {
    console.log(JSON.stringify({ error: `${error.name}: ${error.message}` }));
  }
  console.log("null");
}
