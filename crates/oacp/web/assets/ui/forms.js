// Forms keep what is typed in their own fields, and are read when they are submitted.

import { sentence } from "../core/format.js";
import { redraw } from "../core/render.js";
import { component, h } from "../core/vnode.js";
import { button } from "./buttons.js";
import { notice } from "./layout.js";

/** @import { Attrs, Child } from "../core/vnode.js" */
/** @typedef {{ text: (name: string) => string, words: (name: string) => string[], data: FormData }} Values */

const Form = component(() => {
  let isBusy = false;
  let failure = "";
  return (
    /** @type {{ verb: string, submit: (values: Values) => unknown, fields: Child }} */ { verb, submit, fields },
  ) => {
    const onsubmit = async (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      if (isBusy) return;
      const data = new FormData(/** @type {HTMLFormElement} */ (event.target));
      const text = (/** @type {string} */ name) => String(data.get(name) ?? "").trim();
      [isBusy, failure] = [true, ""];
      try {
        await submit({
          data,
          text,
          words: (name) =>
            text(name)
              .split(/[\s,]+/)
              .filter(Boolean),
        });
      } catch (error) {
        failure = sentence(/** @type {Error} */ (error).message);
      }
      isBusy = false;
      redraw();
    };
    const state = { icon: isBusy ? /** @type {const} */ ("working") : undefined, "aria-disabled": String(isBusy) };
    return h(
      "form.stack",
      { onsubmit },
      fields,
      failure && h("div", { role: "alert" }, notice("bad", failure)),
      h("footer", button({ label: verb, kind: "primary", type: "submit", ...state })),
    );
  };
});

/** @param {string} verb @param {(values: Values) => unknown} submit its error is shown @param {Child[]} fields */
export const form = (verb, submit, ...fields) => Form({ verb, submit, fields });

/** @param {string} label @param {Child} control @param {Child} [hint] */
export function labelled(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("p.hint", hint));
}

/** @param {string} label @param {Attrs} attrs @param {Child} [hint] */
export function field(label, attrs, hint) {
  return labelled(label, h("input", { autocomplete: "off", spellcheck: "false", ...attrs }), hint);
}

/** @param {string} label @param {Attrs} attrs @param {Child} [hint] */
export function checkbox(label, attrs, hint) {
  return h("div.check", h("label", h("input", { type: "checkbox", ...attrs }), label), hint && h("p.hint", hint));
}

/** @param {[value: string, label: string][]} choices @param {Attrs} attrs */
export function select(choices, attrs) {
  const options = choices.map(([value, label]) => h("option", { key: value, value }, label));
  return h("select", attrs, options);
}
