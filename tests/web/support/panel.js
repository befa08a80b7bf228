// The real binary, on a free port and in a folder of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const BINARY = resolve(process.env.OACP_BIN ?? fileURLToPath(new URL("../../../target/debug/oacp", import.meta.url)));

/** @typedef {{ demo?: boolean, token?: string, config?: string }} PanelOptions */

/** @param {import("./http.js").Scope} scope @param {PanelOptions} options */
export async function startPanel(scope, { demo, token, config }) {
  const folder = mkdtempSync(join(tmpdir(), "oacp-web-"));
  const writeConfig = (/** @type {string} */ text) => writeFileSync(join(folder, "oacp.toml"), text);
  if (config) writeConfig(config);
  let url = "http://127.0.0.1:0";
  let stop = async () => {};

  /** After the first time, on the same port and database. */
  const start = async () => {
    const flags = ["serve", "--port", new URL(url).port, "--log-level", "error", ...(demo ? ["--demo"] : [])];
    const env = { PATH: process.env.PATH, HOME: folder, XDG_STATE_HOME: folder, OACP_PANEL_TOKEN: token };
    const child = spawn(BINARY, flags, { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
    const ended = once(child, "exit");
    stop = async () => {
      child.kill("SIGKILL");
      await ended;
    };
    const [banner] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
    url = /http:\/\/\S+/.exec(banner)?.[0] ?? assert.fail(`${BINARY} did not start`);
  };
  scope.after(async () => {
    await stop();
    rmSync(folder, { recursive: true });
  });
  await start();

  /** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
  const api = async (method, path, body) => {
    const headers = { "Content-Type": "application/json", ...(token && { "X-Panel-Token": token }) };
    const response = await fetch(`${url}/api/panel${path}`, { method, headers, body: JSON.stringify(body) });
    const answer = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${answer}`);
    return answer && JSON.parse(answer);
  };
  /** @param {{ url: string }} agent @returns {Promise<string>} its id */
  const add = async (agent) => (await api("POST", "/sources", { url: agent.url })).agents[0].id;
  /** @param {string} agentId @param {string} text @returns {Promise<string>} the task's id */
  const send = async (agentId, text) => (await api("POST", `/agents/${agentId}/tasks`, { text, wait: false })).task.id;
  return { url, start, stop: () => stop(), writeConfig, api, add, send };
}
