import { h } from "../core/vnode.js";

/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const RING = circle(8, 8, 6);

/** Strokes on a grid of 16. */
const PATHS = {
  overview: "M2.5 13.5h11M4 11V8M8 11V3M12 11V6",
  agents: "M4.5 5h7a2 2 0 0 1 2 2v4.5a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2M8 5V2.5M6 8.5v1.5M10 8.5v1.5",
  tasks: "m2.5 4.5 1.2 1.2L6 3.3M8.5 4.5h5M2.5 11l1.2 1.2L6 9.8M8.5 11h5",
  inbox: "M2 9l1.8-5.5h8.4L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  broadcast: `${circle(8, 8, 1)}M5.2 5.2a4 4 0 0 0 0 5.6M10.8 5.2a4 4 0 0 1 0 5.6M3.2 3.2a6.8 6.8 0 0 0 0 9.6M12.8 3.2a6.8 6.8 0 0 1 0 9.6`,
  sources: "M8 2.5 14 6 8 9.5 2 6zM2 10l6 3.5 6-3.5",
  globe: `${RING}M2 8h12M8 2c-3.2 3.5-3.2 8.5 0 12M8 2c3.2 3.5 3.2 8.5 0 12`,
  server: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.01M5 11h.01",
  search: `${circle(7, 7, 4.5)}M10.5 10.5 14 14`,
  plus: "M8 3v10M3 8h10",
  close: "m4 4 8 8M12 4l-8 8",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  check: "m3 8.5 3.2 3L13 4.5",
  copy: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
  edit: "M2.5 13.5l.6-3 7.6-7.6a1.4 1.4 0 0 1 2 0l.4.4a1.4 1.4 0 0 1 0 2l-7.6 7.6zM9.5 4l2.5 2.5",
  refresh: "M13.3 9.5a5.5 5.5 0 1 1-.8-4.7M13 2v3.3H9.7",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  send: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  stop: "M4 4h8v8H4z",
  attach: "M12 5v5.5a3.5 3.5 0 0 1-7 0V4.3a2.2 2.2 0 0 1 4.4 0V10a1 1 0 0 1-2 0V5.5",
  braces: "M6 2.5c-3.5 0 0 5.5-3.5 5.5C6 8 2.5 13.5 6 13.5M10 2.5c3.5 0 0 5.5 3.5 5.5-3.5 0 0 5.5-3.5 5.5",
  file: "M3.5 2H9l3.5 3.5V14h-9zM9 2v3.5h3.5",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  message: "M2.5 3h11v8h-6l-3 2.5V11h-2z",
  inbound: "M12 4l-8 8M4 6v6h6",
  outbound: "M4 12l8-8M6 4h6v6",
  panel: "M2 3h12v10H2zM10 3v10",
  key: `${circle(5, 11, 2.5)}M7 9l6-6M11 5l2 2`,
  theme: `${RING}M8 2v12M8 5h5M8 8h6M8 11h5`,
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01M5.5 9.5h5",
  leave: "M6 2.5H3v11h3M7 8h7M11 5l3 3-3 3",
  info: `${RING}M8 7.5V11M8 5h.01`,
  warning: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4h.01",
  done: `${RING}M5.5 8.2l1.8 1.7 3.2-3.6`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  canceled: `${RING}M5.5 8h5`,
  question: `${RING}M6.3 6.5C6.5 4.3 10 4.6 9.7 6.7 9.5 7.8 8 7.8 8 9M8 11.2h.01`,
  waiting: `${RING}M8 5v3.2l2 1.3`,
  working: "M8 2a6 6 0 1 1-6 6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attrs = { class: `icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return h("svg.icon", attrs, h("path", { d: PATHS[name] }));
}
