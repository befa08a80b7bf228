import { match } from "../core/router.js";
import { h } from "../core/vnode.js";
import { notFound } from "../ui/live.js";
import { agentView } from "../views/agents/detail.js";
import { agentsView } from "../views/agents/list.js";
import { sourcesView } from "../views/agents/sources.js";
import { broadcastView } from "../views/broadcasts/detail.js";
import { broadcastsView } from "../views/broadcasts/list.js";
import { conversationView } from "../views/conversation/conversation.js";
import { startView } from "../views/conversation/start.js";
import { deploymentView } from "../views/deployment.js";
import { inboxView } from "../views/inbox.js";
import { overviewView } from "../views/overview/overview.js";
import { publishedView } from "../views/published/published.js";
import { tasksView } from "../views/tasks/list.js";

/** @import { Summary } from "../core/types.js" */
/** @import { Child } from "../core/vnode.js" */
/** @import { IconName } from "../ui/icons.js" */

/** The views in the navigation. `g` and then the key opens each.
 * @type {{ href: string, label: string, icon: IconName, key: string }[]} */
export const PLACES = [
  { href: "/", label: "Overview", icon: "overview", key: "o" },
  { href: "/inbox", label: "Inbox", icon: "inbox", key: "i" },
  { href: "/agents", label: "Agents", icon: "agents", key: "a" },
  { href: "/tasks", label: "Tasks", icon: "tasks", key: "t" },
  { href: "/broadcasts", label: "Broadcasts", icon: "broadcast", key: "b" },
  { href: "/sources", label: "Sources", icon: "sources", key: "s" },
  { href: "/published", label: "Published", icon: "globe", key: "p" },
  { href: "/deployment", label: "Deployment", icon: "server", key: "d" },
];

/** @type {Record<string, (summary: Summary, ...segments: string[]) => Child>} */
const ROUTES = {
  "": overviewView,
  "/inbox": inboxView,
  "/agents": agentsView,
  "/agents/*": (_, id) => agentView(id, ""),
  "/agents/*/new": (_, id) => startView(id),
  "/agents/*/*": (_, id, tab) => agentView(id, tab),
  "/tasks": tasksView,
  "/tasks/*": (_, id) => conversationView(id),
  "/broadcasts": broadcastsView,
  "/broadcasts/*": (_, id) => broadcastView(id),
  "/sources": sourcesView,
  "/published": publishedView,
  "/deployment": deploymentView,
};

/** The view at the current address. Its key keeps one view from inheriting another's state, and is the same for the
 * tabs of one thing, so that they keep the focus. @param {Summary} summary */
export function currentView(summary) {
  for (const [pattern, view] of Object.entries(ROUTES)) {
    const segments = match(pattern);
    if (segments) return h("div.view", { key: location.pathname.split("/", 3).join("/") }, view(summary, ...segments));
  }
  return h("div.view", notFound("No page has this address."));
}
