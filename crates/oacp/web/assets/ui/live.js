import { ApiError } from "../core/api.js";
import { sentence } from "../core/format.js";
import { Query } from "../core/query.js";
import { component, h } from "../core/vnode.js";
import { button } from "./buttons.js";
import { emptyState, notice, pageHeader } from "./layout.js";

/** @import { Subject } from "../core/query.js" */
/** @import { Child } from "../core/vnode.js" */
/** @typedef {Subject & { isPage?: boolean }} Source `isPage` if not even a heading can be drawn without it */

const Live = component((gone) => {
  const query = new Query(gone);
  const retry = button({ label: "Try again", onclick: () => query.refresh() });
  return (/** @type {{ source: Source, draw: (data: any) => Child }} */ { source, draw }) => {
    query.follow(source);
    const { data, error } = query;
    // No answer at all is reported once for the whole page, by the shell.
    const isOutdated = error && !(error instanceof ApiError && error.status === 0);
    if (data !== undefined)
      return [isOutdated && notice("warn", `This may be out of date: ${error.message}`), draw(data)];
    if (!error) return h("div.loading", { role: "status", "aria-label": "Loading" });
    const reason = sentence(error.message);
    if (!source.isPage) return notice("bad", h("p", reason), retry);
    return error instanceof ApiError && error.status === 404
      ? notFound(reason)
      : [pageHeader({ title: "Error" }), emptyState("warning", "This page could not be loaded", reason, retry)];
  };
});

/**
 * Draws an answer from the server and keeps it current, or shows why there is none.
 * @template T
 * @param {Source} source
 * @param {(data: T) => Child} draw
 * @param {string} [key] a new key drops the old answer at once
 */
export const live = (source, draw, key) => Live({ source, draw }, key);

/** @param {string} reason */
export function notFound(reason) {
  const home = h("a.button", { href: "/" }, "Go to the overview");
  return [pageHeader({ title: "Not found" }), emptyState("search", "There is nothing here", reason, home)];
}
