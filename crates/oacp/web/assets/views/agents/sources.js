import { change, path } from "../../core/api.js";
import { plural } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { action } from "../../ui/buttons.js";
import { confirm } from "../../ui/dialogs.js";
import { badge, emptyState, pageBody, pageHeader, time } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { fold, some } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";
import { addButton } from "./add.js";
import { authLabel } from "./auth.js";
import { failureList } from "./parts.js";

/** @import { Page, Source } from "../../core/types.js" */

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
  const { id, url, failing, fromFile, auth, agentCount, readAt, failures } = source;
  const removal = fromFile
    ? h("span.hint", "Set in the configuration file")
    : action({ label: `Remove ${url}`, icon: "trash", kind: "quiet", iconOnly: true, run: () => remove(source) });
  const about = h(
    "div",
    h("div.row", h("strong", url), failing && badge("bad", "Failing"), auth && badge("neutral", authLabel(auth))),
    h("p.muted", plural(agentCount, "agent"), " · last read ", time(readAt)),
  );
  const problems = failures.length > 0 && fold(plural(failures.length, "problem"), () => failureList(failures));
  return h("li.stack.tight", { key: id }, h("div.split", about, removal), problems);
}

/** @param {Source} source */
async function remove({ id, url }) {
  const text = `${url} will no longer be read, and the agents that came from it are removed. Their tasks stay.`;
  if (!(await confirm({ title: "Remove this source?", text, verb: "Remove" }))) return;
  await change("DELETE", path`/sources/${id}`);
  toast("Source removed");
}
