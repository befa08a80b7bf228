// Who may call the published agents: pairing codes, and the tokens that they became.

import { change, path } from "../../core/api.js";
import { shellWord } from "../../core/curl.js";
import { h } from "../../core/vnode.js";
import { action, button, copyable } from "../../ui/buttons.js";
import { confirm, openDialog, report } from "../../ui/dialogs.js";
import { checkbox, field, form } from "../../ui/forms.js";
import { nothing, section, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { table, twoLines } from "../../ui/table.js";
import { codeBlock, some } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";

/** @import { Caller, Page, Published } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */
/** @import { Column } from "../../ui/table.js" */

/** @type {Column<Caller>[]} */
const COLUMNS = [
  {
    title: "Caller",
    cell: ({ id, name, agents }) => twoLines(name || id, agents?.length ? agents.join(", ") : "All agents"),
  },
  { title: "Paired", rem: 7, from: "medium", cell: ({ createdAt }) => time(createdAt) },
  { title: "Last used", rem: 7, from: "medium", cell: ({ lastUsedAt }) => time(lastUsedAt) },
  { title: "Token", rem: 6.5, isEnd: true, cell: (caller) => action({ label: "Revoke", run: () => revoke(caller) }) },
];

/** @param {Published} published */
export function callersSection(published) {
  const actions =
    published.enabled && button({ label: "New pairing code", icon: "key", onclick: () => openPairing(published) });
  const list = live({ path: "/callers", on: ["caller", "config", "clock"] }, (/** @type {Page<Caller>} */ { items }) =>
    items.length > 0
      ? some(items, 50, (shown) => table(COLUMNS, shown, ({ id }) => id))
      : nothing("No one has paired yet. A caller trades a pairing code for a token of their own."),
  );
  return section({ title: "Callers", actions }, list);
}

/** @param {Published} published */
function openPairing({ agents, baseUrl }) {
  const create = async (/** @type {Values} */ { text, data }) => {
    const chosen = data.getAll("agents");
    const body = { name: text("name") || undefined, agents: chosen.length > 0 ? chosen : undefined };
    const { code, expiresAt, pairUrl } = await change("POST", "/pairing-codes", body);
    report("Pairing code", () => [
      h("div.secret", copyable("the code", code)),
      h("p.muted", "It works once, and expires ", time(expiresAt), ". Another deployment pairs with:"),
      codeBlock("the oacp command", `oacp peer add NAME ${shellWord(baseUrl)} --code ${shellWord(code)}`),
      h("p.muted", "Anyone else gets their token with:"),
      codeBlock("the curl command", `curl -X POST ${shellWord(pairUrl)} -H ${shellWord(`X-Pairing-Code: ${code}`)}`),
    ]);
  };
  const boxes = agents
    .filter((agent) => agent.live)
    .map(({ alias }) => checkbox(alias, { name: "agents", value: alias }));
  openDialog("New pairing code", () =>
    form(
      "Create code",
      create,
      field("Caller's name", { name: "name", autofocus: true }, "Shown beside their tasks."),
      h(
        "fieldset",
        h("legend", "Limit to these agents"),
        h("div.row.gates", boxes),
        h("p.hint", "With none ticked, the token opens all of them."),
      ),
    ),
  );
}

/** @param {Caller} caller */
async function revoke({ id, name }) {
  const text = `The token of ${name || id} stops working at once, for open streams and webhooks too. Its tasks are cancelled, with all that they delegated.`;
  if (!(await confirm({ title: "Revoke this caller?", text, verb: "Revoke" }))) return;
  await change("DELETE", path`/callers/${id}`);
  toast(`Revoked ${name || id}`);
}
