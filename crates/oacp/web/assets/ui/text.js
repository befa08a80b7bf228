// Text of any length. Laying out megabytes at once would freeze the page, so it is shown a stretch at a time.

import { count } from "../core/format.js";
import { indentJson } from "../core/json.js";
import { component, h } from "../core/vnode.js";
import { button, copyButton } from "./buttons.js";

/** @import { Child } from "../core/vnode.js" */

const STRETCH = 50_000;

export const longText = component(() => {
  let stretches = 1;
  return (/** @type {string} */ text) => {
    const hidden = text.length - stretches * STRETCH;
    const more = () =>
      button({ label: `Show more (${count(hidden)} characters left)`, onclick: () => (stretches *= 4) });
    return [text.slice(0, stretches * STRETCH), hidden > 0 && h("span.more", more())];
  };
});

/** @param {string} what names it in the copy button @param {string} text */
export function codeBlock(what, text) {
  return h(
    "div.code",
    h("pre", longText(text)),
    copyButton(`Copy ${what}`, () => text),
  );
}

const Json = component(() => {
  let [source, indented] = ["", ""];
  return (/** @type {{ what: string, json: string }} */ { what, json }) => {
    if (json !== source) [source, indented] = [json, indentJson(json)];
    return codeBlock(what, indented);
  };
});

/** @param {string} what @param {string} json */
export const jsonBlock = (what, json) => Json({ what, json });

const Fold = component(() => {
  let wasOpened = false;
  return (/** @type {{ summary: Child, draw: () => Child }} */ { summary, draw }) =>
    h(
      "details.fold",
      { ontoggle: () => (wasOpened = true) },
      h("summary", summary),
      wasOpened && h("div.stack", draw()),
    );
});

/** A fold whose content costs nothing until it is opened. @param {Child} summary @param {() => Child} draw @param {string} [key] */
export const fold = (summary, draw, key) => Fold({ summary, draw }, key);

const Some = component(() => {
  let pages = 1;
  return (/** @type {{ items: any[], page: number, draw: (items: any[]) => Child }} */ { items, page, draw }) => {
    const hidden = items.length - pages * page;
    const more = () => button({ label: `Show more (${count(hidden)} left)`, onclick: () => (pages += 1) });
    return [draw(items.slice(0, pages * page)), hidden > 0 && h("div.more", more())];
  };
});

/** The first items of a list that an agent can make as long as it likes.
 * @template T @param {T[]} items @param {number} page @param {(items: T[]) => Child} draw */
export const some = (items, page, draw) => Some({ items, page, draw });
