// Short reports on what an action did.

import { redraw } from "../core/render.js";
import { h } from "../core/vnode.js";
import { icon } from "./icons.js";

const SHOWN_MS = { good: 3000, bad: 12_000 };

/** @type {{ text: string, tone: "good" | "bad" } | null} */
let current = null;

/** @param {string} text @param {"good" | "bad"} [tone] */
export function toast(text, tone = "good") {
  const shown = (current = { text, tone });
  redraw();
  setTimeout(() => {
    if (current === shown) current = null;
    redraw();
  }, SHOWN_MS[tone]);
}

export function toastRegion() {
  const shown =
    current &&
    h("div.toast", { class: current.tone }, icon(current.tone === "bad" ? "warning" : "done"), h("span", current.text));
  return h("div.toasts", { role: "status" }, shown);
}
