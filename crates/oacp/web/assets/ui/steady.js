// Items of a live list come, go and move. A control on one acts only once it has stood still long enough to be
// seen, so that a click or a key meant for one item never acts on another.

import { drawing, redraw } from "../core/render.js";
import { toast } from "./toasts.js";

/** @import { Attrs } from "../core/vnode.js" */

/** Longer than a double click, and than a person needs to hold one back. */
const STILL_MS = 600;
const SLACK_PX = 2;
/** What makes a control one of an item's. `data-item` marks one that stands outside any list. */
const ITEM = "tr, li, article, [data-item]";

export class Steadiness {
  /** Whether the control has stood still for long enough. */
  isSteady = true;
  #wasPressedEarly = false;
  #timer = 0;

  /** Spread these over the control. @type {Attrs} */
  attrs = {
    onmount: (element, gone) => element.closest(ITEM) && this.#watch(element, gone),
    onpointerdown: () => (this.#wasPressedEarly = !this.isSteady),
  };

  /** Tells whether a click may act, and tells the user if it may not. @param {MouseEvent} click */
  allows(click) {
    const isByPointer = click.detail > 0;
    if (this.isSteady && !(isByPointer && this.#wasPressedEarly)) return true;
    toast("That had only just appeared or moved, so nothing was done. Check it, then press again.", "warn");
    return false;
  }

  #unsettle() {
    if (this.isSteady) redraw();
    this.isSteady = false;
    this.#wasPressedEarly = true;
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => {
      this.isSteady = true;
      redraw();
    }, STILL_MS);
  }

  /** @param {HTMLElement} element @param {AbortSignal} signal */
  #watch(element, signal) {
    let place = element.getBoundingClientRect();
    const notePlace = () => (place = element.getBoundingClientRect());
    const noteMove = () => {
      const before = place;
      notePlace();
      if (Math.hypot(place.x - before.x, place.y - before.y) > SLACK_PX) this.#unsettle();
    };
    // Scrolling is the user's own doing, so it is no move.
    addEventListener("scroll", notePlace, { capture: true, passive: true, signal });
    drawing.addEventListener("start", notePlace, { signal });
    drawing.addEventListener("end", noteMove, { signal });
    // An image that loads moves things with no drawing of ours.
    const sizes = new ResizeObserver(noteMove);
    for (let box = element.parentElement; box; box = box.parentElement) sizes.observe(box);
    signal.addEventListener("abort", () => sizes.disconnect());
    this.#unsettle();
  }
}
