// The address bar is the state of navigation: every view, tab, filter and page has a URL.

import { withQuery } from "./api.js";
import { redraw } from "./render.js";

export function startRouter() {
  addEventListener("popstate", redraw);
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const isModified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || link.target || link.download || link.hash || link.origin !== location.origin || isModified) return;
    event.preventDefault();
    navigate(link.pathname + link.search);
  });
}

/** @param {string} to */
export function navigate(to) {
  if (to !== location.pathname + location.search) history.pushState(null, "", to);
  scrollTo(0, 0);
  redraw();
}

/** @param {string} name */
export function param(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** The current address with some parameters changed, on its first page unless a cursor is among them.
 * @param {Record<string, string | null>} changes */
export function here(changes) {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  return withQuery(location.pathname, { ...current, cursor: null, ...changes });
}

/** Changes filters without adding to the history. @param {Record<string, string | null>} changes */
export function setParams(changes) {
  history.replaceState(null, "", here(changes));
  redraw();
}

/**
 * The values of a pattern's `*` segments in the current path, or null if it does not match.
 * @param {string} pattern
 */
export function match(pattern) {
  const found = new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}/?$`).exec(location.pathname);
  try {
    return found && found.slice(1).map(decodeURIComponent);
  } catch {
    return null;
  }
}
