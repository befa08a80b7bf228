import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** @import { IncomingMessage, ServerResponse } from "node:http" */
/** @typedef {{ after: (cleanUp: () => unknown) => void }} Scope a test, which stops what was started in it */

/**
 * A server on a free loopback port.
 * @param {Scope} scope
 * @param {(request: IncomingMessage, response: ServerResponse, body: string) => unknown} handle
 */
export async function serve(scope, handle) {
  const server = createServer(async (request, response) => handle(request, response, await text(request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.closeAllConnections();
    return new Promise((closed) => server.close(closed));
  };
  scope.after(stop);
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { port, url: `http://127.0.0.1:${port}`, stop };
}

/** @param {ServerResponse} response @param {unknown} value */
export function sendJson(response, value, status = 200) {
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(value));
}

/** Starts a stream of server-sent events, and returns the function that sends one. @param {ServerResponse} response */
export function openEvents(response) {
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  return (/** @type {unknown} */ value) => response.write(`data: ${JSON.stringify(value)}\n\n`);
}
