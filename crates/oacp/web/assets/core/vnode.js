// Descriptions of the page. Every string in one becomes a text node or an attribute's value, never markup.

/** @typedef {VNode | string | number | boolean | null | undefined | Children} Child */
/** @typedef {{ [index: number]: Child, length: number }} Children */
/** @typedef {Event & { currentTarget: HTMLInputElement }} FieldEvent */

/**
 * @typedef {{
 *   key?: string,
 *   style?: Record<string, string>,
 *   sanitizedHtml?: string,
 *   onmount?: (element: HTMLElement, gone: AbortSignal) => unknown,
 *   onclick?: (event: MouseEvent) => unknown,
 *   onkeydown?: (event: KeyboardEvent) => unknown,
 *   oninput?: (event: FieldEvent) => unknown,
 *   onchange?: (event: FieldEvent) => unknown,
 *   [name: string]: unknown,
 * }} Attrs
 */

export class VNode {
  /**
   * @param {string | ((gone: AbortSignal) => (props: any) => Child)} type a tag, `#text`, or a component's set-up
   * @param {any} props attributes, text, or what the component is drawn from
   * @param {Child} [children]
   * @param {string} [key] identifies it among its siblings; without one, its position does
   */
  constructor(type, props, children, key) {
    this.type = type;
    this.props = props;
    this.children = children;
    this.key = key;
  }
}

/**
 * An element: `h("a.button", { href }, "Open")`.
 * @param {string} selector a tag and its classes
 * @param {Attrs | Child} [first]
 * @param {Child[]} rest
 */
export function h(selector, first, ...rest) {
  const [tag = "", ...classes] = selector.split(".");
  const hasAttrs = first?.constructor === Object;
  const attrs = hasAttrs ? /** @type {Attrs} */ (first) : {};
  const names = [...classes, attrs.class].filter(Boolean).join(" ");
  const children = hasAttrs ? rest : [/** @type {Child} */ (first), ...rest];
  return new VNode(tag, { ...attrs, class: names || null }, children, attrs.key);
}

/**
 * A part of the page with state of its own. `setUp` runs once, when it appears, and returns the function that draws it.
 * @template P
 * @param {(gone: AbortSignal) => (props: P) => Child} setUp
 * @returns {(props: P, key?: string) => VNode}
 */
export function component(setUp) {
  return (props, key) => new VNode(setUp, props, null, key);
}
