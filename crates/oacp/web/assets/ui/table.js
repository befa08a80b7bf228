import { here, param } from "../core/router.js";
import { h } from "../core/vnode.js";
import { button } from "./buttons.js";

/** @import { Child } from "../core/vnode.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => Child} cell
 * @property {number} [rem] its width; columns without one share the rest
 * @property {"medium" | "wide"} [from] the least room in which it is shown
 * @property {boolean} [isEnd] aligned to the end, as numbers and buttons are
 */

/** @template T @param {Column<T>[]} columns @param {T[]} rows @param {(row: T) => string} keyOf */
export function table(columns, rows, keyOf) {
  const classes = columns.map(({ from, isEnd }) => [from && `from-${from}`, isEnd && "end"].filter(Boolean).join(" "));
  const headings = columns.map(({ title, rem }, index) =>
    h("th", { scope: "col", class: classes[index], style: { width: rem ? `${rem}rem` : "auto" } }, title),
  );
  const cells = (/** @type {T} */ row) =>
    columns.map(({ cell }, index) => h("td", { class: classes[index] }, cell(row)));
  const body = rows.map((row) => h("tr", { key: keyOf(row) }, cells(row)));
  return h("div.table", h("table", h("thead", h("tr", headings)), h("tbody", body)));
}

/** A link that its whole row leads to, and that `j` and `k` move between. @param {string} href @param {Child} label */
export const rowLink = (href, label) => h("a.row-link", { href }, label);

/** A cell with a fainter line under its first. @param {Child} first @param {Child} second */
export const twoLines = (first, second) => [h("div.clip", first), second && h("div.clip.muted", second)];

/** @param {string | null | undefined} nextCursor */
export function pager(nextCursor) {
  const first = param("cursor") && button({ label: "First page", href: here({}) });
  const next = nextCursor && button({ label: "Next page", href: here({ cursor: nextCursor }) });
  return (first || next) && h("nav.pager", { "aria-label": "Pages" }, first, next);
}
