// The agents that this deployment serves, and the three gates that each must pass.

import { plural } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { button, copyable } from "../../ui/buttons.js";
import { icon } from "../../ui/icons.js";
import { badge, card, emptyState, facts, notice, pageBody, pageHeader, section } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { fold, jsonBlock } from "../../ui/text.js";
import { skillList, startHref } from "../agents/parts.js";
import { reloadButton } from "../deployment.js";
import { callersSection } from "./callers.js";

/** @import { OwnAgent, Published } from "../../core/types.js" */

export function publishedView() {
  const body = live({ path: "/published", on: ["config"] }, (/** @type {Published} */ published) => {
    const { agents, warnings, enabled } = published;
    if (agents.length === 0 && !enabled) return nothingPublished();
    return h(
      "div.stack.loose",
      warnings.map((warning) => notice("warn", warning)),
      section({ title: "Gateway" }, card(gateway(published))),
      section(
        { title: "Agents" },
        reach(published),
        h(
          "ul.list",
          agents.map((agent) => agentItem(agent, enabled)),
        ),
      ),
      callersSection(published),
    );
  });
  return [pageHeader({ title: "Published", actions: reloadButton() }), pageBody(body)];
}

function nothingPublished() {
  const how = ["Serve a program or a model as an A2A agent: ", h("code", "oacp init"), " writes a file to start from."];
  return emptyState("globe", "Nothing is published", how);
}

/** @param {Published} published */
function gateway({ enabled, baseUrl, catalogUrl, requirePairing, versions, configPath }) {
  return facts({
    Serving: enabled
      ? `A2A ${versions.join(" and ")}`
      : ["Off. Set ", h("code", "a2a.server.enabled = true"), " and reload."],
    Access: requirePairing ? "Callers need a token" : "Open to anyone who can reach it",
    Address: copyable("the address", baseUrl),
    Catalog: enabled && copyable("the catalog's URL", catalogUrl),
    File: configPath && h("code", configPath),
  });
}

/** @param {Published} published */
function reach({ requirePairing }) {
  const who = requirePairing ? "Anyone with a token" : "Any caller";
  const rest = ` limits what is advertised, not what runs. ${who} can drive every tool and skill of an agent, as this server's own OS user.`;
  return notice("warn", h("code", "exposed_skills"), rest);
}

/** @param {OwnAgent} agent @param {boolean} isServing */
function agentItem(agent, isServing) {
  const { alias, live: isLive, skills, leftOff, cardText } = agent;
  const id = `own:${alias}`;
  const gate = (/** @type {boolean} */ isOpen, /** @type {string} */ open, /** @type {string} */ closed) =>
    h(
      "li.state",
      { class: isOpen ? "good" : "neutral" },
      icon(isOpen ? "check" : "close"),
      h("span", isOpen ? open : closed),
    );
  const gates = h(
    "ul.row.gates",
    { "aria-label": "Gates" },
    gate(isServing, "Server on", "Server off"),
    gate(agent.enabled && agent.published, "Published", agent.enabled ? "Not published" : "Disabled"),
    gate(skills.length > 0, `${plural(skills.length, "skill")} exposed`, "No skills exposed"),
  );
  const title = h(
    "div.row",
    h("h3", alias),
    isLive ? badge("good", "Live") : badge("neutral", "Not served"),
    badge("neutral", agent.runner),
  );
  const tryIt =
    isLive && button({ label: "Try it", icon: "message", href: startHref(id), "aria-label": `Try it: ${alias}` });
  return h(
    "li.stack.tight",
    { key: alias },
    h("div.split", h("div", title, h("p.muted", agent.description)), tryIt),
    gates,
    leftOff.map(({ name, reason }) => notice("warn", h("code", name), ` is left off the card: ${reason}`)),
    fold("Skills and card", () => [
      isLive &&
        facts({ Endpoint: copyable("the endpoint", agent.endpoint), Card: copyable("the card's URL", agent.cardUrl) }),
      skillList(skills, isLive ? id : null),
      cardText && jsonBlock("the card", cardText),
    ]),
  );
}
