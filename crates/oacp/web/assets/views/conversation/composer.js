// The box in which a message is written: text or JSON, and files.

import { sentence, size } from "../../core/format.js";
import { redraw } from "../../core/render.js";
import { component, h } from "../../core/vnode.js";
import { button } from "../../ui/buttons.js";
import { icon } from "../../ui/icons.js";
import { Steadiness } from "../../ui/steady.js";
import { Draft } from "./draft.js";

/** @import { Attrs, Child } from "../../core/vnode.js" */

/**
 * @typedef {object} Props
 * @property {string} draftId
 * @property {string} label
 * @property {(body: string) => Promise<unknown>} send takes the request's JSON
 * @property {string} [suggestion] replaces the text whenever it changes
 * @property {boolean} [takesFocus]
 * @property {Child} [extra] another button, beside Send
 */

const QUIET = /** @type {const} */ ({ kind: "quiet", iconOnly: true });

export const composer = component(() => {
  /** @type {Draft | undefined} */
  let kept;
  /** @type {HTMLElement | undefined} */
  let box;
  /** @type {HTMLElement | undefined} */
  let filePicker;
  let [isSending, failure, suggested] = [false, "", ""];
  const steadiness = new Steadiness();

  return (/** @type {Props} */ { draftId, label, send, suggestion = "", takesFocus, extra }) => {
    const draft = (kept ??= new Draft(draftId));
    if (suggestion && suggestion !== suggested) {
      draft.write((suggested = suggestion));
      box?.focus();
    }
    const submit = async () => {
      if (isSending || draft.isEmpty) return;
      [isSending, failure] = [true, ""];
      await draft.sendWith(send).catch((error) => (failure = sentence(error.message)));
      isSending = false;
      redraw();
    };
    /** @type {Attrs} */
    const text = {
      rows: 1,
      value: draft.text,
      class: draft.isJson && "mono",
      placeholder: draft.isJson ? "JSON, sent as a data part" : label,
      "aria-label": label,
      onmount: (element) => {
        box = element;
        if (takesFocus) element.focus({ preventScroll: true });
      },
      oninput: (event) => draft.write(event.currentTarget.value),
      onpaste: (/** @type {ClipboardEvent} */ event) => draft.attach(event.clipboardData?.files),
      onkeydown: (event) => {
        if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
        event.preventDefault();
        void submit();
      },
    };
    const controls = h(
      "div.composer-controls",
      fileInput(draft, (element) => (filePicker = element)),
      button({ label: "Attach files", icon: "attach", onclick: () => filePicker?.click(), ...QUIET }),
      button({
        label: "Write JSON",
        icon: "braces",
        "aria-pressed": String(draft.isJson),
        onclick: () => (draft.isJson = !draft.isJson),
        ...QUIET,
      }),
      h("span.grow"),
      extra,
      button({
        label: "Send",
        icon: isSending ? "working" : "send",
        kind: "primary",
        ...steadiness.attrs,
        "aria-disabled": String(isSending || draft.isEmpty || !steadiness.isSteady),
        onclick: (click) => steadiness.allows(click) && submit(),
      }),
    );
    const alert = failure && h("p.toned.bad", { role: "alert" }, failure);
    return h("div.composer", dropTarget(draft), attachments(draft), h("textarea", text), alert, controls);
  };
});

/** @param {Draft} draft @param {Attrs["onmount"]} onmount */
function fileInput(draft, onmount) {
  return h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onmount,
    onchange: ({ currentTarget }) => {
      draft.attach(currentTarget.files);
      // Lets the same file be chosen again.
      currentTarget.value = "";
    },
  });
}

/** @param {Draft} draft */
function dropTarget(draft) {
  const takeFiles = (/** @type {DragEvent} */ event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") draft.attach(event.dataTransfer.files);
  };
  return { ondragover: takeFiles, ondrop: takeFiles };
}

/** @param {Draft} draft */
function attachments(draft) {
  const chips = draft.files.map((file) =>
    h(
      "li.attachment",
      icon("file"),
      h("span.clip", file.name),
      h("span.hint", size(file.size)),
      button({ label: `Remove ${file.name}`, icon: "close", onclick: () => draft.detach(file), ...QUIET }),
    ),
  );
  return chips.length > 0 && h("ul.row", chips);
}
