// A conversation: its tasks in order, the box to go on in, and the inspector beside them.

import { path, withQuery } from "../../core/api.js";
import { param } from "../../core/router.js";
import { component, h } from "../../core/vnode.js";
import { button } from "../../ui/buttons.js";
import { pageHeader } from "../../ui/layout.js";
import { live, notFound } from "../../ui/live.js";
import { startHref } from "../agents/parts.js";
import { isActive, isWaiting } from "../tasks/states.js";
import { agentHref, taskTitle } from "../tasks/table.js";
import { followUp, stopButton } from "./actions.js";
import { composer } from "./composer.js";
import { inspector } from "./inspector.js";
import { followEnd } from "./scroll.js";
import { turn } from "./turn.js";

/** @import { Page, Task } from "../../core/types.js" */

/** Each turn is a request of its own, so earlier ones wait until they are asked for. */
const TURNS_AT_ONCE = 20;
const LARGEST_PAGE = 200;
const ROOM_FOR_BOTH = "(min-width: 1100px)";

/** @param {string} id any of its tasks */
export function conversationView(id) {
  const source = { path: path`/tasks/${id}/transcript`, on: [], isPage: true };
  return live(source, (/** @type {{ task: Task }} */ { task }) => conversation(task));
}

const conversation = component(() => {
  let wanted = TURNS_AT_ONCE;
  let isInspecting = matchMedia(ROOM_FOR_BOTH).matches || Boolean(param("tab"));
  /** @type {Task | null | undefined} The task in the inspector; null follows the latest. */
  let chosen;
  const scroll = followEnd();

  /** @param {Task} opened @param {Task[]} tasks @param {boolean} hasEarlier */
  const draw = (opened, tasks, hasEarlier) => {
    const [first, latest] = [tasks[0], tasks.at(-1)];
    if (!first || !latest) return notFound("This conversation has been forgotten.");
    if (chosen === undefined) chosen = opened.id === latest.id ? null : opened;
    const inspected = chosen ? (tasks.find(({ id }) => id === chosen?.id) ?? chosen) : latest;
    const inspect = (/** @type {Task} */ task) =>
      button({
        label: "Inspect",
        kind: "quiet",
        "aria-pressed": String(isInspecting && task === inspected),
        onclick: () => ([chosen, isInspecting] = [task === latest ? null : task, true]),
      });
    const send = async (/** @type {string} */ body) => {
      await followUp(latest, body);
      chosen = null;
      scroll.toEnd();
    };
    const earlier =
      wanted < LARGEST_PAGE
        ? button({ label: "Show earlier tasks", onclick: () => (wanted += TURNS_AT_ONCE) })
        : button({ label: "List all its tasks", href: withQuery("/tasks", { conversationId: opened.conversationId }) });
    const turns = h(
      "div.turns",
      hasEarlier && h("div.more", earlier),
      tasks.map((task) => turn(task, inspect(task))),
    );
    return [
      header(first, isInspecting, () => (isInspecting = !isInspecting)),
      h(
        "div.conversation",
        { class: isInspecting && "inspecting" },
        h(
          "div.thread",
          h("div.scroller", { tabindex: 0, role: "region", "aria-label": "Messages", onmount: scroll.attach }, turns),
          h("div.reply", reply(latest, send)),
        ),
        isInspecting && inspector(inspected),
      ),
    ];
  };

  return (/** @type {Task} */ opened) => {
    const list = withQuery("/tasks", { conversationId: opened.conversationId, limit: wanted });
    return live({ path: list, on: ["task", "clock"], gapMs: 200, isPage: true }, (/** @type {Page<Task>} */ page) =>
      draw(opened, page.items.toReversed(), Boolean(page.nextCursor)),
    );
  };
});

/** @param {Task} first @param {boolean} isInspecting @param {() => void} toggle */
function header(first, isInspecting, toggle) {
  const canRestart = first.direction === "outbound" && !first.agentId.startsWith("peer:");
  const actions = [
    canRestart && button({ label: "New conversation", icon: "plus", href: startHref(first.agentId) }),
    button({ label: "Inspector", icon: "panel", "aria-pressed": String(isInspecting), onclick: toggle }),
  ];
  return pageHeader({ title: taskTitle(first), parent: [agentHref(first.agentId), first.agentName], actions });
}

/** @param {Task} latest @param {(body: string) => Promise<void>} send */
function reply(latest, send) {
  const extra = isActive(latest) && stopButton(latest);
  if (latest.direction === "inbound") {
    return h(
      "div.card.split",
      h("p.muted", `Received from ${latest.caller ?? "a caller"}, who alone can reply.`),
      extra,
    );
  }
  const label = isWaiting(latest) ? "Answer the agent" : "Write a follow-up";
  return composer({ draftId: latest.conversationId, label, send, extra, takesFocus: true });
}
