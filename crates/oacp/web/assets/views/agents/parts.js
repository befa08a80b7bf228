// Pieces that describe an agent wherever it appears.

import { path, withQuery } from "../../core/api.js";
import { h } from "../../core/vnode.js";
import { badge, nothing } from "../../ui/layout.js";
import { some } from "../../ui/text.js";

/** @import { Agent, Difference, Failure, SetBy, Skill } from "../../core/types.js" */

/** @param {string} agentId @param {string} [text] what the message starts out as */
export const startHref = (agentId, text = "") => withQuery(path`/agents/${agentId}/new`, { text });

/** @param {Agent[]} agents */
export const byName = (agents) => agents.toSorted((a, b) => a.name.localeCompare(b.name));

/** @param {Agent} agent */
export function statusLabel({ status, failures, lastError }) {
  const [tone, label] = status === "down" ? ["bad", "Down"] : failures > 0 ? ["warn", "Failing"] : ["good", "Up"];
  return h("span.state", { class: tone, title: lastError }, h("span.dot"), h("span", label));
}

/** Each leads to the agents that share it. @param {string[]} tags @param {number} most */
export function tagList(tags, most) {
  const links = tags.slice(0, most).map((tag) => h("a.tag", { href: withQuery("/agents", { tag }) }, tag));
  return tags.length > 0 && h("span.tags", links, tags.length > most && h("span.hint", `+${tags.length - most}`));
}

/** Each opens a new conversation with its text filled in. @param {string} agentId @param {string[]} examples */
export function exampleLinks(agentId, examples) {
  const link = (/** @type {string} */ text) => h("a.example", { href: startHref(agentId, text) }, text);
  return (
    examples.length > 0 &&
    h(
      "div.row",
      examples.slice(0, 8).map((text) => link(text.slice(0, 2000))),
    )
  );
}

/** @param {Skill[]} skills @param {string | null} agentId who gets an example that is clicked, if anyone can */
export function skillList(skills, agentId) {
  const item = (/** @type {Skill} */ { id, name, description, tags, examples = [] }) =>
    h(
      "li.stack.tight",
      h("div.row", h("strong", name), h("code.muted", id), tagList(tags, 12)),
      description && h("p.muted.clamp", description),
      agentId && exampleLinks(agentId, examples),
    );
  if (skills.length === 0) return nothing("The card lists no skills.");
  return some(skills, 20, (shown) => h("ul.list", shown.map(item)));
}

/** @param {Difference[]} differences */
export function differenceList(differences) {
  const item = (/** @type {Difference} */ { text, breaking }) =>
    h("li", breaking && [badge("bad", "Breaking"), " "], text);
  const breakingFirst = differences.toSorted((a, b) => Number(b.breaking) - Number(a.breaking));
  return some(breakingFirst, 6, (shown) => h("ul.stack.tight", shown.map(item)));
}

/** Where a setting comes from, as a sentence. @param {SetBy | null} setBy */
export function setByNote(setBy) {
  if (!setBy) return "";
  if (setBy.by === "file") return `Set in ${setBy.file ?? "the configuration file"}. Change it there and reload.`;
  return setBy.by === "hand" ? "Set by hand." : `Set on the source ${setBy.sourceUrl}.`;
}

/** @param {Failure[]} failures */
export function failureList(failures) {
  const item = (/** @type {Failure} */ { url, reason }) => h("li", h("code", url), h("p.muted", reason));
  return some(failures, 10, (shown) => h("ul.stack.tight", shown.map(item)));
}
