// A test with a panel and a page of its own. It fails on any console error and on any request to another origin.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startAgent } from "./agent.js";
import { launch } from "./browser.js";
import { startPanel } from "./panel.js";

/** @import { TestContext } from "node:test" */
/** @import { Page } from "playwright-core" */
/** @import { PanelOptions } from "./panel.js" */
/** @typedef {Awaited<ReturnType<typeof startAgent>>} Agent */

const browser = await launch();
after(() => browser.close());

/** The page as a person uses it. @param {Page} page @param {string} base */
function userOf(page, base) {
  // While a dialog is open, nothing else can be used.
  const front = page.locator("dialog, body:not(:has(dialog))");
  const labelled = (/** @type {string} */ label) => front.getByLabel(label, { exact: true });
  const control = (/** @type {string} */ name) =>
    front
      .getByRole("button", { name, exact: true })
      .or(front.getByRole("link", { name, exact: true }))
      .first();
  return {
    control,
    labelled,
    open: (/** @type {string} */ path) => page.goto(base + path),
    press: (/** @type {string} */ name) => control(name).click(),
    sees: (/** @type {string | RegExp} */ text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    losesSightOf: (/** @type {string | RegExp} */ text) => page.getByText(text).first().waitFor({ state: "hidden" }),
    /** @param {string} label @param {string} text */
    submit: async (label, text) => {
      await labelled(label).fill(text);
      await labelled(label).press("Enter");
    },
  };
}

/**
 * @typedef {object} Stage
 * @property {TestContext} t
 * @property {Page} page
 * @property {ReturnType<typeof userOf>} user
 * @property {Awaited<ReturnType<typeof startPanel>>} panel
 */

/**
 * @param {string} name
 * @param {PanelOptions & { provokes?: RegExp, hasTouch?: boolean }} options `provokes` matches the failed requests that the test causes
 * @param {(stage: Stage) => Promise<void>} run
 */
export function scenario(name, options, run) {
  void test(name, { timeout: 300_000 }, async (t) => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ permissions, hasTouch: options.hasTouch });
    t.after(() => context.close());
    const [page, panel] = await Promise.all([context.newPage(), startPanel(t, options)]);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (message) => {
      const isProvoked = message.text().startsWith("Failed to load resource") && options.provokes?.test(message.text());
      if (message.type() === "error" && !isProvoked) faults.push(`${message.text()} (${message.location().url})`);
    });
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== panel.url) faults.push(`request to ${request.url()}`);
    });
    try {
      await run({ t, page, panel, user: userOf(page, panel.url) });
    } catch (error) {
      t.diagnostic(`${page.url()} showed: ${(await page.innerText("body")).slice(0, 1500)}\n${faults.join("\n")}`);
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}

/** A scenario that starts in a conversation whose agent has just received its first message.
 * @param {string} name @param {(stage: Stage & { agent: Agent, turn: Awaited<ReturnType<Agent["nextTurn"]>> }) => Promise<void>} run */
export function conversation(name, run) {
  scenario(name, {}, async (stage) => {
    const agent = await startAgent(stage.t);
    await stage.user.open(`/tasks/${await stage.panel.send(await stage.panel.add(agent), "Plan the release")}`);
    await run({ ...stage, agent, turn: await agent.nextTurn() });
  });
}
