// In place of figures that would all be zero: agents to write to.

import { h } from "../../core/vnode.js";
import { icon } from "../../ui/icons.js";
import { section } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { byName, startHref } from "../agents/parts.js";

/** @import { Agent, Page } from "../../core/types.js" */

export function firstMessage() {
  const note = "Choose an agent and watch its answer arrive. Outcomes and answer times then appear here.";
  const actions = h("a.link", { href: "/agents" }, "All agents");
  const agents = live({ path: "/agents?limit=6", on: ["agent"] }, (/** @type {Page<Agent>} */ { items }) =>
    h("div.starters", byName(items).map(starter)),
  );
  return section({ title: "Send your first message", note, actions }, agents);
}

/** @param {Agent} agent */
function starter({ id, name, description }) {
  return h(
    "a.tile.row-link",
    { key: id, href: startHref(id) },
    h("span.with-icon", icon("message"), h("span.clip", name)),
    h("span.muted.clamp", description.slice(0, 300)),
  );
}
