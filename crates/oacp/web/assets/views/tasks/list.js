import { withQuery } from "../../core/api.js";
import { count } from "../../core/format.js";
import { here, param, setParams } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { button } from "../../ui/buttons.js";
import { agentChoice, openChooser } from "../../ui/chooser.js";
import { noMatches, params, searchBox, selectFilter } from "../../ui/filters.js";
import { emptyState, pageBody, pageHeader } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { pager } from "../../ui/table.js";
import { newMessageButton } from "../conversation/choose.js";
import { FAILURES, STATES } from "./states.js";
import { taskTable } from "./table.js";

/** @import { Page, Summary, Task } from "../../core/types.js" */

const FILTERS = ["q", "state", "direction", "agentId", "conversationId", "parentId", "cursor"];

/** @type {[string, string][]} */
const STATE_CHOICES = [
  ["", "Any state"],
  ["active", "Active"],
  ["stalled", "Stalled"],
  [FAILURES, "Any failure"],
  ...Object.entries(STATES).map(([state, { label }]) => /** @type {[string, string]} */ ([state, label])),
];

/** @param {Summary} summary */
export function tasksView({ tasks }) {
  // To a person, stalled is one more state.
  const stalled = param("state") === "stalled" && { state: null, stalled: "true" };
  const path = withQuery("/tasks", { ...params(...FILTERS), ...stalled });
  const filters = h(
    "div.toolbar",
    searchBox("Search messages and answers"),
    selectFilter("State", "state", STATE_CHOICES),
    selectFilter("Direction", "direction", [
      ["", "Sent and received"],
      ["outbound", "Sent"],
      ["inbound", "Received"],
    ]),
    agentFilter(),
    linkedFilter("conversationId", "One conversation"),
    linkedFilter("parentId", "Delegated by one task"),
  );
  const status = h("span.muted", `${count(tasks.total)} in all, ${count(tasks.active)} active`);
  return [
    pageHeader({ title: "Tasks", status, actions: newMessageButton() }),
    pageBody(filters, live({ path, on: ["task", "clock"] }, results)),
  ];
}

/** @param {Page<Task>} page */
function results({ items, nextCursor }) {
  if (items.length > 0) return [taskTable(items), pager(nextCursor)];
  if (nextCursor) {
    const older = button({ label: "Search older tasks", href: here({ cursor: nextCursor }) });
    return emptyState("search", "No match so far", "The ledger is searched a stretch at a time, newest first.", older);
  }
  if (FILTERS.some(param)) return noMatches("tasks");
  const about = "Every message that you send or your agents receive is kept here.";
  return emptyState("tasks", "No tasks yet", about, newMessageButton());
}

/** The fleet can be too large for a drop-down, so it is searched. The address keeps the name, to show it. */
function agentFilter() {
  const only = (/** @type {string | null} */ agentId, /** @type {string | null} */ agent) => () =>
    setParams({ agentId, agent });
  const onclick = () =>
    openChooser("Show the tasks of an agent", (_, agents) => [
      ...agents.map((agent) => agentChoice(agent, only(agent.id, agent.name))),
      { label: "Any agent", icon: "tasks", run: only(null, null) },
    ]);
  const label = param("agent").slice(0, 30) || param("agentId") || "Any agent";
  return button({ label, icon: "agents", "aria-haspopup": "dialog", onclick });
}

/** A filter that only a link can set. It shows while it holds, and a click lifts it.
 * @param {string} name @param {string} label */
function linkedFilter(name, label) {
  return param(name) && button({ label, icon: "close", title: "Lift this filter", href: here({ [name]: null }) });
}
