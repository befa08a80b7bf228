// An agent's page: its heading, what is wrong with it, and its tabs.

import { change, path } from "../../core/api.js";
import { plural, sentence } from "../../core/format.js";
import { navigate } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { action, button } from "../../ui/buttons.js";
import { confirm } from "../../ui/dialogs.js";
import { notice, pageBody, pageHeader, tabs } from "../../ui/layout.js";
import { live, notFound } from "../../ui/live.js";
import { toast } from "../../ui/toasts.js";
import { aboutTab } from "./about.js";
import { cardTab, versionsTab } from "./card.js";
import { startHref, statusLabel } from "./parts.js";
import { connectionTab } from "./connection.js";

/** @import { Agent, AgentDetail } from "../../core/types.js" */

const TABS = [
  { name: "", label: "Overview", draw: aboutTab },
  { name: "connection", label: "Connection", draw: connectionTab },
  { name: "card", label: "Card", draw: cardTab },
  { name: "versions", label: "Versions", draw: versionsTab },
];

/** @param {string} id @param {string} tabName */
export function agentView(id, tabName) {
  const tab = TABS.find(({ name }) => name === tabName);
  if (!tab) return notFound("An agent has no such page.");
  const page = path`/agents/${id}`;
  const links = TABS.map(({ name, label }) => ({
    label,
    href: name ? `${page}/${name}` : page,
    isCurrent: name === tabName,
  }));
  const source = { path: page, on: [`agent:${id}`, "task", "clock"], isPage: true };
  return live(
    source,
    (/** @type {AgentDetail} */ detail) => {
      const { agent } = detail;
      const actions = [
        action({ label: "Unregister", icon: "trash", kind: "quiet", iconOnly: true, run: () => unregister(agent) }),
        action({ label: "Re-fetch", icon: "refresh", run: () => refetch(agent) }),
        button({ label: "New message", icon: "message", kind: "primary", href: startHref(id) }),
      ];
      return [
        pageHeader({ title: agent.name, parent: ["/agents", "Agents"], status: statusLabel(agent), actions }),
        tabs("About this agent", links),
        pageBody(problems(detail, `${page}/connection`), h("div", { key: tabName }, tab.draw(detail))),
      ];
    },
    id,
  );
}

/** A card that can be fetched and an endpoint that can be called are separate facts.
 * @param {AgentDetail} detail @param {string} connectionHref */
function problems({ agent, endpointError, lastCall }, connectionHref) {
  const mend = location.pathname !== connectionHref && h("a.link", { href: connectionHref }, "Change the connection");
  const problem = (/** @type {string} */ title, /** @type {string | null} */ reason, isOfCalls = true) =>
    notice("bad", h("strong", title), h("p", sentence(reason ?? "")), isOfCalls && mend);
  return [
    agent.failures > 0 &&
      problem(`The card could not be fetched (${plural(agent.failures, "failure")} in a row)`, agent.lastError, false),
    endpointError && problem("This agent cannot be called", endpointError),
    !endpointError && lastCall?.worked === false && problem("The last call failed", lastCall.error),
  ];
}

/** @param {Agent} agent */
async function refetch({ id, cardHash }) {
  /** @type {{ agent: Agent }} */
  const { agent } = await change("POST", path`/agents/${id}/refresh`);
  if (agent.failures > 0) toast("The card could not be fetched", "bad");
  else toast(agent.cardHash === cardHash ? "The card is unchanged" : "The card has changed");
}

/** @param {Agent} agent */
async function unregister({ id, name }) {
  const text = `${name.slice(0, 100)} is removed, with its stored credentials. Its tasks stay.`;
  if (!(await confirm({ title: "Unregister this agent?", text, verb: "Unregister" }))) return;
  // Leaving first keeps this page from asking for what is gone.
  navigate("/agents");
  await change("DELETE", path`/agents/${id}`);
  toast("Agent unregistered");
}
