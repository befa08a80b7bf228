import { sentence } from "../core/format.js";
import { redraw } from "../core/render.js";
import { component, h } from "../core/vnode.js";
import { icon } from "./icons.js";
import { Steadiness } from "./steady.js";
import { toast } from "./toasts.js";

/** @import { Attrs } from "../core/vnode.js" */
/** @import { IconName } from "./icons.js" */

/**
 * @typedef {object} Look
 * @property {string} label
 * @property {IconName} [icon]
 * @property {"primary" | "danger" | "quiet"} [kind]
 * @property {boolean} [iconOnly] the label is then its tooltip and accessible name
 */

/** @param {Look & Attrs} props a link, if it has an `href` */
export function button({ label, icon: name, kind, iconOnly, ...attrs }) {
  const naming = iconOnly ? { "aria-label": label, title: label } : {};
  const [tag, type] = attrs.href ? ["a", null] : ["button", "button"];
  const all = { type, class: [kind, iconOnly && "square"].filter(Boolean).join(" "), ...naming, ...attrs };
  return h(`${tag}.button`, all, name && icon(name), !iconOnly && h("span", label));
}

/** How long after one click the next is taken for the rest of a double click. */
const DOUBLE_CLICK_MS = 500;

/**
 * @typedef {object} Deed
 * @property {() => unknown} run
 * @property {boolean} [isHarmless] it changes nothing, so it may run as soon as it is there
 * @property {string} [item] what it acts on, where that can change and no row or card stands for it
 */

const Action = component(() => {
  const steadiness = new Steadiness();
  let isBusy = false;
  return (/** @type {Look & Deed} */ { run, isHarmless, item, ...look }) => {
    const onclick = async (/** @type {MouseEvent} */ click) => {
      if (isBusy || !steadiness.allows(click)) return;
      isBusy = true;
      const doubleClickOver = isHarmless || new Promise((resume) => setTimeout(resume, DOUBLE_CLICK_MS));
      try {
        await run();
      } catch (error) {
        toast(sentence(/** @type {Error} */ (error).message), "bad");
      }
      await doubleClickOver;
      isBusy = false;
      redraw();
    };
    // `disabled` would throw the keyboard's focus away.
    return button({
      ...look,
      ...(!isHarmless && steadiness.attrs),
      icon: isBusy && look.icon ? "working" : look.icon,
      "aria-disabled": String(isBusy || !steadiness.isSteady),
      "data-item": item,
      onclick,
    });
  };
});

/** A button that starts a request. It is busy until that ends, and reports a failure. @param {Look & Deed} props */
export const action = (props) => Action(props, props.item);

/** @param {string} label @param {() => string} text @param {Partial<Look>} [look] */
export function copyButton(label, text, look = { kind: "quiet", iconOnly: true }) {
  const run = async () => {
    // Browsers offer the clipboard only to https and loopback pages.
    if (!navigator.clipboard) throw new Error("The browser allows copying only over https. Select the text instead.");
    await navigator.clipboard.writeText(text());
    toast("Copied");
  };
  return action({ label, icon: "copy", run, isHarmless: true, ...look });
}

/** A value with a button that copies it. @param {string} what @param {string | null} value */
export function copyable(what, value) {
  return (
    value &&
    h(
      "span.copyable",
      h("code", { title: value }, value),
      copyButton(`Copy ${what}`, () => value),
    )
  );
}

/**
 * One choice among a few.
 * @param {string} label @param {[value: string, label: string][]} choices @param {string} current
 * @param {(value: string) => void} choose
 */
export function segmented(label, choices, current, choose) {
  const buttons = choices.map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": String(value === current), onclick: () => choose(value) }, text),
  );
  return h("div.segmented", { role: "group", "aria-label": label }, buttons);
}
