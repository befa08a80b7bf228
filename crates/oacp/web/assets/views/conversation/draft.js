// A message that is being written. Its text outlasts a reload of the tab.

import { size } from "../../core/format.js";
import { redraw } from "../../core/render.js";

const MOST_BYTES = 10 * 2 ** 20;

export class Draft {
  /** @type {File[]} */
  files = [];
  isJson = false;
  #key;

  /** @param {string} id */
  constructor(id) {
    this.#key = `oacp.draft.${id}`;
    this.text = sessionStorage.getItem(this.#key) ?? "";
  }

  get isEmpty() {
    return !this.text.trim() && this.files.length === 0;
  }

  /** @param {string} text */
  write(text) {
    this.text = text;
    try {
      if (text) sessionStorage.setItem(this.#key, text);
      else sessionStorage.removeItem(this.#key);
    } catch {
      // Text too long for the browser's storage can still be sent.
    }
  }

  /** @param {FileList | null | undefined} files */
  attach(files) {
    this.files.push(...(files ?? []));
  }

  /** @param {File} file */
  detach(file) {
    this.files = this.files.filter((other) => other !== file);
  }

  /** Empties the draft at once, so that typing can go on, and puts it back if sending fails.
   * @param {(body: string) => Promise<unknown>} send */
  async sendWith(send) {
    const { text, files, isJson } = this;
    [this.files, this.isJson] = [[], false];
    this.write("");
    try {
      await send(await requestBody(text, isJson, files));
    } catch (error) {
      [this.files, this.isJson] = [[...files, ...this.files], isJson];
      this.write(text + this.text);
      throw error;
    } finally {
      redraw();
    }
  }
}

/** Put together as text, so that the numbers in a data part keep their digits.
 * @param {string} text @param {boolean} isJson @param {File[]} files */
async function requestBody(text, isJson, files) {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > MOST_BYTES)
    throw new Error(`A message holds ${size(MOST_BYTES)} at most; these files are ${size(bytes)}.`);
  const written = text.trim() ? [isJson ? dataPart(text) : JSON.stringify({ text })] : [];
  const parts = [...written, ...(await Promise.all(files.map(filePart)))];
  return `{"wait":false,"parts":[${parts.join(",")}]}`;
}

/** @param {string} json */
function dataPart(json) {
  try {
    JSON.parse(json);
  } catch (cause) {
    throw new Error(`That is not JSON: ${/** @type {Error} */ (cause).message}`, { cause });
  }
  return `{"data":${json}}`;
}

/** @param {File} file */
async function filePart(file) {
  /** @type {string} */
  const dataUrl = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
  const raw = dataUrl.split(";base64,")[1] ?? "";
  return JSON.stringify({ raw, filename: file.name, mediaType: file.type || "application/octet-stream" });
}
