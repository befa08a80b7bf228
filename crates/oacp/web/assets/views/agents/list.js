import { path, withQuery } from "../../core/api.js";
import { count } from "../../core/format.js";
import { param } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { button } from "../../ui/buttons.js";
import { noMatches, params, searchBox, selectFilter, textFilter } from "../../ui/filters.js";
import { badge, pageBody, pageHeader, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { pager, rowLink, table, twoLines } from "../../ui/table.js";
import { openBroadcast } from "../broadcasts/compose.js";
import { addButton, noAgents } from "./add.js";
import { byName, startHref, statusLabel, tagList } from "./parts.js";

/** @import { Agent, Page, Summary } from "../../core/types.js" */
/** @import { Column } from "../../ui/table.js" */

const FILTERS = ["q", "status", "managed", "tag", "skill", "cursor"];

/** @param {Summary} summary */
export function agentsView({ agents }) {
  const filters = h(
    "div.toolbar",
    searchBox("Search names, descriptions and skills"),
    selectFilter("Status", "status", [
      ["", "Any status"],
      ["ok", "Up"],
      ["down", "Down"],
    ]),
    selectFilter("Ownership", "managed", [
      ["", "Managed or not"],
      ["true", "Managed"],
      ["false", "Unmanaged"],
    ]),
    textFilter("Tag", "tag"),
    textFilter("Skill id", "skill"),
  );
  const group = ["tag", "skill"].find(param);
  const actions = [
    group && button({ label: "Broadcast", icon: "broadcast", onclick: () => openBroadcast(group, param(group)) }),
    addButton(),
  ];
  const status = h("span.muted", `${count(agents.ok)} up, ${count(agents.down)} down`);
  const source = { path: withQuery("/agents", params(...FILTERS)), on: ["agent", "task", "clock"], gapMs: 1000 };
  return [pageHeader({ title: "Agents", status, actions }), pageBody(filters, live(source, results))];
}

/** @param {Page<Agent>} page */
function results({ items, nextCursor }) {
  // The server pages by id, so only a list that is whole can be put in order here.
  const rows = nextCursor || param("cursor") ? items : byName(items);
  if (rows.length > 0) return [table(COLUMNS, rows, (agent) => agent.id), pager(nextCursor)];
  return FILTERS.some(param) ? noMatches("agents") : noAgents();
}

/** @type {Column<Agent>[]} */
const COLUMNS = [
  {
    title: "Agent",
    cell: ({ id, name, description, url, managed }) =>
      twoLines(
        [rowLink(path`/agents/${id}`, name), !managed && [" ", badge("neutral", "Unmanaged")]],
        description || url,
      ),
  },
  {
    title: "Status",
    rem: 6,
    cell: (agent) => twoLines(statusLabel(agent), agent.failures > 0 && `${count(agent.failures)} failed`),
  },
  { title: "Tags", rem: 12, from: "wide", cell: ({ tags }) => tagList(tags, 2) },
  { title: "Skills", rem: 4, from: "wide", isEnd: true, cell: ({ skills }) => count(skills.length) },
  {
    title: "Tasks",
    rem: 6,
    from: "medium",
    isEnd: true,
    cell: ({ taskCount, activeTaskCount }) =>
      twoLines(count(taskCount), activeTaskCount > 0 && `${count(activeTaskCount)} active`),
  },
  { title: "Last success", rem: 7.5, from: "medium", isEnd: true, cell: ({ lastOkAt }) => time(lastOkAt) },
  {
    title: "Write",
    rem: 3.75,
    from: "medium",
    isEnd: true,
    cell: ({ id, name }) =>
      button({ label: `Write to ${name}`, icon: "message", kind: "quiet", iconOnly: true, href: startHref(id) }),
  },
];
