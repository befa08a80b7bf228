// What surrounds every view: the navigation, the banners and the tab's title.

import { count } from "../core/format.js";
import { connection, followEvents } from "../core/stream.js";
import { toggleTheme } from "../core/theme.js";
import { component, h } from "../core/vnode.js";
import { button } from "../ui/buttons.js";
import { overlays } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import { inboxCount } from "../views/tasks/states.js";
import { openPalette } from "./palette.js";
import { PLACES, currentView } from "./routes.js";
import { listenForShortcuts, openShortcuts } from "./shortcuts.js";
import { signOut } from "./sign-in.js";

/** @import { Summary } from "../core/types.js" */

export const shell = component((gone) => {
  followEvents(gone);
  listenForShortcuts(gone);
  const source = { path: "/summary", on: ["task", "agent", "approval", "config", "clock"], isPage: true };
  return () => [live(source, frame), overlays()];
});

const frame = component(() => {
  let isMenuOpen = false;
  let shownPath = location.pathname;
  return (/** @type {Summary} */ summary) => {
    const needed = inboxCount(summary);
    const hasMoved = shownPath !== location.pathname;
    if (hasMoved) [shownPath, isMenuOpen] = [location.pathname, false];
    // Runs once the view is on the page.
    queueMicrotask(() => {
      const heading = document.querySelector("h1")?.textContent;
      document.title = (needed ? `(${count(needed)}) ` : "") + [heading, summary.name].filter(Boolean).join(" · ");
      if (hasMoved && !document.activeElement?.closest("main, dialog")) focusMain();
    });
    const menu = button({
      label: "Menu",
      icon: isMenuOpen ? "close" : "menu",
      kind: "quiet",
      iconOnly: true,
      "aria-expanded": String(isMenuOpen),
      onclick: () => (isMenuOpen = !isMenuOpen),
    });
    const inbox = h("a.count", { href: "/inbox", "aria-label": `${count(needed)} in the inbox` }, count(needed));
    const logo = h("img", { src: "/assets/logo.svg", alt: "", width: 22, height: 22 });
    return h(
      "div.shell",
      h(
        "header.sidebar",
        { class: isMenuOpen && "open" },
        h("button.button.skip", { onclick: focusMain }, "Skip to the content"),
        h("div.brand", logo, h("span", summary.name), needed > 0 && inbox, menu),
        h("div.sidebar-body", navigation(needed), tools(summary)),
      ),
      h("main", { tabindex: -1 }, banners(summary), currentView(summary)),
    );
  };
});

function focusMain() {
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** @param {number} needed how many things wait for a person */
function navigation(needed) {
  const top = `/${location.pathname.split("/")[1]}`;
  const links = PLACES.map(({ href, label, icon: name }) =>
    h(
      "a",
      { href, "aria-current": href === top && "page" },
      icon(name),
      label,
      href === "/inbox" && needed > 0 && h("span.count", count(needed)),
    ),
  );
  const shortcut = navigator.platform.startsWith("Mac") ? "⌘K" : "Ctrl K";
  const jump = h("button.jump", { onclick: openPalette }, icon("search"), "Jump to…", h("kbd", shortcut));
  return h("nav", { "aria-label": "Main" }, jump, links);
}

/** @param {Summary} summary */
function tools({ version, panelTokenRequired }) {
  const look = /** @type {const} */ ({ kind: "quiet", iconOnly: true });
  return h(
    "div.sidebar-tools",
    h("span.hint", `oacp ${version}`),
    button({ label: "Keyboard shortcuts", icon: "keyboard", onclick: openShortcuts, ...look }),
    button({ label: "Switch between light and dark", icon: "theme", onclick: toggleTheme, ...look }),
    panelTokenRequired && button({ label: "Sign out", icon: "leave", onclick: signOut, ...look }),
  );
}

/** @param {Summary} summary */
function banners({ localMode, demo }) {
  const lost = "The connection to the server is lost, so this page may be out of date. Reconnecting…";
  const local = "http and private addresses are allowed, so this deployment does not claim ADP Core compliance.";
  return [
    h("div.lost", { role: "alert" }, connection.isLost && h("p.banner.warn", icon("working"), h("span", lost))),
    localMode &&
      h("p.banner", icon("info"), h("span", h("strong", "Local mode: "), local, demo && " The demo keeps nothing.")),
  ];
}
