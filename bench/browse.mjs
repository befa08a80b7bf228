// `node browse.mjs URL TOKEN PATH…` opens each page with an empty cache, and prints a line of timings for it.
import { launch } from "../tests/web/support/browser.js";

const [url, token, ...paths] = process.argv.slice(2);

/** Runs in the page. @returns {Promise<string>} */
function timings() {
  const [paint] = performance.getEntriesByName("first-contentful-paint");
  const ready = performance.now();
  return new Promise((resolve) => {
    /** @param {number} longest */
    const report = (longest) =>
      resolve(`first paint ${paint.startTime | 0} ms, filled ${ready | 0} ms, longest task ${longest | 0} ms`);
    const longestOf = (/** @type {PerformanceObserverEntryList} */ tasks) =>
      Math.max(...tasks.getEntries().map((task) => task.duration));
    new PerformanceObserver((tasks) => report(longestOf(tasks))).observe({ type: "longtask", buffered: true });
    setTimeout(report, 500, 0);
  });
}

const browser = await launch();
for (const path of paths) {
  const made = await fetch(`${url}/api/panel/tickets`, { method: "POST", headers: { "X-Panel-Token": token } });
  const page = await browser.newPage();
  await page.goto(`${url}${path}#ticket=${(await made.json()).ticket}`);
  await page.waitForFunction(
    () =>
      document.querySelector("main h1") &&
      !document.querySelector(".loading") &&
      performance.getEntriesByName("first-contentful-paint").length,
  );
  console.log(await page.evaluate(timings));
  await page.close();
}
await browser.close();
