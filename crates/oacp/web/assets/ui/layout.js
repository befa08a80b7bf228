// The frames that views are put together from.

import { instant, relative } from "../core/format.js";
import { h } from "../core/vnode.js";
import { icon } from "./icons.js";

/** @import { Child } from "../core/vnode.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {"good" | "bad" | "warn" | "busy" | "neutral"} Tone */

/**
 * A view's top bar. The tab's title is taken from its heading.
 * @param {{ title: string, parent?: [href: string, label: string], status?: Child, actions?: Child }} props
 */
export function pageHeader({ title, parent, status, actions }) {
  const crumb = parent && [
    h("a.crumb", { href: parent[0] }, parent[1]),
    h("span.crumb", { "aria-hidden": "true" }, "/"),
  ];
  return h("header.page-header", h("div.page-title", crumb, h("h1", title), status), h("div.row", actions));
}

/** @param {Child[]} children */
export const pageBody = (...children) => h("div.page-body", children);

/** @param {{ title: string, note?: Child, actions?: Child }} heading @param {Child[]} children */
export function section({ title, note, actions }, ...children) {
  const header = h("header", h("div", h("h2", title), note && h("p.muted", note)), actions);
  return h("section.section", header, children);
}

/** @param {Child[]} children */
export const card = (...children) => h("div.card.stack", children);

/** A line in place of a short list. @param {Child[]} text */
export const nothing = (...text) => h("p.nothing", text);

/** In place of a whole view. @param {IconName} name @param {string} title @param {Child} text @param {Child} [next] */
export function emptyState(name, title, text, next) {
  return h("div.empty", h("span.empty-icon", icon(name)), h("h2", title), h("p.muted", text), next);
}

/** @param {Tone} tone @param {Child[]} children */
export function notice(tone, ...children) {
  const name = tone === "bad" || tone === "warn" ? "warning" : "info";
  return h("div.notice", { class: tone }, icon(name), h("div.notice-text", children));
}

/** Labelled values. Those without a value are left out. @param {Record<string, Child>} values */
export function facts(values) {
  const rows = Object.entries(values).map(([label, value]) => Boolean(value) && [h("dt", label), h("dd", value)]);
  return h("dl.facts", rows);
}

/** @param {Tone} tone @param {Child[]} children */
export const badge = (tone, ...children) => h("span.badge", { class: tone }, children);

/** @param {string | null} at */
export function time(at) {
  return at ? h("time", { datetime: at, title: instant(at) }, relative(at)) : h("span.muted", "never");
}

/** @param {string} label @param {{ href: string, label: Child, isCurrent: boolean }[]} links */
export function tabs(label, links) {
  const tab = (/** @type {typeof links[0]} */ { href, label, isCurrent }) =>
    h("a", { href, "aria-current": isCurrent && "page" }, label);
  return h("nav.tabs", { "aria-label": label }, links.map(tab));
}

/** A link to somewhere else, or plain text if the address is not a web page's. @param {string} url @param {Child} [label] */
export function externalLink(url, label = url) {
  return /^https?:\/\//i.test(url)
    ? h("a.link", { href: url, target: "_blank", rel: "noopener noreferrer" }, label)
    : h("span", label);
}
