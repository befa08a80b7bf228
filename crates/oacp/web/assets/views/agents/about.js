// The first tab of an agent's page.

import { change, path, withQuery } from "../../core/api.js";
import { count, duration, instant } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { action, copyable } from "../../ui/buttons.js";
import { card, facts, nothing, section, time } from "../../ui/layout.js";
import { some } from "../../ui/text.js";
import { taskTable } from "../tasks/table.js";
import { setByNote, skillList } from "./parts.js";

/** @import { AgentDetail, Probe, SetBy } from "../../core/types.js" */
/** @import { Child } from "../../core/vnode.js" */

/** @param {AgentDetail} detail */
export function aboutTab(detail) {
  const { agent, skills, findings, probes } = detail;
  const main = [
    agent.description && h("p.lead", agent.description.slice(0, 2000)),
    findings.length > 0 && findingsSection(findings),
    section({ title: "Skills" }, skillList(skills, agent.id)),
    tasksSection(detail),
  ];
  const side = [
    section({ title: "Details" }, card(details(detail))),
    section(
      { title: "Probes" },
      probes.length > 0 ? card(probeChart(probes)) : nothing("No probe since it was added."),
    ),
    section({ title: "Visibility" }, card(visibility(detail))),
  ];
  return h("div.columns", h("div.stack.loose", main), h("div.stack.loose", side));
}

/** @param {AgentDetail["findings"]} findings */
function findingsSection(findings) {
  const item = (/** @type {typeof findings[0]} */ { code, message, fix }) =>
    h("li.stack.tight", h("p", message), h("p.muted", h("strong", "Fix: "), fix, " ", h("code.tag", code)));
  const note = "What had to be forgiven in the card or on the wire. Stricter clients may refuse it.";
  return section(
    { title: "Findings", note },
    some(findings, 5, (shown) => h("ul.list", shown.map(item))),
  );
}

/** @param {AgentDetail} detail */
function tasksSection({ agent, tasks, stats }) {
  if (tasks.length === 0)
    return section({ title: "Recent tasks" }, nothing("Nothing has been sent to this agent yet."));
  const href = withQuery("/tasks", { agentId: agent.id, agent: agent.name.slice(0, 100) });
  const actions = h("a.link", { href }, `See all ${count(stats.taskCount)}`);
  return section({ title: "Recent tasks", actions }, taskTable(tasks, { withAgent: false }));
}

/** @param {AgentDetail} detail */
function details({ agent, endpoint, lastCall }) {
  const version = endpoint?.style === "v03" ? "0.3" : "1.0";
  return facts({
    Id: copyable("the id", agent.id),
    Card: copyable("the card's URL", agent.url),
    Endpoint: copyable("the endpoint", endpoint?.url ?? null),
    Protocol: endpoint && `A2A ${version}, ${endpoint.protocolBinding}${endpoint.streaming ? ", streaming" : ""}`,
    "Last call": lastCall ? (lastCall.worked ? "Worked" : "Failed") : "None yet",
    "Last checked": time(agent.checkedAt),
    "Last success": time(agent.lastOkAt),
    "Card changed": time(agent.changedAt),
    "First seen": time(agent.firstSeenAt),
  });
}

/** @param {Probe[]} probes */
function probeChart(probes) {
  const slowest = Math.max(1, ...probes.map(({ ms, ok }) => (ok ? ms : 0)));
  const bars = probes.map(({ at, ms, ok }) =>
    h("span", {
      class: ok ? "good" : "bad",
      title: `${instant(at)}: ${ok ? "fetched in" : "failed after"} ${duration(ms)}`,
      style: { height: `${ok ? 25 + (75 * ms) / slowest : 100}%` },
    }),
  );
  const worked = probes.filter(({ ok }) => ok).length;
  const summary = `${worked} of the last ${probes.length} worked${worked ? `, the slowest in ${duration(slowest)}` : ""}.`;
  return [h("div.probes", { "aria-hidden": "true" }, bars), h("p.hint", summary)];
}

/** @param {AgentDetail} detail */
function visibility({ agent, managedSetBy, listedSetBy, listedOnlyLocally }) {
  const listing = listedOnlyLocally
    ? "It is in the registry and catalog while this server is in local mode."
    : "It is in the public registry and catalog.";
  /** @type {(state: string, meaning: string, label: string, flags: object, setBy: SetBy | null) => Child} */
  const line = (state, meaning, label, flags, setBy) =>
    h(
      "div.split",
      h("div", h("strong", state), h("p.hint", `${meaning} ${setByNote(setBy)}`)),
      setBy?.by !== "file" && action({ label, run: () => change("PATCH", path`/agents/${agent.id}`, flags) }),
    );
  return [
    agent.managed
      ? line("Managed", "Broadcasts and delegation can reach it.", "Release", { managed: false }, managedSetBy)
      : line("Unmanaged", "Broadcasts and delegation pass it over.", "Adopt", { managed: true }, managedSetBy),
    agent.listed
      ? line("Listed", listing, "Unlist", { listed: false }, listedSetBy)
      : line("Unlisted", "Only this panel shows it.", "List", { listed: true }, listedSetBy),
  ];
}
