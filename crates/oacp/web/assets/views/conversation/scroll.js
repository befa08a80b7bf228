/** How near the end still counts as being there. */
const NEAR_PX = 24;

/** Keeps a growing thread scrolled to its end, unless the reader has scrolled up. */
export function followEnd() {
  /** @type {HTMLElement | undefined} */
  let scroller;
  let [isFollowing, lastTop] = [true, 0];

  const toEnd = () => {
    isFollowing = true;
    scroller?.scrollTo({ top: scroller.scrollHeight });
    lastTop = scroller?.scrollTop ?? 0;
  };

  /** @param {HTMLElement} element whose one child holds the content @param {AbortSignal} gone */
  const attach = (element, gone) => {
    scroller = element;
    const notePosition = (/** @type {boolean} */ hasScrolled) => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      // Growth moves the end away too, so only a move upward means that the reader left.
      if (scrollHeight - scrollTop - clientHeight < NEAR_PX) isFollowing ||= hasScrolled;
      else if (scrollTop < lastTop) isFollowing = false;
      lastTop = scrollTop;
    };
    const growth = new ResizeObserver(() => {
      notePosition(false);
      if (isFollowing) toEnd();
    });
    for (const watched of [element, ...element.children]) growth.observe(watched);
    element.addEventListener("scroll", () => notePosition(true));
    // One who opens a fold wants to read it, not to be carried past it.
    element.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary, .more")) isFollowing = false;
    });
    gone.addEventListener("abort", () => growth.disconnect());
  };

  return { attach, toEnd };
}
