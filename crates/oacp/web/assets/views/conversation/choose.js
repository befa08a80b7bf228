// Starting a conversation from anywhere.

import { navigate } from "../../core/router.js";
import { button } from "../../ui/buttons.js";
import { agentChoice, openChooser } from "../../ui/chooser.js";
import { openAdd } from "../agents/add.js";
import { startHref } from "../agents/parts.js";

export function openNewMessage() {
  openChooser("Write to an agent", (_, agents) => [
    ...agents.map((agent) => agentChoice(agent, () => navigate(startHref(agent.id)))),
    { label: "Add agents", icon: "plus", run: openAdd },
  ]);
}

export const newMessageButton = () =>
  button({ label: "New message", icon: "message", kind: "primary", onclick: openNewMessage });
