// Tells the parts of the page what has changed. A topic is a kind of event (`task`), one thing of that kind
// (`task:ID`), `clock` for what only time changes, or `everything`.

/** @type {Set<(topic: string) => void>} */
const listeners = new Set();

/** @param {string} topic */
export function publish(topic) {
  for (const listener of listeners) listener(topic);
}

/** @param {(topic: string) => void} listener @param {AbortSignal} until */
export function subscribe(listener, until) {
  listeners.add(listener);
  until.addEventListener("abort", () => listeners.delete(listener));
}
