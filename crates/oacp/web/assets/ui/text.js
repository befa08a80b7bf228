// Text of any length. Laying out megabytes at once would freeze the page, so only the pieces in view are laid out.

import { count } from "../core/format.js";
import { indentJson } from "../core/json.js";
import { pieces } from "../core/pieces.js";
import { component, h } from "../core/vnode.js";
import { button, copyButton } from "./buttons.js";

/** @import { Child } from "../core/vnode.js" */

/** An answer is there to be read whole. Data can run to screens that are only in the way. */
const FIRST_SHOWN = { prose: 2_000_000, code: 50_000 };
const LINE_LENGTH = 90;

const LongText = component(() => {
  let factor = 1;
  /** @type {Child} */
  let drawn;
  let drawnText = "";
  return (/** @type {{ text: string, first: number }} */ { text, first }) => {
    const shown = text.slice(0, first * factor);
    if (shown !== drawnText) [drawnText, drawn] = [shown, pieces(shown).map(piece)];
    const hidden = text.length - shown.length;
    const more = () => button({ label: `Show more (${count(hidden)} characters left)`, onclick: () => (factor *= 4) });
    return [drawn, hidden > 0 && h("span.more", more())];
  };
});

/** Until it has been in view, a piece takes the height that it is guessed to have. @param {string} text */
function piece(text) {
  const lines = text.split("\n").reduce((sum, line) => sum + 1 + Math.floor(line.length / LINE_LENGTH), 0);
  return h("span.piece", { style: { "contain-intrinsic-height": `auto ${lines}lh` } }, text);
}

/** @param {string} text @param {keyof typeof FIRST_SHOWN} [kind] */
export const longText = (text, kind = "prose") => LongText({ text, first: FIRST_SHOWN[kind] });

/** @param {string} what names it in the copy button @param {string} text */
export function codeBlock(what, text) {
  return h(
    "div.code",
    h("pre", longText(text, "code")),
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
