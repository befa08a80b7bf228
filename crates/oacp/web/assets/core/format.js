// Numbers, sizes and times as people read them.

const numbers = new Intl.NumberFormat("en");
const instants = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} value */
export const count = (value) => numbers.format(value);

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {string} at */
export const instant = (at) => instants.format(new Date(at));

/** @param {string} at */
export const clock = (at) => clocks.format(new Date(at));

/** Capitalizes a text, unless it begins with a URL. @param {string} text */
export const sentence = (text) => (/^https?:/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)}\u00a0ms`;
  return ms < 60_000 ? `${Number((ms / 1000).toFixed(1))}\u00a0s` : span(ms);
}

/** @param {string} at */
export function relative(at) {
  const past = Date.now() - Date.parse(at);
  if (Math.abs(past) < 60_000) return past > -5000 ? "just now" : "within a minute";
  return past > 0 ? `${span(past)} ago` : `in ${span(-past)}`;
}

/** @param {number} ms a minute or more */
function span(ms) {
  const minutes = Math.round(ms / 60_000);
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / 1440)} d`;
}
