// The only way for markup to reach the page. It must come from the server's sanitizer.

/**
 * Changes only what differs, so that an answer that grows keeps the reader's selection and is not laid out again.
 * @param {HTMLElement} element @param {string} html
 */
export function showSanitized(element, html) {
  const template = document.createElement("template");
  // eslint-disable-next-line no-restricted-properties
  template.innerHTML = html;
  // A wide table scrolls, which the keyboard can do only if it takes focus.
  for (const table of template.content.querySelectorAll("table")) table.tabIndex = 0;
  adopt(element, template.content);
}

/** Gives `shown` the children of `wanted`. @param {Node} shown @param {Node} wanted */
function adopt(shown, wanted) {
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  for (const extra of before.slice(after.length)) extra.remove();
  for (const [index, node] of after.entries()) {
    const old = before[index];
    if (!old) shown.appendChild(node);
    else if (old.isEqualNode(node)) continue;
    else if (old instanceof Text && node instanceof Text) rewrite(old, node.data);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) adopt(old, node);
    else old.replaceWith(node);
  }
}

/** Setting a text's data would drop a selection in it; adding to it does not. @param {Text} node @param {string} text */
export function rewrite(node, text) {
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
}
