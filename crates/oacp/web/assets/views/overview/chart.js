// Tasks over time by outcome, as stacked bars. They are plain elements, so they fit any width and theme.

import { count } from "../../core/format.js";
import { h } from "../../core/vnode.js";

/** @import { Hour } from "../../core/types.js" */

const MOST_BARS = 30;
const SERIES = /** @type {const} */ ([
  { name: "succeeded", tone: "good" },
  { name: "failed", tone: "bad" },
  { name: "canceled", tone: "neutral" },
]);

const byHour = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const byDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @param {Hour} bar */
const total = (bar) => bar.succeeded + bar.failed + bar.canceled;

/** @param {Hour[]} hours @returns {Hour} */
function merge(hours) {
  const sum = (/** @type {typeof SERIES[number]["name"]} */ name) => hours.reduce((sum, hour) => sum + hour[name], 0);
  return { at: hours[0]?.at ?? "", succeeded: sum("succeeded"), failed: sum("failed"), canceled: sum("canceled") };
}

/** A round number at or above the tallest bar, whose half is whole too. @param {number} tallest */
function axisTop(tallest) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(tallest, 1)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= tallest) ?? 10);
}

/** @param {Hour[]} hours */
export function outcomeChart(hours) {
  const width = Math.ceil(hours.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(hours.length / width) }, (_, index) =>
    merge(hours.slice(index * width, (index + 1) * width)),
  );
  const top = axisTop(Math.max(...bars.map(total)));
  const all = merge(hours);
  const columns = bars.map((bar, index) => {
    const at = new Date(bar.at);
    const segments = SERIES.map(
      ({ name, tone }) =>
        bar[name] > 0 && h("span.segment", { class: tone, style: { height: `${(100 * bar[name]) / top}%` } }),
    );
    const tick = index % 6 === 2 && h("span.tick", (width > 1 ? byDay : byHour).format(at));
    const tip = h(
      "div.tip",
      { class: index >= bars.length / 2 && "before" },
      h("strong", `${byDay.format(at)}, ${byHour.format(at)}`),
      legend(bar),
    );
    return h("div.bar", segments, tick, tip);
  });
  const axis = h(
    "div.axis",
    [top, top / 2, 0].map((value) => h("span", count(value))),
  );
  const blank = total(all) === 0 && h("p.chart-blank.muted", "No task finished in this period.");
  return [
    h("div.row.legend", legend(all)),
    h("div.chart", { "aria-hidden": "true" }, axis, h("div.bars", columns, blank)),
  ];
}

/** @param {Hour} bar */
function legend(bar) {
  return SERIES.map(({ name, tone }) =>
    h("span.state", { class: tone }, h("span.dot"), h("span", `${count(bar[name])} ${name}`)),
  );
}
