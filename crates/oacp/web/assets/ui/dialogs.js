// One modal dialog at a time. The browser's own element traps focus and gives it back.

import { redraw } from "../core/render.js";
import { h } from "../core/vnode.js";
import { action, button } from "./buttons.js";
import { toastRegion } from "./toasts.js";

/** @import { Child } from "../core/vnode.js" */

/** @type {{ title: string, draw: () => Child, isBare: boolean, onClose: () => void, key: string } | null} */
let current = null;
let opened = 0;

/**
 * @param {string} title
 * @param {() => Child} draw
 * @param {{ isBare?: boolean, onClose?: () => void }} [options] a bare dialog has no heading, and a click outside closes it
 */
export function openDialog(title, draw, { isBare = false, onClose = () => {} } = {}) {
  closeDialog();
  current = { title, draw, isBare, onClose, key: String(++opened) };
  redraw();
}

export function closeDialog() {
  document.querySelector("dialog")?.close();
  current?.onClose();
  current = null;
  redraw();
}

/** Shows a result that must be read before it goes. @param {string} title @param {() => Child} draw */
export function report(title, draw) {
  openDialog(title, () => [draw(), h("footer", button({ label: "Done", kind: "primary", onclick: closeDialog }))]);
}

/**
 * Asks before something that cannot be undone.
 * @param {{ title: string, text: string, verb: string }} question
 * @returns {Promise<boolean>}
 */
export function confirm({ title, text, verb }) {
  return new Promise((resolve) => {
    const agree = () => {
      resolve(true);
      closeDialog();
    };
    const keep = button({ label: "Keep", autofocus: true, onclick: closeDialog });
    const draw = () => [
      h("p", text),
      h("footer", keep, action({ label: verb, kind: "danger", item: title, run: agree })),
    ];
    openDialog(title, draw, { onClose: () => resolve(false) });
  });
}

/** The open dialog and the toasts, which would be hidden behind it if they were not inside. */
export function overlays() {
  if (!current) return toastRegion();
  const { title, draw, isBare, key } = current;
  const close = button({ label: "Close", icon: "close", kind: "quiet", iconOnly: true, onclick: closeDialog });
  return h(
    "dialog",
    {
      key,
      "aria-label": title,
      onmount: (element) => /** @type {HTMLDialogElement} */ (element).showModal(),
      onclose: () => current?.key === key && closeDialog(),
      onclick: (event) => isBare && event.target === event.currentTarget && closeDialog(),
    },
    isBare ? draw() : h("div.dialog-body.stack", h("header", h("h2", title), close), draw()),
    toastRegion(),
  );
}
