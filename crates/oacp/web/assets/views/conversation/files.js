// Files in a message. They are fetched with the token, and reach the browser only as blobs that it cannot run.

import { request } from "../../core/api.js";
import { size } from "../../core/format.js";
import { redraw } from "../../core/render.js";
import { component, h } from "../../core/vnode.js";
import { action } from "../../ui/buttons.js";
import { icon } from "../../ui/icons.js";
import { externalLink } from "../../ui/layout.js";

/** @import { FilePart, LinkPart } from "../../core/types.js" */
/** @import { Child } from "../../core/vnode.js" */

/** Time for the browser to start saving. */
const DOWNLOAD_KEPT_MS = 60_000;

/**
 * A blob's address has our origin, so one typed as HTML or SVG would run as our page if it were opened.
 * An image element recognizes raster formats by their bytes.
 * @param {string} href @param {AbortSignal} [signal]
 */
async function inertUrl(href, signal) {
  const bytes = await (await request(href, { signal })).blob();
  return URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
}

/** @param {FilePart} part */
async function download({ href, name }) {
  const url = await inertUrl(href);
  Object.assign(document.createElement("a"), { href: url, download: name || "file" }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_KEPT_MS);
}

const image = component((gone) => {
  let [url, isAsked] = ["", false];
  gone.addEventListener("abort", () => URL.revokeObjectURL(url));
  const load = async (/** @type {string} */ href) => {
    isAsked = true;
    // Without its picture, the file can still be downloaded, and that reports the reason.
    url = await inertUrl(href, gone).catch(() => "");
    redraw();
  };
  return (/** @type {FilePart} */ { href, name }) => {
    if (!isAsked) void load(href);
    return url && h("img.picture", { src: url, alt: name ?? "Image" });
  };
});

/** @param {Child} name @param {Child} about @param {Child} [control] */
function fileCard(name, about, control) {
  return h("div.file", icon("file"), h("div.grow", h("div.clip", name), h("div.clip.hint", about)), control);
}

/** @param {FilePart} part */
export function filePart(part) {
  const name = part.name || "Unnamed file";
  const save = action({
    label: `Download ${name}`,
    icon: "download",
    kind: "quiet",
    iconOnly: true,
    isHarmless: true,
    run: () => download(part),
  });
  const about = [part.mediaType, size(part.size)].filter(Boolean).join(" · ");
  return [part.image && image(part, `${part.href} ${part.size}`), fileCard(name, about, save)];
}

/** The address is always shown, since the name is the agent's own claim. @param {LinkPart} part */
export function linkPart({ name, url }) {
  return fileCard(externalLink(url, name || "Linked file"), url.slice(0, 500));
}
