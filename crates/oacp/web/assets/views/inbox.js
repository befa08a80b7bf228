// Everything that waits for a person, answerable in place.

import { change, path, withQuery } from "../core/api.js";
import { count, sentence } from "../core/format.js";
import { param } from "../core/router.js";
import { h } from "../core/vnode.js";
import { action } from "../ui/buttons.js";
import { badge, emptyState, pageBody, pageHeader, section, time } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { pager, rowLink, table, twoLines } from "../ui/table.js";
import { fold, jsonBlock, some } from "../ui/text.js";
import { toast } from "../ui/toasts.js";
import { followUp, stopButton, taskName, transcriptOf } from "./conversation/actions.js";
import { blockList } from "./conversation/blocks.js";
import { composer } from "./conversation/composer.js";
import { outcome } from "./conversation/turn.js";
import { inboxCount, isWaiting, stateLabel } from "./tasks/states.js";
import { agentLink, taskHref, taskTitle } from "./tasks/table.js";

/** @import { Approval, Decision, Page, Summary, Task, Transcript } from "../core/types.js" */
/** @import { Child } from "../core/vnode.js" */

/** @param {Summary} summary */
export function inboxView(summary) {
  const calm = "Questions from agents, calls to approve and stalled tasks appear here.";
  const waiting = { state: "input-required,auth-required", direction: "outbound", limit: 20, cursor: param("cursor") };
  const sections = [
    inboxCount(summary) === 0 && emptyState("inbox", "Nothing needs you", calm),
    group("Approvals", "/approvals", ["approval", "clock"], ({ items }) =>
      // Oldest first, so that a new request moves none of those that are being read.
      some([...items].reverse(), 20, (shown) => shown.map(approvalCard)),
    ),
    group("Waiting for an answer", withQuery("/tasks", waiting), ["task"], (page) => [
      page.items.map(taskCard),
      pager(page.nextCursor),
    ]),
    group("Stalled", "/tasks?stalled=true&limit=20", ["task", "clock"], ({ items, nextCursor }) => [
      items.map(taskCard),
      nextCursor && h("a.link", { href: "/tasks?state=stalled" }, `See all ${count(summary.attention.stalled)}`),
    ]),
    group("Earlier decisions", "/decisions", ["approval"], ({ items }) => some(items, 10, decisionTable)),
  ];
  return [pageHeader({ title: "Inbox" }), pageBody(h("div.stack.loose.reading", sections))];
}

/** A section that is there only while it has something in it.
 * @param {string} title @param {string} list @param {string[]} on @param {(page: Page<any>) => Child} draw */
function group(title, list, on, draw) {
  return live(
    { path: list, on },
    (/** @type {Page<unknown>} */ page) => page.items.length > 0 && section({ title }, draw(page)),
  );
}

/** @param {Approval} approval */
function approvalCard({ id, title, tool, argumentsText, requestedBy, taskId, expiresAt }) {
  const decide = (/** @type {boolean} */ approve) => async () => {
    await change("POST", path`/approvals/${id}`, { approve });
    toast(`${approve ? "Approved" : "Denied"} ${title}, asked by ${requestedBy}`);
  };
  return h(
    "article.card.stack",
    { key: id },
    h(
      "div.split",
      h("p", h("strong", requestedBy), " wants to call ", h("code", tool)),
      h("span.hint", "Expires ", time(expiresAt)),
    ),
    jsonBlock("the arguments", argumentsText),
    h(
      "div.row",
      action({ label: "Approve", kind: "primary", run: decide(true) }),
      action({ label: "Deny", run: decide(false) }),
      taskId && h("a.link", { href: taskHref({ id: taskId }) }, "See the task that asks"),
    ),
  );
}

/** @param {Task} task */
function taskCard(task) {
  const question = live(transcriptOf(task.id), (/** @type {Transcript} */ transcript) => {
    const { blocks } = transcript;
    const sinceOurs = blocks.slice(blocks.findLastIndex(({ role }) => role === "user") + 1);
    // The question is the agent's last word, and a long answer before it would push it out of sight.
    const work = transcript.confirmation ? sinceOurs : sinceOurs.slice(0, -1);
    return [
      work.length > 0 && fold("Its work so far", () => blockList(work)),
      blockList(sinceOurs.slice(work.length)),
      outcome(transcript),
    ];
  });
  const send = async (/** @type {string} */ body) => {
    await followUp(task, body);
    toast(`Answered ${taskName(task)}`);
  };
  const about = twoLines(rowLink(taskHref(task), taskTitle(task)), [agentLink(task), " · ", time(task.updatedAt)]);
  return h(
    "article.card.stack",
    { key: task.id },
    h("div.split", h("div", about), stateLabel(task)),
    question,
    isWaiting(task)
      ? composer({ draftId: task.conversationId, label: "Answer the agent", send, extra: stopButton(task) })
      : h("div.row", stopButton(task)),
  );
}

/** @param {Decision[]} decisions */
function decisionTable(decisions) {
  const tone = (/** @type {string} */ verdict) =>
    verdict === "approved" ? "good" : verdict === "denied" ? "bad" : "neutral";
  return table(
    [
      {
        title: "Call",
        cell: ({ request, reason }) => [
          twoLines(`${request.tool} by ${request.requestedBy}`, h("code", request.argumentsText.slice(0, 200))),
          reason && h("p.hint", sentence(reason)),
        ],
      },
      { title: "Decision", rem: 8, cell: ({ verdict, by }) => twoLines(badge(tone(verdict), sentence(verdict)), by) },
      { title: "When", rem: 7, from: "medium", isEnd: true, cell: ({ at }) => time(at) },
    ],
    decisions,
    ({ request }) => request.id,
  );
}
