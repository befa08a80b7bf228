// Requests to the server, and the panel token that they carry.

import { redraw } from "./render.js";
import { publish } from "./topics.js";

const TOKEN_KEY = "oacp.token";

/** Whether the server has refused our token, or our lack of one. */
export const access = { isRefused: false };

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string | null} token */
export function setToken(token) {
  if (token) localStorage.setItem(TOKEN_KEY, token);
  else localStorage.removeItem(TOKEN_KEY);
}

/**
 * Fetches a path on this origin, and throws an `ApiError` unless it succeeds.
 * @param {string} path
 * @param {{ method?: string, body?: object | string, signal?: AbortSignal, token?: string }} [options]
 *   a string `body` is JSON already
 */
export async function request(path, { method, body, signal, token } = {}) {
  const headers = new Headers(body === undefined ? {} : { "Content-Type": "application/json" });
  const credential = token ?? localStorage.getItem(TOKEN_KEY);
  if (credential) headers.set("X-Panel-Token", credential);
  const json = typeof body === "object" ? JSON.stringify(body) : body;
  const response = await fetch(path, { method, headers, body: json, signal, mode: "same-origin" }).catch(() => {
    throw new ApiError(0, "The server did not answer. Check that it is running.");
  });
  if (response.ok) return response;
  if (response.status === 401 && path.startsWith("/api/panel/")) {
    access.isRefused = true;
    redraw();
  }
  throw new ApiError(response.status, await explain(response));
}

/** Reads the registry's errors and the panel's, and copes with a proxy's. @param {Response} response */
async function explain(response) {
  const { message, detail } = (await response.json().catch(() => null)) ?? {};
  if (typeof detail === "string") return detail;
  return [message ?? `The server answered with HTTP ${response.status}.`, ...(detail?.problems ?? [])].join("\n");
}

/** @param {string} path under /api/panel @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function get(path, signal) {
  return (await request(`/api/panel${path}`, { signal })).json();
}

/**
 * Changes something, then has the page fetch what it shows again.
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path under /api/panel
 * @param {object | string} [body]
 * @returns {Promise<any>}
 */
export async function change(method, path, body) {
  const response = await request(`/api/panel${path}`, { method, body });
  publish("everything");
  return response.status === 204 ? null : response.json();
}

/** A template tag that escapes what is put into a path. @param {TemplateStringsArray} fixed @param {string[]} values */
export function path(fixed, ...values) {
  return String.raw(fixed, ...values.map((value) => encodeURIComponent(value).replaceAll("%3A", ":")));
}

/** Adds the parameters that have a value. @param {string} base @param {Record<string, string | number | null>} values */
export function withQuery(base, values) {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${base}?${new URLSearchParams(given)}` : base;
}
