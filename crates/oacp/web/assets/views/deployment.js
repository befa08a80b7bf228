// This deployment: how it is set up, its replicas, and who did what.

import { change, withQuery } from "../core/api.js";
import { count, duration } from "../core/format.js";
import { h } from "../core/vnode.js";
import { action, copyable } from "../ui/buttons.js";
import { report } from "../ui/dialogs.js";
import { params } from "../ui/filters.js";
import { badge, card, facts, nothing, notice, pageBody, pageHeader, section, time } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { pager, table, twoLines } from "../ui/table.js";
import { toast } from "../ui/toasts.js";

/** @import { AuditEntry, Page, Replica, Summary } from "../core/types.js" */
/** @import { Column } from "../ui/table.js" */

/** @type {Column<Replica>[]} */
const REPLICA_COLUMNS = [
  {
    title: "Replica",
    cell: ({ id, host, current }) => twoLines([host, " ", current && badge("busy", "This one")], h("code", id)),
  },
  {
    title: "File hash",
    rem: 9,
    cell: ({ configHash }) =>
      h("code", { title: configHash }, configHash?.replace("sha256:", "").slice(0, 12) || "No file"),
  },
  { title: "Version", rem: 6, from: "medium", cell: ({ version }) => version },
  { title: "Started", rem: 7, from: "medium", isEnd: true, cell: ({ startedAt }) => time(startedAt) },
];

/** @type {Column<AuditEntry>[]} */
const AUDIT_COLUMNS = [
  {
    title: "Action",
    cell: (entry) => h("div.clip", h("code", { title: `${entry.action}\nRequest ${entry.requestId}` }, entry.action)),
  },
  { title: "Result", rem: 4.5, cell: ({ status }) => badge(status < 400 ? "good" : "bad", status) },
  { title: "By", rem: 12, from: "medium", cell: ({ user, address }) => twoLines(user ?? address, user && address) },
  { title: "When", rem: 6.5, isEnd: true, cell: ({ at }) => time(at) },
];

/** @param {Summary} summary */
export function deploymentView(summary) {
  const sections = [
    section({ title: "Settings" }, card(settings(summary))),
    section({ title: "Replicas" }, live({ path: "/replicas", on: ["config", "clock"] }, replicas)),
    section(
      { title: "Audit trail", note: "What operators changed, newest first." },
      live(
        {
          path: withQuery("/audit", params("cursor")),
          on: ["agent", "source", "caller", "approval", "config", "clock"],
          gapMs: 2000,
        },
        audit,
      ),
    ),
  ];
  return [pageHeader({ title: "Deployment", actions: reloadButton() }), pageBody(h("div.stack.loose", sections))];
}

export function reloadButton() {
  const run = async () => {
    try {
      /** @type {{ warnings: string[] }} */
      const { warnings } = await change("POST", "/reload");
      if (warnings.length === 0) toast("Settings reloaded");
      else report("Reloaded, with warnings", () => warnings.map((warning) => notice("warn", warning)));
    } catch (error) {
      // A fault in the file takes longer to read than a toast stays.
      report("The old settings stay", () => notice("bad", h("pre", /** @type {Error} */ (error).message)));
    }
  };
  return action({ label: "Reload the file", icon: "refresh", run });
}

/** @param {Summary} summary */
function settings(summary) {
  const { probe } = summary;
  const overdue = probe.overdue > 0 && [" ", badge("warn", `${count(probe.overdue)} overdue`)];
  return facts({
    "Public URL": copyable("the public URL", summary.publicUrl),
    Registry: copyable("the registry's URL", summary.apiBase),
    Mode: summary.localMode
      ? "Local"
      : `Public; private addresses are ${summary.allowPrivateAgents ? "allowed" : "refused"}`,
    "Panel token": summary.panelTokenRequired ? "Required" : "Not required",
    "Card checks": summary.cardValidation === "strict" ? "Strict" : "Relaxed",
    Probing: probe.enabled ? [`Every ${duration(probe.interval * 1000)}`, overdue] : "Off",
    Publishing: summary.publishing ? "On" : "Off",
    Delegation: summary.delegation ? "On" : "Off",
    API: h("a.link", { href: "/api/openapi.json", target: "_blank" }, "OpenAPI description"),
  });
}

/** @param {Page<Replica>} page */
function replicas({ items }) {
  const differ = new Set(items.map(({ configHash }) => configHash)).size > 1;
  return [
    differ && notice("warn", "The replicas run on different files. Give them the same one, and reload."),
    table(REPLICA_COLUMNS, items, ({ id }) => id),
  ];
}

/** @param {Page<AuditEntry>} page */
function audit({ items, nextCursor }) {
  if (items.length === 0) return nothing("Nothing has been changed yet.");
  return [table(AUDIT_COLUMNS, items, ({ requestId }) => requestId), pager(nextCursor)];
}
