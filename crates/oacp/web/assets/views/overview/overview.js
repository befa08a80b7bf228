import { withQuery } from "../../core/api.js";
import { count, duration, plural } from "../../core/format.js";
import { param, setParams } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { segmented } from "../../ui/buttons.js";
import { card, nothing, pageBody, pageHeader, section, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { noAgents } from "../agents/add.js";
import { differenceList } from "../agents/parts.js";
import { FAILURES, inboxCount } from "../tasks/states.js";
import { agentHref, taskTable } from "../tasks/table.js";
import { outcomeChart } from "./chart.js";
import { firstMessage } from "./first-message.js";

/** @import { Overview, Page, Summary, Task } from "../../core/types.js" */
/** @import { Child } from "../../core/vnode.js" */

/** @type {[hours: string, label: string][]} */
const PERIODS = [
  ["24", "24 hours"],
  ["168", "7 days"],
  ["720", "30 days"],
];

/** @param {Summary} summary */
export function overviewView(summary) {
  if (summary.agents.total + summary.tasks.total === 0)
    return [pageHeader({ title: "Overview" }), pageBody(noAgents())];
  const isUnused = summary.tasks.total === 0;
  const hours = param("hours") || "24";
  const actions = segmented("Period", PERIODS, hours, (value) => setParams({ hours: value }));
  const source = { path: withQuery("/overview", { hours }), on: ["task", "agent", "clock"], gapMs: 2000 };
  const figures = live(source, (/** @type {Overview} */ overview) => [
    tiles(summary, overview),
    isUnused ? firstMessage() : section({ title: "Finished tasks" }, card(outcomeChart(overview.hours))),
    h(
      "div.halves",
      section({ title: "Failing most" }, failing(overview)),
      section({ title: "Card changes" }, cardChanges(overview)),
    ),
    !isUnused && section({ title: "Latest tasks", actions: h("a.link", { href: "/tasks" }, "See all") }, latest()),
  ]);
  return [pageHeader({ title: "Overview", actions }), pageBody(h("div.stack.loose", figures))];
}

/** @param {Summary} summary @param {Overview} overview */
function tiles(summary, { medianMs, p95Ms }) {
  const { agents, tasks, attention } = summary;
  /** @type {(href: string, label: string, value: string, note: Child) => Child} */
  const tile = (href, label, value, note) =>
    h("a.tile", { href }, h("span.muted", label), h("strong", value), h("span.hint", note));
  const down = agents.down > 0 ? h("span.toned.bad", `${count(agents.down)} down`) : "None down";
  const reasons = [
    attention.waiting > 0 && plural(attention.waiting, "question"),
    attention.approvals > 0 && plural(attention.approvals, "approval"),
    attention.stalled > 0 && `${count(attention.stalled)} stalled`,
  ];
  const needs = reasons.filter(Boolean).join(", ") || "The inbox is empty";
  const slow = p95Ms === null ? "No answers in this period" : `Median; 95% within ${duration(p95Ms)}`;
  return h(
    "div.tiles",
    tile(agents.down > 0 ? "/agents?status=down" : "/agents", "Agents up", count(agents.ok), down),
    tile("/tasks?state=active", "Active tasks", count(tasks.active), `${count(tasks.total)} in the ledger`),
    tile("/inbox", "Needs you", count(inboxCount(summary)), needs),
    tile("/tasks?state=completed", "Time to answer", medianMs === null ? "–" : duration(medianMs), slow),
  );
}

/** @param {Overview} overview */
function failing({ failing }) {
  const most = Math.max(...failing.map(({ failed }) => failed));
  const items = failing.map(({ agentId, agentName, failed }) =>
    h(
      "li.ranked",
      { key: agentId },
      h(
        "a.clip",
        { href: withQuery("/tasks", { agentId, agent: agentName.slice(0, 100), state: FAILURES }) },
        agentName,
      ),
      h("span.meter.bad", h("span", { style: { width: `${(100 * failed) / most}%` } })),
      h("span.muted", `${count(failed)} failed`),
    ),
  );
  return items.length > 0 ? h("ul.list", items) : nothing("No task failed in this period.");
}

/** @param {Overview} overview */
function cardChanges({ cardChanges }) {
  const items = cardChanges
    .slice(0, 5)
    .map(({ agentId, agentName, at, differences }) =>
      h(
        "li.stack.tight",
        h("div.split", h("a.clip", { href: `${agentHref(agentId)}/versions` }, h("strong", agentName)), time(at)),
        differenceList(differences),
      ),
    );
  return items.length > 0 ? h("ul.list", items) : nothing("No managed agent has changed its card lately.");
}

function latest() {
  return live({ path: "/tasks?limit=6", on: ["task"], gapMs: 1000 }, (/** @type {Page<Task>} */ { items }) =>
    taskTable(items),
  );
}
