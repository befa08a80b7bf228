// The messages and artifacts of a transcript.

import { plural } from "../../core/format.js";
import { h } from "../../core/vnode.js";
import { fold, jsonBlock, longText, some } from "../../ui/text.js";
import { filePart, linkPart } from "./files.js";

/** @import { Block, Part } from "../../core/types.js" */

/** @param {Part} part */
function partView(part) {
  switch (part.type) {
    case "text":
      // The tags differ so that Markdown which grows too long is replaced by the plain text, not patched into it.
      return part.html === null ? h("p.plain", longText(part.text)) : h("div.markdown", { sanitizedHtml: part.html });
    case "data":
      return jsonBlock("the data", part.json);
    case "file":
      return filePart(part);
    case "link":
      return linkPart(part);
  }
}

/** @param {Part[]} parts */
const partList = (parts) => some(parts, 30, (shown) => shown.map(partView));

/** Thoughts and tool steps that follow each other become one block, apart from the answer. @param {Block[]} blocks */
function gatherSteps(blocks) {
  /** @type {(Block & { isSteps: boolean })[]} */
  const gathered = [];
  for (const block of blocks) {
    for (const [index, part] of block.parts.entries()) {
      const last = gathered.at(-1);
      if (last?.isSteps === part.step && (part.step || index > 0)) last.parts.push(part);
      else gathered.push({ ...block, parts: [part], isSteps: part.step });
    }
  }
  return gathered;
}

/** @param {Block[]} blocks */
export function blockList(blocks) {
  return some(gatherSteps(blocks), 100, (shown) =>
    shown.map(({ role, name, parts, isSteps }) =>
      isSteps
        ? fold(plural(parts.length, "step"), () => partList(parts))
        : h("div.message", { class: `from-${role}` }, name && h("p.hint.clip", name), partList(parts)),
    ),
  );
}
