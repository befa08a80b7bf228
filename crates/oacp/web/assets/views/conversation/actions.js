// What can be done about a task, in its conversation and in the inbox alike.

import { change, path } from "../../core/api.js";
import { h } from "../../core/vnode.js";
import { action } from "../../ui/buttons.js";
import { jsonBlock } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";
import { taskTitle } from "../tasks/table.js";

/** @import { Confirmation, Task } from "../../core/types.js" */

/** @param {string} id */
export const transcriptOf = (id) => ({ path: path`/tasks/${id}/transcript`, on: [`task:${id}`], gapMs: 60 });

/** @param {Task} task @param {object | string} body @returns {Promise<{ task: Task }>} */
export const followUp = ({ id }, body) => change("POST", path`/tasks/${id}/messages`, body);

/** Names a task in a report. @param {Task} task */
export const taskName = (task) => `“${taskTitle(task)}” (${task.agentName})`;

/** @param {Task} shown */
export function stopButton(shown) {
  const { id, remoteTaskId } = shown;
  const name = taskName(shown);
  // A task that the agent has not named yet can only be cancelled once it has.
  const run = async () => {
    /** @type {{ task: Task }} */
    const { task } = await change("POST", path`/tasks/${id}/cancel?wait=${String(remoteTaskId !== null)}`);
    if (task.state === "canceled") toast(`Stopped ${name}`);
    else if (task.state === "completed") toast(`The cancel came too late: ${name} had finished.`, "bad");
    else if (task.error) toast(`${name}: ${task.error}`, "bad");
    else toast(`Asked the agent to stop ${name}`);
  };
  return action({ label: "Stop", icon: "stop", item: id, run });
}

/** An agent that asks to confirm a tool takes only its own kind of answer. A typed "yes" would not run the tool.
 * @param {Task} task @param {Confirmation} confirmation */
export function confirmationBox(task, { argsText, approve, reject }) {
  const answer = (/** @type {object} */ part, /** @type {string} */ verb) => async () => {
    await followUp(task, { parts: [part], wait: false });
    toast(`${verb} the tool call of ${taskName(task)}`);
  };
  return h(
    "div.card.stack",
    // The next question gets buttons of its own.
    { key: JSON.stringify([argsText, approve]) },
    h("strong", "The agent asks you to confirm a tool call"),
    argsText && jsonBlock("the tool call", argsText),
    h(
      "div.row",
      action({ label: "Approve", kind: "primary", run: answer(approve, "Approved") }),
      action({ label: "Reject", run: answer(reject, "Rejected") }),
    ),
  );
}
