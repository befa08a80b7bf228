// Tasks in rows, and the links that lead from one.

import { path } from "../../core/api.js";
import { h } from "../../core/vnode.js";
import { icon } from "../../ui/icons.js";
import { time } from "../../ui/layout.js";
import { rowLink, table, twoLines } from "../../ui/table.js";
import { stateLabel } from "./states.js";

/** @import { Task } from "../../core/types.js" */
/** @import { Column } from "../../ui/table.js" */

/** @param {{ id: string }} task */
export const taskHref = ({ id }) => path`/tasks/${id}`;

/** @param {Task} task */
export const taskTitle = ({ title }) => title || "Untitled";

/** Where an agent is described. A peer's agent has no page, so its tasks stand in. @param {string} agentId */
export function agentHref(agentId) {
  if (/^(own|published):/.test(agentId)) return "/published";
  return agentId.startsWith("peer:") ? path`/tasks?agentId=${agentId}` : path`/agents/${agentId}`;
}

/** @param {{ agentId: string, agentName: string }} named */
export const agentLink = ({ agentId, agentName }) => h("a", { href: agentHref(agentId) }, agentName);

/** The answer on one line, without Markdown's marks, or what went wrong. @param {Task} task */
export function gist({ error, text, state }) {
  if (error) return error;
  if (state === "input-required" && text.includes('"adk_request_confirmation"')) return "Asks to confirm a tool call";
  return text
    .slice(0, 300)
    .replace(/!?\[([^\]]*)\]\([^)]*\)/g, "$1")
    .replace(/^#+ |^[|:\- ]+$|\*\*|`/gm, "");
}

/** @type {Column<Task>} */
export const STATE_COLUMN = { title: "State", rem: 8.5, cell: stateLabel };

/** @param {Task} task */
function agentCell(task) {
  const title = task.direction === "inbound" ? `Received from ${task.caller ?? "a caller"}` : "Sent";
  return h(
    "div.with-icon",
    h("span.muted", { title, role: "img", "aria-label": title }, icon(task.direction)),
    h("span.clip", agentLink(task)),
  );
}

/** @param {Task[]} tasks */
export function taskTable(tasks, { withAgent = true } = {}) {
  /** @type {Column<Task>[]} */
  const agent = withAgent ? [{ title: "Agent", rem: 12, from: "medium", cell: agentCell }] : [];
  return table(
    [
      { title: "Task", cell: (task) => twoLines(rowLink(taskHref(task), taskTitle(task)), gist(task)) },
      ...agent,
      STATE_COLUMN,
      { title: "Updated", rem: 7, from: "medium", isEnd: true, cell: (task) => time(task.updatedAt) },
    ],
    tasks,
    (task) => task.id,
  );
}
