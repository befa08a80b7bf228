/** @import { Exchange } from "./types.js" */

/** curl sets these itself, and they would be wrong once the command is edited. */
const AUTOMATIC_HEADERS = new Set(["host", "content-length", "accept-encoding"]);

/**
 * One word for a POSIX shell. Control characters become JSON escapes, since a terminal would act on them when pasted.
 * @param {string} text
 */
export function shellWord(text) {
  const printable = text.replace(/\p{Cc}/gu, (control) =>
    "\t\n\r".includes(control) ? " " : `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `'${printable.replaceAll("'", "'\\''")}'`;
}

/** A command that repeats the request. Masked secrets stay masked.
 * @param {Pick<Exchange, "method" | "url" | "requestHeaders" | "requestBody">} exchange */
export function asCurl({ method, url, requestHeaders, requestBody }) {
  const headers = Object.entries(requestHeaders).filter(([name]) => !AUTOMATIC_HEADERS.has(name.toLowerCase()));
  return [
    `curl --globoff --request ${shellWord(method)} --url ${shellWord(url)}`,
    ...headers.map(([name, value]) => `--header ${shellWord(`${name}: ${value}`)}`),
    ...(requestBody ? [`--data-raw ${shellWord(requestBody)}`] : []),
  ].join(" \\\n  ");
}
