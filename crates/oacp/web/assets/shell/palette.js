// One box that leads to any view, agent or search.

import { path, withQuery } from "../core/api.js";
import { navigate } from "../core/router.js";
import { agentChoice, openChooser } from "../ui/chooser.js";
import { openAdd } from "../views/agents/add.js";
import { openBroadcast } from "../views/broadcasts/compose.js";
import { openNewMessage } from "../views/conversation/choose.js";
import { PLACES } from "./routes.js";

/** @import { Choice } from "../ui/chooser.js" */

/** @param {string} href */
const go = (href) => () => navigate(href);

export function openPalette() {
  /** @type {Choice[]} */
  const commands = [
    ...PLACES.map((place) => ({ ...place, run: go(place.href) })),
    { label: "New message", icon: "message", run: openNewMessage },
    { label: "Add agents", icon: "plus", run: openAdd },
    { label: "New broadcast", icon: "broadcast", run: () => openBroadcast() },
  ];
  openChooser("Jump to a view or an agent", (text, agents) => {
    if (!text) return commands;
    return [
      ...commands.filter(({ label }) => label.toLowerCase().includes(text.toLowerCase())),
      ...agents.map((agent) => agentChoice(agent, go(path`/agents/${agent.id}`))),
      { label: `Search tasks for “${text}”`, icon: "search", run: go(withQuery("/tasks", { q: text })) },
    ];
  });
}
