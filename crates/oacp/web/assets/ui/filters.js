// Controls that are bound to parameters in the address.

import { param, setParams } from "../core/router.js";
import { h } from "../core/vnode.js";
import { button } from "./buttons.js";
import { select } from "./forms.js";
import { icon } from "./icons.js";
import { emptyState } from "./layout.js";

/** @import { FieldEvent } from "../core/vnode.js" */

/** @param {string} name */
const bound = (name) => ({
  value: param(name),
  oninput: (/** @type {FieldEvent} */ event) => setParams({ [name]: event.currentTarget.value }),
});

/** @param {string} label */
export function searchBox(label) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, maxlength: 200, ...bound("q") });
  return h("div.search", icon("search"), input, h("kbd", "/"));
}

/** @param {string} label @param {string} name @param {[value: string, label: string][]} choices */
export const selectFilter = (label, name, choices) => select(choices, { "aria-label": label, ...bound(name) });

/** @param {string} label @param {string} name */
export function textFilter(label, name) {
  return h("input.short", { placeholder: label, "aria-label": label, spellcheck: "false", ...bound(name) });
}

/** The current values of some parameters. @param {string[]} names */
export const params = (...names) => Object.fromEntries(names.map((name) => [name, param(name)]));

/** @param {string} things */
export function noMatches(things) {
  const clear = button({ label: "Clear the filters", href: location.pathname });
  return emptyState("search", `No ${things} match`, "Try other words, or fewer filters.", clear);
}
