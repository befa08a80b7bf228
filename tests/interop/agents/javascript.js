// Agents on @a2a-js/sdk, which do what behaviour.py describes.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import express from "express";

/** The context of each task that has not been cancelled. */
const contexts = new Map();

function report(bus, taskId, state, message) {
  const update = { taskId, contextId: contexts.get(taskId), status: { state: `TASK_STATE_${state}`, message } };
  bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update)));
}

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const add = (artifactId, part, append = false) => {
      const update = { taskId, contextId, append, artifact: { artifactId, parts: [part] } };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(update)));
    };
    const parts = (kind) => userMessage.parts.filter((part) => part.content.$case === kind);
    const text = parts("text")[0].content.value;
    contexts.set(taskId, contextId);
    const fresh = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
    bus.publish(AgentEvent.task(task ?? { ...fresh, history: [userMessage] }));
    report(bus, taskId, "WORKING");
    if (text === "ask") {
      const question = { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: "Which colour?" }] };
      return report(bus, taskId, "INPUT_REQUIRED", question);
    }
    while (text.startsWith("wait ") && !existsSync(text.slice(5))) {
      await sleep(50);
      if (!contexts.has(taskId)) return;
    }
    for (const { filename, content } of parts("raw")) {
      add(randomUUID(), { filename: `reversed-${filename}`, raw: Buffer.from(content.value).reverse().toString("base64") });
    }
    add("answer", { text: task ? "painted " : "heard " });
    add("answer", { text }, true);
    report(bus, taskId, "COMPLETED");
  },

  async cancelTask(taskId, bus) {
    report(bus, taskId, "CANCELED");
    contexts.delete(taskId);
  },
};

const app = express();
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");
const base = `http://127.0.0.1:${server.address().port}`;

for (const [path, protocolBinding, handler] of [
  ["rpc", "JSONRPC", jsonRpcHandler],
  ["rest", "HTTP+JSON", restHandler],
]) {
  for (const mode of ["streaming", "plain"]) {
    const name = `${path}-${mode}`;
    const card = AgentCard.fromJSON({
      name,
      description: "Repeats, asks, waits and reverses files.",
      version: "1.0.0",
      supportedInterfaces: [{ url: `${base}/${name}`, protocolBinding, protocolVersion: "1.0" }],
      capabilities: { streaming: mode === "streaming" },
      defaultInputModes: ["text/plain", "application/octet-stream"],
      defaultOutputModes: ["text/plain", "application/octet-stream"],
      skills: [{ id: "repeat", name: "Repeat", description: "Repeats a message.", tags: ["test"] }],
    });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
    app.use(`/${name}/.well-known/agent-card.json`, agentCardHandler({ agentCardProvider: requestHandler }));
    app.use(`/${name}`, handler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  }
}
console.log(base);
