// The fields for the headers that go beside an agent's credentials.

import { component, h } from "../../core/vnode.js";
import { button } from "../../ui/buttons.js";
import { field, labelled, select } from "../../ui/forms.js";

/** @import { Values } from "../../ui/forms.js" */

export const headerFields = component(() => {
  /** @type {string | undefined} */
  let chosen;
  /** @type {{ key: string, name: string }[] | undefined} */
  let rows;
  let made = 0;
  const newRow = (name = "") => ({ key: String((made += 1)), name });
  return (/** @type {{ stored: string[] | null }} */ { stored }) => {
    const choice = chosen ?? (stored ? "keep" : "none");
    /** @type {[string, string][]} */
    const choices = [
      ["none", "None"],
      ["set", stored ? "Enter them anew" : "Send more headers"],
    ];
    if (stored) choices.unshift(["keep", `Keep what is stored: ${stored.join(", ")}`]);
    const oninput = (/** @type {{ currentTarget: { value: string } }} */ event) => (chosen = event.currentTarget.value);
    const chooser = labelled("Headers", select(choices, { name: "headers", value: choice, oninput }));
    if (choice !== "set") return [chooser];
    const shown = (rows ??= (stored ?? [""]).map((name) => newRow(name)));
    return [
      chooser,
      shown.map((row, index) => headerRow(row, index + 1, () => (rows = shown.filter((other) => other !== row)))),
      h(
        "div.split",
        h("p.hint", "Sent beside the credentials. Values are stored encrypted, and never shown again."),
        button({ label: "Add a header", icon: "plus", onclick: () => shown.push(newRow()) }),
      ),
    ];
  };
});

/** @param {{ key: string, name: string }} row @param {number} number @param {() => void} remove */
function headerRow({ key, name }, number, remove) {
  const secret = { type: "password", autocomplete: "new-password" };
  return h(
    "div.field-pair",
    { key },
    field(`Name of header ${number}`, { name: "headers.name", required: true, value: name }),
    field(`Value of header ${number}`, { name: "headers.value", required: true, ...secret }),
    button({ label: `Remove header ${number}`, icon: "trash", kind: "quiet", iconOnly: true, onclick: remove }),
  );
}

/** The `headers` to send: undefined keeps what is stored, and null removes it.
 * @param {Values} values @param {string[] | null | undefined} stored */
export function readHeaders({ text, data }, stored) {
  if (text("headers") !== "set") return text("headers") === "none" && stored ? null : undefined;
  const names = data.getAll("headers.name").map((name) => String(name).trim());
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new Error(`the header ${repeated} is given twice`);
  const values = data.getAll("headers.value");
  return Object.fromEntries(names.map((name, index) => [name, values[index]]));
}
