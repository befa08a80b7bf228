// A box that searches the fleet as one types, over a list of choices made from what it finds.

import { withQuery } from "../core/api.js";
import { Query } from "../core/query.js";
import { component, h } from "../core/vnode.js";
import { closeDialog, openDialog } from "./dialogs.js";
import { icon } from "./icons.js";

/** @import { Agent } from "../core/types.js" */
/** @import { Attrs } from "../core/vnode.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {{ label: string, note?: string, icon: IconName, run: () => void }} Choice */
/** @typedef {(text: string, agents: Agent[]) => Choice[]} Offer never empty */

/** @param {string} title @param {Offer} offer */
export function openChooser(title, offer) {
  openDialog(title, () => chooser({ title, offer }), { isBare: true });
}

/** @param {Agent} agent @param {() => void} run @returns {Choice} */
export const agentChoice = ({ name, description }, run) => ({ label: name, note: description, icon: "agents", run });

const chooser = component((gone) => {
  const agents = new Query(gone);
  let [text, active] = ["", 0];
  const pick = (/** @type {Choice | undefined} */ choice) => {
    closeDialog();
    choice?.run();
  };
  return (/** @type {{ title: string, offer: Offer }} */ { title, offer }) => {
    agents.follow({ path: withQuery("/agents", { q: text, limit: 8 }), on: [] });
    const shown = offer(text, agents.data?.items ?? []);
    active = Math.min(active, shown.length - 1);
    /** @type {Attrs} */
    const box = {
      role: "combobox",
      placeholder: title,
      maxlength: 200,
      "aria-label": title,
      "aria-expanded": "true",
      "aria-controls": "choices",
      "aria-activedescendant": `choice-${active}`,
      oninput: (event) => ([text, active] = [event.currentTarget.value.trim(), 0]),
      onkeydown: (event) => {
        const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
        if (step !== undefined) active = (active + step) % shown.length;
        else if (event.key === "Enter" && !event.isComposing) pick(shown[active]);
        else return;
        event.preventDefault();
      },
    };
    const options = shown.map((choice, index) =>
      h(
        "li",
        {
          id: `choice-${index}`,
          role: "option",
          "aria-selected": String(index === active),
          onclick: () => pick(choice),
        },
        icon(choice.icon),
        h("span.clip", choice.label, choice.note && h("span.muted", ` · ${choice.note}`)),
      ),
    );
    return h(
      "div.chooser",
      h("input", box),
      h("ul", { id: "choices", role: "listbox", "aria-label": "Results" }, options),
    );
  };
});
