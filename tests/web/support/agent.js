// An A2A 1.0 agent that says exactly what a test tells it to, when it tells it to.

import { EventEmitter, on } from "node:events";
import { openEvents, sendJson, serve } from "./http.js";

/** @import { IncomingHttpHeaders, ServerResponse } from "node:http" */
/** @import { Scope } from "./http.js" */
/** @typedef {{ id: string, contextId: string, status: object }} RemoteTask */

/** One message that the agent received, and the open stream of its answer. */
class Turn {
  /** @param {any} call @param {string} body @param {IncomingHttpHeaders} headers @param {RemoteTask} task @param {ServerResponse} response */
  constructor(call, body, headers, task, response) {
    const send = openEvents(response);
    this.emit = (/** @type {object} */ result) => send({ jsonrpc: "2.0", id: call.id, result });
    this.end = () => response.end();
    this.message = call.params.message;
    this.body = body;
    this.headers = headers;
    this.task = task;
    this.ids = { taskId: task.id, contextId: task.contextId };
    this.emit({ task });
  }

  /** @param {string} state such as `COMPLETED` @param {object[]} parts */
  status(state, ...parts) {
    const message = parts.length > 0 ? { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts } : undefined;
    this.task.status = { state: `TASK_STATE_${state}`, message };
    this.emit({ statusUpdate: { ...this.ids, status: this.task.status } });
    if (state !== "WORKING") this.end();
  }

  /** Adds to the answer. @param {object[]} parts */
  say(...parts) {
    this.emit({ artifactUpdate: { ...this.ids, append: true, artifact: { artifactId: "answer", parts } } });
  }

  /** @param {object[]} parts */
  finish(...parts) {
    this.say(...parts);
    this.status("COMPLETED");
  }
}

/** @param {Scope} scope @param {object} [overrides] members of its card */
export async function startAgent(scope, overrides = {}) {
  /** @type {Map<string, RemoteTask>} */
  const tasks = new Map();
  const arrivals = new EventEmitter();
  const turns = on(arrivals, "turn");
  const server = await serve(scope, (request, response, body) => {
    if (request.method === "GET") {
      return request.url === "/.well-known/agent-card.json" ? sendJson(response, card) : sendJson(response, {}, 404);
    }
    const call = JSON.parse(body);
    const answer = (/** @type {object} */ outcome) => sendJson(response, { jsonrpc: "2.0", id: call.id, ...outcome });
    const known = tasks.get(call.params.id ?? call.params.message.taskId);
    if (call.method === "SendStreamingMessage") {
      const task = known ?? {
        id: crypto.randomUUID(),
        contextId: call.params.message.contextId ?? "context",
        status: {},
      };
      task.status = { state: "TASK_STATE_WORKING" };
      tasks.set(task.id, task);
      return arrivals.emit("turn", new Turn(call, body, request.headers, task, response));
    }
    if (known && call.method === "CancelTask") known.status = { state: "TASK_STATE_CANCELED" };
    const isAnswered = known && call.method !== "SubscribeToTask";
    return answer(isAnswered ? { result: known } : { error: { code: -32004, message: "Not supported" } });
  });
  const card = {
    name: "planner",
    description: "Plans things.",
    version: "1.0.0",
    supportedInterfaces: [{ url: `${server.url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "plan", name: "Plan", description: "Makes a plan.", tags: ["ops"], examples: ["Plan the release"] }],
    ...overrides,
  };
  const nextTurn = async () => /** @type {Turn} */ ((await turns.next()).value[0]);
  return { ...server, cardUrl: `${server.url}/.well-known/agent-card.json`, card, nextTurn };
}
