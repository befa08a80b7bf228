import { navigate } from "../core/router.js";
import { h } from "../core/vnode.js";
import { openDialog } from "../ui/dialogs.js";
import { openAdd } from "../views/agents/add.js";
import { openNewMessage } from "../views/conversation/choose.js";
import { openPalette } from "./palette.js";
import { PLACES } from "./routes.js";

/** @type {Record<string, { does: string, run: () => void }>} */
const KEYS = {
  "/": { does: "Search, or write a message", run: focusInput },
  j: { does: "Next row", run: () => moveFocus(1) },
  k: { does: "Previous row", run: () => moveFocus(-1) },
  c: { does: "New message", run: openNewMessage },
  n: { does: "Add agents", run: openAdd },
  "?": { does: "Show these shortcuts", run: openShortcuts },
};

/** @param {AbortSignal} until */
export function listenForShortcuts(until) {
  let previous = "";
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    const run = commandFor(event, previous);
    previous = run || isTyping(event) ? "" : event.key;
    if (run) event.preventDefault();
    run?.();
  };
  addEventListener("keydown", onKey, { signal: until });
}

/** @param {KeyboardEvent} event @param {string} previous */
function commandFor(event, previous) {
  if (document.querySelector("dialog")) return undefined;
  if (event.ctrlKey || event.metaKey || event.altKey)
    return event.key === "k" && !event.altKey ? openPalette : undefined;
  if (isTyping(event)) return event.key === "Escape" ? () => document.querySelector("main")?.focus() : undefined;
  const place = previous === "g" && PLACES.find(({ key }) => key === event.key);
  return place ? () => navigate(place.href) : KEYS[event.key]?.run;
}

/** @param {KeyboardEvent} event */
function isTyping({ target }) {
  return target instanceof Element && target.matches("input, textarea, select");
}

function focusInput() {
  const input = document.querySelector("main :is(input[type=search], textarea)");
  if (input instanceof HTMLElement) input.focus();
  else openPalette();
}

/** @param {number} step */
function moveFocus(step) {
  const rows = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".row-link"))];
  rows[Math.max(rows.findIndex((row) => row === document.activeElement) + step, 0)]?.focus();
}

export function openShortcuts() {
  const line = (/** @type {string} */ does, /** @type {string[]} */ ...keys) =>
    h(
      "li",
      does,
      h(
        "span.row",
        keys.map((key) => h("kbd", key)),
      ),
    );
  openDialog("Keyboard shortcuts", () =>
    h(
      "ul.shortcuts",
      line("Jump to a view or an agent", "Ctrl", "K"),
      Object.entries(KEYS).map(([key, { does }]) => line(does, key)),
      line("Leave a field", "Esc"),
      line("New line in a message", "Shift", "Enter"),
      PLACES.map(({ label, key }) => line(`Go to ${label}`, "g", key)),
    ),
  );
}
