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

/** The server finds words in descriptions too, but one who types a name wants that agent first.
 * @param {Agent[]} agents @param {string} text */
function bestMatches(agents, text) {
  const rank = (/** @type {Agent} */ { name }) => {
    const position = name.toLowerCase().indexOf(text.toLowerCase());
    return position < 0 ? 2 : Math.sign(position);
  };
  return agents.toSorted((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name)).slice(0, 8);
}

const chooser = component((gone) => {
  const agents = new Query(gone);
  let [text, active, isEntered] = ["", 0, false];
  const pick = (/** @type {Choice | undefined} */ choice) => {
    closeDialog();
    choice?.run();
  };
  return (/** @type {{ title: string, offer: Offer }} */ { title, offer }) => {
    agents.follow({ path: withQuery("/agents", { q: text, limit: 100 }), on: [] });
    const shown = offer(text, bestMatches(agents.data?.items ?? [], text));
    active = Math.min(active, shown.length - 1);
    // Enter can come before the results of what was typed, and must not pick from the earlier ones.
    if (isEntered && !agents.isLoading) {
      isEntered = false;
      queueMicrotask(() => pick(shown[active]));
    }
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
        else if (event.key === "Enter" && !event.isComposing) isEntered = true;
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
