// An agent's card as it is, and as it was.

import { path } from "../../core/api.js";
import { instant } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { badge, card, externalLink, facts, nothing, section } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { fold, jsonBlock } from "../../ui/text.js";
import { differenceList } from "./parts.js";

/** @import { AgentDetail, CardVersion, Page } from "../../core/types.js" */

const CAPABILITIES = {
  streaming: "Streaming",
  pushNotifications: "Push notifications",
  extendedAgentCard: "Extended card",
};

/** @param {AgentDetail} detail */
export function cardTab({ agent, cardText }) {
  return h(
    "div.stack.loose",
    section({ title: "What it says of itself" }, card(claims(agent.card))),
    section({ title: "As it was fetched", note: h("code", agent.cardHash) }, jsonBlock("the card", cardText)),
  );
}

/** A card's members can be of any type. Those that are not text are left to the JSON. @param {any} card */
function claims({ version, provider, documentationUrl, capabilities, defaultInputModes, defaultOutputModes }) {
  const text = (/** @type {unknown} */ value) => (typeof value === "string" ? value.slice(0, 500) : "");
  const list = (/** @type {unknown} */ values) => [values].flat().slice(0, 30).map(text).filter(Boolean).join(", ");
  const link = (/** @type {unknown} */ url) => text(url) && externalLink(text(url));
  const offered = Object.entries(CAPABILITIES).map(([name, label]) => capabilities?.[name] === true && label);
  return facts({
    Version: text(version),
    Provider: text(provider?.organization),
    Website: link(provider?.url),
    Documentation: link(documentationUrl),
    Capabilities: list(offered) || "None",
    Takes: list(defaultInputModes),
    Returns: list(defaultOutputModes),
  });
}

/** @param {AgentDetail} detail */
export function versionsTab({ agent }) {
  if (!agent.managed) return nothing("Earlier cards are kept only for managed agents. Adopt this one to keep them.");
  const source = { path: path`/agents/${agent.id}/versions`, on: [`agent:${agent.id}`] };
  return live(source, (/** @type {Page<CardVersion>} */ { items }) =>
    items.length > 0
      ? h("ul.list", items.map(version))
      : nothing("The card has not changed since it was first fetched."),
  );
}

/** @param {CardVersion} version @param {number} index */
function version({ at, hash, cardText, differences }, index) {
  return h(
    "li.stack.tight",
    { key: at + hash },
    h("div.row", h("strong", instant(at)), h("code.muted", hash.slice(0, 19)), index === 0 && badge("busy", "Current")),
    differenceList(differences),
    fold("Card", () => jsonBlock("this card", cardText)),
  );
}
