// What each state of a task means and looks like.

import { h } from "../../core/vnode.js";
import { icon } from "../../ui/icons.js";

/** @import { Summary, Task } from "../../core/types.js" */
/** @import { IconName } from "../../ui/icons.js" */
/** @import { Tone } from "../../ui/layout.js" */
/** @typedef {{ label: string, tone: Tone, icon: IconName, meaning?: string }} Look */

/** @type {Look} */
const UNKNOWN = { label: "Unknown", tone: "warn", icon: "warning", meaning: "The agent may or may not have taken it" };
/** @type {Look} */
const STALLED = { label: "Stalled", tone: "warn", icon: "waiting", meaning: "Running, and silent for ten minutes" };

/** @type {Record<string, Look>} */
export const STATES = {
  submitted: { label: "Submitted", tone: "busy", icon: "waiting" },
  working: { label: "Working", tone: "busy", icon: "working" },
  "input-required": { label: "Needs input", tone: "warn", icon: "question" },
  "auth-required": { label: "Needs sign-in", tone: "warn", icon: "key" },
  completed: { label: "Completed", tone: "good", icon: "done" },
  replied: { label: "Replied", tone: "good", icon: "message", meaning: "The agent answered without making a task" },
  failed: { label: "Failed", tone: "bad", icon: "failed" },
  rejected: { label: "Rejected", tone: "bad", icon: "failed" },
  error: { label: "Error", tone: "bad", icon: "failed", meaning: "The agent did not take it" },
  canceled: { label: "Canceled", tone: "neutral", icon: "canceled" },
  unknown: UNKNOWN,
};

/** The states that count as a failure, as a filter takes them. */
export const FAILURES = "failed,rejected,error,unknown";

/** @param {Task} task */
export const isRunning = ({ state }) => state === "submitted" || state === "working";

/** @param {Task} task */
export const isWaiting = ({ state }) => state === "input-required" || state === "auth-required";

/** @param {Task} task */
export const isActive = (task) => isRunning(task) || isWaiting(task);

/** @param {{ state: string, stalled?: boolean }} task */
export function stateLabel({ state, stalled }) {
  const look = stalled ? STALLED : (STATES[state] ?? UNKNOWN);
  return h("span.state", { class: look.tone, title: look.meaning }, icon(look.icon), h("span", look.label));
}

/** How many things wait for a person. @param {Summary} summary */
export const inboxCount = ({ attention }) => attention.waiting + attention.stalled + attention.approvals;
