// An agent's card as it is, and as it was.

import { path } from "../../core/api.js";
import { instant } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { badge, nothing, section } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { fold, jsonBlock } from "../../ui/text.js";
import { differenceList } from "./parts.js";

/** @import { AgentDetail, CardVersion, Page } from "../../core/types.js" */

/** @param {AgentDetail} detail */
export function cardTab({ agent, cardText }) {
  return section(
    { title: "The card as it was fetched", note: h("code", agent.cardHash) },
    jsonBlock("the card", cardText),
  );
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
