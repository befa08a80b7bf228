import { change, path } from "../../core/api.js";
import { plural } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { action, button } from "../../ui/buttons.js";
import { closeDialog, confirm, openDialog } from "../../ui/dialogs.js";
import { form } from "../../ui/forms.js";
import { badge, emptyState, pageBody, pageHeader, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { fold, some } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";
import { addButton } from "./add.js";
import { authLabel } from "./auth.js";
import { failureList } from "./parts.js";
import { addressField, optionFields, readChanges } from "./source-form.js";

/** @import { Page, Reading, Source } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */

export function sourcesView() {
  const list = live({ path: "/sources", on: ["source", "config"] }, (/** @type {Page<Source>} */ { items }) =>
    items.length > 0
      ? some(items, 100, (shown) => h("ul.list", shown.map(sourceItem)))
      : emptyState(
          "sources",
          "No sources yet",
          "A source is an address whose agents are kept in step: a card, a deployment or a catalog.",
          addButton(),
        ),
  );
  return [pageHeader({ title: "Sources", actions: addButton() }), pageBody(list)];
}

/** @param {Source} source */
function sourceItem(source) {
  const { id, url, failing, auth, headers, endpoint, agentCount, readAt, failures } = source;
  const about = h(
    "div",
    h(
      "div.row",
      h("strong", url),
      failing && badge("bad", "Failing"),
      auth && badge("neutral", authLabel(auth)),
      headers && badge("neutral", plural(headers.length, "header")),
    ),
    h("p.muted", plural(agentCount, "agent"), " · last read ", time(readAt), endpoint && ` · calls go to ${endpoint}`),
    fileNote(source),
  );
  const problems = failures.length > 0 && fold(plural(failures.length, "problem"), () => failureList(failures));
  return h("li.stack.tight", { key: id }, h("div.split", about, controls(source)), problems);
}

/** @param {Source} source */
function fileNote({ fromFile, file }) {
  if (fromFile) return h("p.hint", `Set in ${file ?? "the configuration file"}. Change it there and reload.`);
  return file && h("p.hint", `It came from ${file}, which this server does not use now. It stays until you remove it.`);
}

/** @param {Source} source */
function controls(source) {
  const { url, fromFile } = source;
  const look = /** @type {const} */ ({ kind: "quiet", iconOnly: true });
  return h(
    "div.split.fixed",
    action({ label: `Read ${url} now`, icon: "refresh", ...look, run: () => readNow(source) }),
    !fromFile && [
      button({ label: `Edit ${url}`, icon: "edit", ...look, onclick: () => openEdit(source) }),
      action({ label: `Remove ${url}`, icon: "trash", ...look, run: () => remove(source) }),
    ],
  );
}

/** @param {Reading} reading @param {string} lead */
function tell({ source, agents, failures }, lead) {
  if (source.failing) return toast(`${lead}The source could not be read: ${failures[0]?.reason ?? ""}`, "bad");
  const problems = failures.length > 0 ? `, with ${plural(failures.length, "problem")}` : "";
  return toast(`${lead}Read ${plural(agents.length, "agent")}${problems}`, problems ? "bad" : undefined);
}

/** @param {Source} source */
async function readNow({ id }) {
  tell(await change("POST", path`/sources/${id}/refresh`), "");
}

/** @param {Source} source */
function openEdit(source) {
  const save = async (/** @type {Values} */ values) => {
    const reading = await change("PATCH", path`/sources/${source.id}`, readChanges(values, source));
    closeDialog();
    tell(reading, "Saved. ");
  };
  openDialog("Edit source", () => form("Save", save, addressField(source.url), optionFields(source)));
}

/** @param {Source} source */
async function remove({ id, url }) {
  const text =
    `${url} will no longer be read. Its agents are removed with their settings, unless they have another source or ` +
    "registered themselves. Their tasks stay.";
  if (!(await confirm({ title: "Remove this source?", text, verb: "Remove" }))) return;
  await change("DELETE", path`/sources/${id}`);
  toast("Source removed");
}
