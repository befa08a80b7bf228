// Keeps one answer from the server current, at a pace that no flood of events can raise.

import { ApiError, get } from "./api.js";
import { redraw } from "./render.js";
import { subscribe } from "./topics.js";

/**
 * @typedef {object} Subject
 * @property {string} path under /api/panel
 * @property {string[]} on the topics that make the answer stale
 * @property {number} [gapMs] the least time between two requests
 * @property {(path: string, signal: AbortSignal) => Promise<unknown>} [load] for what is not one JSON request
 */

const DEFAULT_GAP_MS = 500;
/** Resting this many times as long as a fetch and its drawing took leaves the page, and the server, mostly idle. */
const REST_PER_COST = 3;
const LONGEST_REST_MS = 10_000;
const REMEMBERED = 40;

/** Recent answers, so that going back shows a page at once and at its old scroll position.
 * @type {Map<string, unknown>} */
const recent = new Map();

export class Query {
  /** The latest answer. While another path loads it is the old one's, so that a search does not flicker.
   * @type {any} */
  data;
  /** @type {Error | undefined} */
  error;
  /** Whether the path that is followed has yet to be answered. */
  isLoading = false;
  /** @type {Subject} */
  #subject = { path: "", on: [] };
  #run = new AbortController();
  #wake = () => {};

  /** @param {AbortSignal} gone */
  constructor(gone) {
    gone.addEventListener("abort", () => this.#run.abort());
    subscribe((topic) => {
      if (topic === "everything" || this.#subject.on.includes(topic)) this.refresh();
    }, gone);
  }

  /** Call on every draw. A new path is fetched at once. @param {Subject} subject */
  follow(subject) {
    const isNew = subject.path !== this.#subject.path;
    this.#subject = subject;
    if (!isNew) return;
    this.#run.abort();
    this.#run = new AbortController();
    this.data = recent.get(subject.path) ?? this.data;
    [this.error, this.isLoading] = [undefined, true];
    void this.#keepCurrent(this.#run.signal);
  }

  refresh() {
    this.#wake();
  }

  /** @param {AbortSignal} signal */
  async #keepCurrent(signal) {
    while (!signal.aborted) {
      const stale = new Promise((resolve) => (this.#wake = () => resolve(null)));
      const started = performance.now();
      await this.#fetch(signal);
      // Lets the browser lay the answer out, so that the cost includes it.
      await sleep(0);
      const rest = Math.min((performance.now() - started) * REST_PER_COST, LONGEST_REST_MS);
      await sleep(Math.max(rest, this.#subject.gapMs ?? DEFAULT_GAP_MS));
      await (isPassing(this.error) ? Promise.race([stale, sleep(LONGEST_REST_MS)]) : stale);
    }
  }

  /** @param {AbortSignal} signal */
  async #fetch(signal) {
    const { path, load = get } = this.#subject;
    try {
      const data = await load(path, signal);
      if (signal.aborted) return;
      [this.data, this.error] = [data, undefined];
      remember(path, data);
    } catch (error) {
      if (signal.aborted) return;
      this.error = /** @type {Error} */ (error);
      if (!isPassing(this.error)) recent.delete(path);
      this.data = recent.get(path) ?? (isPassing(this.error) ? this.data : undefined);
    }
    this.isLoading = false;
    redraw();
  }
}

/** Whether asking again may help. @param {Error | undefined} error */
function isPassing(error) {
  return error instanceof ApiError ? error.status < 400 || error.status === 429 || error.status >= 500 : Boolean(error);
}

/** @param {string} path @param {unknown} data */
function remember(path, data) {
  recent.delete(path);
  recent.set(path, data);
  for (const oldest of [...recent.keys()].slice(0, -REMEMBERED)) recent.delete(oldest);
}

/** @param {number} ms */
function sleep(ms) {
  return new Promise((resume) => setTimeout(resume, ms));
}
