import { change, path, withQuery } from "../../core/api.js";
import { plural } from "../../core/format.js";
import { navigate } from "../../core/router.js";
import { h } from "../../core/vnode.js";
import { segmented } from "../../ui/buttons.js";
import { closeDialog, openDialog } from "../../ui/dialogs.js";
import { field, form, labelled } from "../../ui/forms.js";
import { live } from "../../ui/live.js";

/** @import { Agent, Page } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */

/** @param {string} [by] `tag` or `skill` @param {string} [name] */
export function openBroadcast(by = "tag", name = "") {
  const audience = { by, name };
  openDialog("New broadcast", () => dialog(audience));
}

/** @param {{ by: string, name: string }} audience */
function dialog(audience) {
  const { by, name } = audience;
  const send = async (/** @type {Values} */ { text }) => {
    const { broadcast } = await change("POST", "/broadcasts", { text: text("text"), [by]: text("name") });
    closeDialog();
    navigate(path`/broadcasts/${broadcast.id}`);
  };
  const chosen = { name: "name", required: true, autofocus: true, value: name, list: "audiences" };
  return form(
    "Send to all",
    send,
    segmented(
      "Choose agents by",
      [
        ["tag", "By tag"],
        ["skill", "By skill"],
      ],
      by,
      (value) => (audience.by = value),
    ),
    field(
      by === "tag" ? "Tag" : "Skill id",
      { ...chosen, oninput: (event) => (audience.name = event.currentTarget.value) },
      recipients(by, name.trim()),
    ),
    suggestions(by),
    labelled("Message", h("textarea", { name: "text", required: true, rows: 4 })),
  );
}

/** Says who will get it before it is sent. @param {string} by @param {string} name */
function recipients(by, name) {
  if (!name) return `Every managed agent with this ${by} gets the message.`;
  return live(
    { path: withQuery("/agents", { [by]: name, managed: "true", limit: 100 }), on: [] },
    (/** @type {Page<Agent>} */ { items, nextCursor }) => {
      if (items.length === 0) return `No managed agent has this ${by}.`;
      const names = items.slice(0, 6).map((agent) => agent.name.slice(0, 40));
      return `Goes to ${nextCursor ? "more than " : ""}${plural(items.length, "agent")}: ${names.join(", ")}${items.length > 6 ? ", …" : "."}`;
    },
  );
}

/** @param {string} by */
function suggestions(by) {
  return live({ path: "/agents?managed=true&limit=100", on: [] }, (/** @type {Page<Agent>} */ { items }) => {
    const names = new Set(items.flatMap((agent) => (by === "tag" ? agent.tags : agent.skills)));
    return h(
      "datalist",
      { id: "audiences" },
      [...names]
        .slice(0, 200)
        .sort()
        .map((value) => h("option", { value })),
    );
  });
}
