// Short reports on what an action did.

import { redraw } from "../core/render.js";
import { h } from "../core/vnode.js";
import { icon } from "./icons.js";

/** @typedef {"good" | "warn" | "bad"} Tone */

const SHOWN_MS = { good: 5000, warn: 5000, bad: 12_000 };
/** A second click must not hide what the first one did. */
const SHOWN_AT_ONCE = 3;

/** @type {{ text: string, tone: Tone }[]} */
let shown = [];

/** @param {string} text @param {Tone} [tone] */
export function toast(text, tone = "good") {
  const added = { text, tone };
  shown = [...shown.filter((other) => other.text !== text), added].slice(-SHOWN_AT_ONCE);
  redraw();
  setTimeout(() => {
    shown = shown.filter((other) => other !== added);
    redraw();
  }, SHOWN_MS[tone]);
}

export function toastRegion() {
  const toasts = shown.map(({ text, tone }) =>
    h("div.toast", { key: text, class: tone }, icon(tone === "good" ? "done" : "warning"), h("span", text)),
  );
  return h("div.toasts", { role: "status", "aria-atomic": "false" }, toasts);
}
