// Who delegated what to whom, from the task that began it all.

import { get, path } from "../../core/api.js";
import { h } from "../../core/vnode.js";
import { section } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { stateLabel } from "../tasks/states.js";
import { gist, taskHref, taskTitle } from "../tasks/table.js";

/** @import { Page, Task } from "../../core/types.js" */
/** @import { Child } from "../../core/vnode.js" */
/** @typedef {{ task: Task, children: Branch[], isCut: boolean }} Branch */

/** Each task's children take a request. */
const MOST_REQUESTS = 30;

/** @param {Task} task */
export function delegationTree(task) {
  const source = {
    path: path`/tasks/${task.id}#tree`,
    on: ["task"],
    gapMs: 1000,
    load: (/** @type {string} */ _, /** @type {AbortSignal} */ signal) => loadTree(task, signal),
  };
  return live(
    source,
    (/** @type {Branch} */ root) =>
      root.children.length > 0 && section({ title: "Delegation" }, h("ul.tree", branch(root, task.id))),
  );
}

/** What we send to an agent of our own arrives as a second task, and it is that one which delegates.
 * @param {Task} task */
const delegatorId = ({ id, agentId, remoteTaskId }) => (agentId.startsWith("own:") && remoteTaskId) || id;

/** @param {Task} task @param {AbortSignal} signal @returns {Promise<Task>} */
async function rootOf(task, signal) {
  // A parent may have been forgotten.
  const parent = task.parentId && (await get(path`/tasks/${task.parentId}/transcript`, signal).catch(() => null));
  return parent ? rootOf(parent.task, signal) : task;
}

/** @param {Task} task @param {AbortSignal} signal */
async function loadTree(task, signal) {
  /** @type {(task: Task) => Branch} */
  const leaf = (task) => ({ task, children: [], isCut: false });
  const root = leaf(await rootOf(task, signal));
  const queue = [root];
  for (const [asked, parent] of queue.entries()) {
    if (asked === MOST_REQUESTS) break;
    /** @type {Page<Task>} */
    const page = await get(path`/tasks?parentId=${delegatorId(parent.task)}`, signal);
    parent.children = page.items.toReversed().map(leaf);
    parent.isCut = Boolean(page.nextCursor);
    queue.push(...parent.children);
  }
  return root;
}

/** @param {Branch} branch @param {string} currentId @returns {Child} */
function branch({ task, children, isCut }, currentId) {
  const link = h(
    "a",
    { href: taskHref(task), "aria-current": task.id === currentId && "true" },
    h("span.split", h("strong.clip", task.agentName), stateLabel(task)),
    h("span.clip.hint", gist(task) || taskTitle(task)),
  );
  const rest = isCut && h("li", h("a.link", { href: path`/tasks?parentId=${delegatorId(task)}` }, "See all"));
  return h(
    "li",
    { key: task.id },
    link,
    children.length > 0 &&
      h(
        "ul",
        children.map((child) => branch(child, currentId)),
        rest,
      ),
  );
}
