// One task of a conversation, as it streams in.

import { path } from "../../core/api.js";
import { h } from "../../core/vnode.js";
import { notice, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { isRunning, stateLabel } from "../tasks/states.js";
import { confirmationBox, transcriptOf } from "./actions.js";
import { blockList } from "./blocks.js";

/** @import { Task, Transcript } from "../../core/types.js" */
/** @import { Child } from "../../core/vnode.js" */

/** @param {Task} listed @param {Child} inspect the button that shows its details */
export function turn(listed, inspect) {
  const content = live(transcriptOf(listed.id), (/** @type {Transcript} */ transcript) => {
    // Stalling is the lack of events, so only the list, which the clock refreshes, knows of it.
    const state = stateLabel({ ...transcript.task, stalled: listed.stalled });
    const footer = h("footer.row", h("span", { role: "status" }, state), time(transcript.task.updatedAt), inspect);
    return [blockList(transcript.blocks), outcome(transcript), footer];
  });
  return h("article.turn", { key: listed.id, id: listed.id }, content);
}

/** What follows the messages: progress, a question to confirm, or what went wrong. @param {Transcript} transcript */
export function outcome({ task, progress, confirmation }) {
  const isOurs = task.direction === "outbound";
  const lines = progress.slice(-4).map((line) => h("li.clip", line));
  const connection = h("a.link", { href: path`/agents/${task.agentId}/connection` }, "Set its credentials");
  return [
    isRunning(task) && lines.length > 0 && h("ol.progress", lines),
    confirmation && isOurs && !task.sending && confirmationBox(task, confirmation),
    task.state === "auth-required" &&
      isOurs &&
      notice(
        "warn",
        "The agent needs authorization. Follow its instructions, then reply to go on. ",
        !task.agentId.includes(":") && connection,
      ),
    task.error && notice("bad", task.error),
  ];
}
