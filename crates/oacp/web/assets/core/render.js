// Brings the document in step with its description. Nodes are patched in place, so that focus, typing, open folds
// and scroll positions survive every live update.

import { rewrite, showSanitized } from "./markup.js";
import { VNode } from "./vnode.js";

/** @import { Attrs, Child } from "./vnode.js" */

/**
 * @typedef {object} Mounted
 * @property {VNode} vnode
 * @property {Element | Text} [node] a component has none of its own
 * @property {(props: unknown) => Child} [draw]
 * @property {AbortController} [life]
 * @property {Map<string, Mounted>} children
 */

const SVG_TAGS = new Set(["svg", "path"]);
/** Their attributes only set a default, so they are written as properties. */
const LIVE_PROPERTIES = new Set(["value", "checked"]);

/** @type {(() => unknown)[]} */
const afterDraw = [];
let drawPage = () => {};
let isScheduled = false;

/** Fires `start` and `end` around each drawing of the page. */
export const drawing = new EventTarget();

/** @param {Element} root @param {() => Child} view */
export function mount(root, view) {
  /** @type {Map<string, Mounted>} */
  let mounted = new Map();
  drawPage = () => {
    drawing.dispatchEvent(new Event("start"));
    mounted = reconcile(mounted, view());
    arrange(root, mounted);
    for (const callback of afterDraw.splice(0)) callback();
    drawing.dispatchEvent(new Event("end"));
  };
  drawPage();
}

/** Draws the page again, once, when the current piece of work is done. Event handlers do so by themselves. */
export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    drawPage();
  });
}

/** @param {Map<string, Mounted>} before @param {Child} children */
function reconcile(before, children) {
  /** @type {Map<string, Mounted>} */
  const after = new Map();
  /** @param {Child} child @param {string} list @param {number} position */
  const visit = (child, list, position) => {
    if (Array.isArray(child)) return child.forEach((item, index) => visit(item, `${list}${position}.`, index));
    if (child === null || child === undefined || typeof child === "boolean" || child === "") return;
    const vnode = child instanceof VNode ? child : new VNode("#text", String(child));
    const keyed = `${list}=${vnode.key}`;
    const slot = vnode.key === undefined || after.has(keyed) ? list + position : keyed;
    const old = before.get(slot);
    after.set(slot, patch(old?.vnode.type === vnode.type ? old : undefined, vnode));
  };
  visit(children, "", 0);
  for (const [slot, old] of before) if (after.get(slot) !== old) dispose(old);
  return after;
}

/** @param {Mounted | undefined} old @param {VNode} vnode */
function patch(old, vnode) {
  const mounted = old ?? create(vnode);
  const { node, draw } = mounted;
  if (draw) {
    mounted.children = reconcile(mounted.children, draw(vnode.props));
  } else if (node instanceof Text) {
    if (old?.vnode.props !== vnode.props) rewrite(node, vnode.props);
  } else if (node) {
    mounted.children = reconcile(mounted.children, vnode.children);
    arrange(node, mounted.children);
    const before = old?.vnode.props ?? {};
    for (const name in { ...before, ...vnode.props }) {
      if (before[name] !== vnode.props[name]) setAttribute(/** @type {HTMLElement} */ (node), name, vnode.props[name]);
    }
  }
  mounted.vnode = vnode;
  return mounted;
}

/** @param {VNode} vnode @returns {Mounted} */
function create(vnode) {
  const { type } = vnode;
  const children = new Map();
  if (type === "#text") return { vnode, children, node: new Text() };
  if (typeof type === "function") {
    const life = new AbortController();
    return { vnode, children, life, draw: type(life.signal) };
  }
  const node = SVG_TAGS.has(type)
    ? document.createElementNS("http://www.w3.org/2000/svg", type)
    : document.createElement(type);
  const { onmount } = /** @type {Attrs} */ (vnode.props);
  if (!onmount) return { vnode, children, node };
  const life = new AbortController();
  afterDraw.push(() => onmount(/** @type {HTMLElement} */ (node), life.signal));
  return { vnode, children, node, life };
}

/** @param {Mounted} mounted */
function dispose({ life, node, children }, isAttached = true) {
  life?.abort();
  for (const child of children.values()) dispose(child, isAttached && !node);
  if (isAttached) node?.remove();
}

/** Puts the children's nodes in order, and moves none that is already in its place.
 * @param {Element} parent @param {Map<string, Mounted>} children */
function arrange(parent, children, next = parent.firstChild) {
  for (const { node, children: drawn } of children.values()) {
    if (!node) next = arrange(parent, drawn, next);
    else if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  return next;
}

/** @param {HTMLElement} element @param {string} name @param {any} value */
function setAttribute(element, name, value) {
  if (name === "key" || name === "onmount") return;
  if (name.startsWith("on")) {
    const handle = (/** @type {Event} */ event) => {
      redraw();
      value(event);
    };
    Reflect.set(element, name, value ? handle : null);
  } else if (name === "style") {
    // The content security policy forbids the attribute, but not the object model.
    for (const property in value) element.style.setProperty(property, value[property]);
  } else if (name === "sanitizedHtml") {
    showSanitized(element, value ?? "");
  } else if (LIVE_PROPERTIES.has(name)) {
    if (Reflect.get(element, name) !== value || element.tagName === "OPTION") Reflect.set(element, name, value ?? "");
  } else if (value === null || value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : value);
  }
}
