// Follows the server's event stream. `EventSource` cannot send the token's header, so this reads it with `fetch`.

import { request } from "./api.js";
import { redraw } from "./render.js";
import { publish } from "./topics.js";

/** Several of the server's keep-alives. A connection that is silent for longer has died without saying so. */
const SILENCE_MS = 50_000;
const RETRY_MS = { first: 250, most: 4000 };

export const connection = { isLost: false };

/**
 * Publishes the server's events until the signal fires. A hidden tab lets go of its stream, because a browser allows
 * six connections to a host among all its tabs; the `clock` topic keeps its title current meanwhile.
 * @param {AbortSignal} until
 */
export function followEvents(until) {
  let visit = new AbortController();
  const restart = () => {
    visit.abort();
    visit = new AbortController();
    if (!document.hidden) void keepReading(AbortSignal.any([until, visit.signal]));
  };
  document.addEventListener("visibilitychange", restart, { signal: until });
  restart();
}

/** @param {AbortSignal} until */
async function keepReading(until) {
  let pause = RETRY_MS.first;
  while (!until.aborted) {
    const wasOpen = await readOnce(until);
    if (!wasOpen && !until.aborted) setLost(true);
    pause = wasOpen ? RETRY_MS.first : Math.min(pause * 2, RETRY_MS.most);
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

/** Reads one connection to its end, and says whether it ever opened. @param {AbortSignal} until */
async function readOnce(until) {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(), SILENCE_MS);
  let watchdog = watch();
  let wasOpen = false;
  try {
    const response = await request("/api/panel/events", { signal: AbortSignal.any([until, silence.signal]) });
    const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    wasOpen = true;
    setLost(false);
    // Events only name what changed, so fetching everything makes up for any that were missed.
    publish("everything");
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      const frames = (rest + chunk.value).split("\n\n");
      rest = frames.pop() ?? "";
      for (const topic of new Set(frames.flatMap(topicsOf))) publish(topic);
    }
  } catch {
    // However it ended, the remedy is to connect again.
  }
  clearTimeout(watchdog);
  return wasOpen;
}

/** @param {string} frame */
function topicsOf(frame) {
  const kind = /^event: ?(.+)$/m.exec(frame)?.[1];
  const data = /^data: ?(.+)$/m.exec(frame)?.[1];
  if (kind === "reload") return ["everything"];
  return kind && data ? [kind, `${kind}:${JSON.parse(data).id}`] : [];
}

/** @param {boolean} isLost */
function setLost(isLost) {
  connection.isLost = isLost;
  redraw();
}
