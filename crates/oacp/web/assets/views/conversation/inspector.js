// Beside a conversation: what one of its tasks is, and what happened on the wire.

import { change, path, request } from "../../core/api.js";
import { instant } from "../../core/format.js";
import { navigate, param, setParams } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { action, copyable, segmented } from "../../ui/buttons.js";
import { confirm } from "../../ui/dialogs.js";
import { facts } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { jsonBlock } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";
import { isActive, stateLabel } from "../tasks/states.js";
import { agentLink } from "../tasks/table.js";
import { eventsTab, exchangesTab } from "./activity.js";
import { delegationTree } from "./tree.js";

/** @import { Task } from "../../core/types.js" */

const DETAILS = { name: "", label: "Details", draw: detailsTab };
const TABS = [
  DETAILS,
  { name: "events", label: "Events", draw: eventsTab },
  { name: "exchanges", label: "Exchanges", draw: exchangesTab },
  { name: "raw", label: "Raw", draw: rawTab },
];

/** @param {Task} task */
export function inspector(task) {
  const { name, draw } = TABS.find((tab) => tab.name === param("tab")) ?? DETAILS;
  const choices = TABS.map((tab) => /** @type {[string, string]} */ ([tab.name, tab.label]));
  return h(
    "section.inspector",
    { "aria-label": "Inspector" },
    segmented("What to inspect", choices, name, (tab) => setParams({ tab })),
    h("div.stack", { key: `${task.id} ${name}` }, draw(task)),
  );
}

/** @param {Task} task */
function detailsTab(task) {
  const canRefresh = task.direction === "outbound" && task.remoteTaskId !== null;
  return [
    facts({
      State: stateLabel(task),
      Agent: agentLink(task),
      Direction: task.direction === "inbound" ? "Received" : "Sent",
      Caller: task.caller,
      Created: instant(task.createdAt),
      Updated: instant(task.updatedAt),
      Task: copyable("the task's id", task.id),
      "Remote task": copyable("the agent's id for the task", task.remoteTaskId),
      Context: copyable("the context id", task.contextId),
      Endpoint: copyable("the endpoint", task.endpoint),
      Broadcast: task.broadcastId && h("a.link", { href: path`/broadcasts/${task.broadcastId}` }, "See all answers"),
    }),
    h(
      "div.row",
      canRefresh && action({ label: "Refresh", icon: "refresh", run: () => refresh(task) }),
      action({ label: "Forget", icon: "trash", run: () => forget(task) }),
    ),
    delegationTree(task),
  ];
}

/** Read as text, so that its numbers keep their digits. @param {Task} task */
function rawTab({ id }) {
  const load = async (/** @type {string} */ at, /** @type {AbortSignal} */ signal) =>
    (await request(`/api/panel${at}`, { signal })).text();
  return live({ path: path`/tasks/${id}`, on: [`task:${id}`], gapMs: 1000, load }, (/** @type {string} */ json) =>
    jsonBlock("the task", json),
  );
}

/** @param {Task} task */
async function refresh({ id }) {
  /** @type {{ task: Task }} */
  const { task } = await change("POST", path`/tasks/${id}/refresh`);
  if (task.error) toast(task.error, "bad");
  else toast("Refreshed from the agent");
}

/** @param {Task} task */
async function forget(task) {
  const stillRuns =
    isActive(task) && task.direction === "outbound" ? " The agent is not told, and may go on with it." : "";
  const text = `Its messages, events, exchanges and files are deleted from the ledger.${stillRuns}`;
  if (!(await confirm({ title: "Forget this task?", text, verb: "Forget" }))) return;
  navigate("/tasks");
  await change("DELETE", path`/tasks/${task.id}`);
  toast("Task forgotten");
}
