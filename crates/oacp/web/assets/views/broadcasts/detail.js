// One broadcast: how far it has come, and every answer.

import { change, path } from "../../core/api.js";
import { count, plural } from "../../core/format.js";
import { param, setParams } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { action } from "../../ui/buttons.js";
import { confirm } from "../../ui/dialogs.js";
import { card, nothing, pageBody, pageHeader, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { rowLink, table } from "../../ui/table.js";
import { some } from "../../ui/text.js";
import { STATES, isActive, stateLabel } from "../tasks/states.js";
import { STATE_COLUMN, gist, taskHref } from "../tasks/table.js";

/** @import { Broadcast, Task } from "../../core/types.js" */
/** @import { Column } from "../../ui/table.js" */

/** @type {Column<Task>[]} */
const COLUMNS = [
  {
    title: "Agent and answer",
    cell: (task) => [h("div.clip", rowLink(taskHref(task), task.agentName)), h("p.muted.clamp", gist(task))],
  },
  STATE_COLUMN,
];

/** @param {string} id */
export function broadcastView(id) {
  const source = { path: path`/broadcasts/${id}`, on: ["task", "clock"], gapMs: 300, isPage: true };
  return live(source, (/** @type {{ broadcast: Broadcast, tasks: Task[] }} */ { broadcast, tasks }) => {
    const active = tasks.filter(isActive).length;
    const actions = active > 0 && action({ label: "Cancel all", icon: "stop", run: () => cancelAll(id, active) });
    const shown = tasks.filter(({ state }) => !param("state") || state === param("state"));
    const about = h(
      "div.split",
      h(
        "p",
        h("strong", `${count(tasks.length - active)} of ${count(tasks.length)} finished`),
        h("span.muted", ` · ${broadcast.audience}`),
      ),
      time(broadcast.createdAt),
    );
    return [
      pageHeader({ title: broadcast.title || "Untitled", parent: ["/broadcasts", "Broadcasts"], actions }),
      pageBody(
        card(about, progress(tasks)),
        shown.length > 0
          ? some(shown, 100, (rows) => table(COLUMNS, rows, (task) => task.id))
          : nothing("No tasks to show."),
      ),
    ];
  });
}

/** A bar of all states, and under it a filter for each. @param {Task[]} tasks */
function progress(tasks) {
  const groups = Object.entries(STATES)
    .map(([state, { tone }]) => ({ state, tone, size: tasks.filter((task) => task.state === state).length }))
    .filter(({ state, size }) => size > 0 || state === param("state"));
  const bar = groups.map(({ state, tone, size }) =>
    h("span", { key: state, class: tone, style: { flex: String(size) } }),
  );
  const filters = groups.map(({ state, size }) => {
    const isOn = param("state") === state;
    const attrs = {
      key: state,
      "aria-pressed": String(isOn),
      onclick: () => setParams({ state: isOn ? null : state }),
    };
    return h("button.button", attrs, stateLabel({ state }), h("span.muted", count(size)));
  });
  return [h("div.meter", bar), h("div.row", { role: "group", "aria-label": "Show only one state" }, filters)];
}

/** @param {string} id @param {number} active */
async function cancelAll(id, active) {
  const text = `${plural(active, "unfinished task")} will be cancelled. Answers that have arrived stay.`;
  if (await confirm({ title: "Cancel this broadcast?", text, verb: "Cancel all" }))
    await change("POST", path`/broadcasts/${id}/cancel`);
}
