// A task's event log and its exchanges with the agent.

import { path } from "../../core/api.js";
import { asCurl } from "../../core/curl.js";
import { clock, count, duration } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { copyButton } from "../../ui/buttons.js";
import { badge, nothing, notice } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { codeBlock, fold, jsonBlock } from "../../ui/text.js";

/** @import { Activity, Exchange, Task, TaskEvent } from "../../core/types.js" */
/** @import { Child } from "../../core/vnode.js" */

/** @param {Task} task @param {(activity: Activity) => Child} draw */
const activity = ({ id }, draw) => live({ path: path`/tasks/${id}/activity`, on: [`task:${id}`] }, draw);

/** @param {Task} task */
export function eventsTab(task) {
  return activity(task, ({ events, eventCount }) => [
    events.length < eventCount && h("p.hint", `The first and the latest of ${count(eventCount)} events.`),
    h("ol.events", { tabindex: 0, "aria-label": "Events" }, events.map(eventItem)),
  ]);
}

/** @param {TaskEvent} event */
function eventItem({ number, at, kind, payload }) {
  const gist = [payload?.state, payload?.text, payload?.error].filter((value) => value && typeof value === "string");
  return h(
    "li",
    { key: String(number) },
    h("time", clock(at)),
    h("strong", kind),
    h("span.muted.clamp", gist.join(" · ")),
  );
}

/** @param {Task} task */
export function exchangesTab(task) {
  const none =
    task.direction === "inbound"
      ? "Exchanges are recorded only for tasks that are sent from here."
      : "None yet. An exchange is recorded when it ends.";
  return activity(task, ({ exchanges }) =>
    exchanges.length > 0
      ? exchanges.map((exchange) => fold(exchangeLine(exchange), () => exchangeDetail(exchange)))
      : nothing(none),
  );
}

/** @param {Exchange} exchange */
function exchangeLine({ method, url, requestBody, status, error, durationMs }) {
  const operation = /"method"\s*:\s*"([\w/]{1,60})"/.exec(requestBody ?? "")?.[1] ?? `${method} ${url}`;
  const tone = error || !status || status >= 400 ? "bad" : "good";
  return [
    h("code.clip.grow", operation),
    badge(tone, status ?? "No answer"),
    durationMs !== null && h("span.hint", duration(durationMs)),
  ];
}

/** @param {Exchange} exchange */
function exchangeDetail(exchange) {
  const { method, url, status, error } = exchange;
  return [
    h(
      "div.split",
      h("h2", "Request"),
      copyButton("Copy as curl", () => asCurl(exchange), {}),
    ),
    half("request", `${method} ${url}`, exchange.requestHeaders, exchange.requestBody, exchange.requestTruncated),
    h("h2", "Response"),
    error && notice("bad", error),
    status !== null &&
      half("response", `HTTP ${status}`, exchange.responseHeaders, exchange.responseBody, exchange.responseTruncated),
  ];
}

/** @param {string} name @param {string} line @param {Record<string, string>} headers @param {string | null} body @param {boolean} isCut */
function half(name, line, headers, body, isCut) {
  const head = [line, ...Object.entries(headers).map(([header, value]) => `${header}: ${value}`)].join("\n");
  return [
    codeBlock(`the ${name}'s headers`, head),
    body && jsonBlock(`the ${name}'s body`, body),
    isCut && h("p.hint", `Only the start of the ${name}'s body was kept.`),
  ];
}
