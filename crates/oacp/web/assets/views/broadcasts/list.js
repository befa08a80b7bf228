import { path } from "../../core/api.js";
import { count } from "../../core/format.js";
import { button } from "../../ui/buttons.js";
import { emptyState, pageBody, pageHeader, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { rowLink, table, twoLines } from "../../ui/table.js";
import { openBroadcast } from "./compose.js";

/** @import { Broadcast, Page } from "../../core/types.js" */
/** @import { Column } from "../../ui/table.js" */

/** @type {Column<Broadcast>[]} */
const COLUMNS = [
  {
    title: "Message",
    cell: ({ id, title, audience }) => twoLines(rowLink(path`/broadcasts/${id}`, title || "Untitled"), audience),
  },
  { title: "Agents", rem: 5, isEnd: true, cell: ({ total }) => count(total) },
  { title: "Sent", rem: 7, isEnd: true, cell: ({ createdAt }) => time(createdAt) },
];

export function broadcastsView() {
  const start = button({ label: "New broadcast", icon: "plus", kind: "primary", onclick: () => openBroadcast() });
  const about = "Send one message to every agent with a tag or a skill, and watch the answers arrive in one table.";
  const list = live({ path: "/broadcasts", on: ["task"], gapMs: 2000 }, (/** @type {Page<Broadcast>} */ { items }) =>
    items.length > 0
      ? table(COLUMNS, items, ({ id }) => id)
      : emptyState("broadcast", "No broadcasts yet", about, start),
  );
  return [pageHeader({ title: "Broadcasts", actions: start }), pageBody(list)];
}
