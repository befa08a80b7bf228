// Controls on cards that come, go and move.

import assert from "node:assert/strict";
import { startAgent } from "./support/agent.js";
import { scenario } from "./support/scenario.js";

/** @import { Locator, Page } from "playwright-core" */
/** @import { Stage } from "./support/scenario.js" */

const REFUSED = "only just appeared or moved";
const STILL_MS = 600;
const DELEGATING = {
  token: "right",
  config: "[a2a.client]\nenabled = true\nallow_private_hosts = true",
  provokes: /401/,
};

/** Opens the inbox of a panel at which an assistant can ask to send messages. @param {Stage} stage */
async function openInbox({ t, page, panel, user }) {
  const peer = await startAgent(t);
  panel.writeConfig(`${DELEGATING.config}\npeers = [{ name = "team", base_url = "${peer.url}" }]`);
  await panel.api("POST", "/reload");
  await user.open("/inbox");
  await user.submit("Panel token", DELEGATING.token);
  await user.sees("Nothing needs you");
  const card = (/** @type {string} */ message) => page.locator("article", { hasText: message });
  const ask = async (/** @type {string} */ message) => {
    const params = { name: "a2a_send", arguments: { peer: "team", agent: "planner", message } };
    const response = await fetch(`${panel.url}/mcp`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        "X-Panel-Token": DELEGATING.token,
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: message, method: "tools/call", params }),
    });
    // The call waits for as long as its answer is being read.
    response.text().catch(() => {});
  };
  const decided = async () => {
    /** @type {{ items: { verdict: string, request: { arguments: { message: string } } }[] }} */
    const { items } = await panel.api("GET", "/decisions");
    return items.map(({ verdict, request }) => `${verdict} ${request.arguments.message}`);
  };
  const approve = (/** @type {string} */ message) => card(message).getByRole("button", { name: "Approve" });
  return { ask, card, approve, decided };
}

/** Where a control is, once it can be used. @param {Locator} control */
async function aimAt(control) {
  await control.click({ trial: true });
  const { x, y, width, height } = (await control.boundingBox()) ?? assert.fail("it is not shown");
  return { x: x + width / 2, y: y + height / 2 };
}

/** Stops the timers of controls, so that what appears or moves stays new however slow the machine is. @param {Page} page */
async function holdTime(page) {
  await page.evaluate((stillMs) => {
    const start = window.setTimeout;
    /** @type {(run: () => void, ms: number) => number} */
    const held = (run, ms) => start(() => (document.body.dataset.held && ms === stillMs ? held(run, ms) : run()), ms);
    Object.assign(window, { setTimeout: held });
    document.body.dataset.held = "yes";
  }, STILL_MS);
  return () => page.evaluate(() => delete document.body.dataset.held);
}

/** @type {Record<string, (page: Page, at: { x: number, y: number }) => Promise<unknown>>} */
const PRESSES = {
  click: (page, { x, y }) => page.mouse.click(x, y),
  tap: (page, { x, y }) => page.touchscreen.tap(x, y),
};

for (const [name, press] of Object.entries(PRESSES)) {
  scenario(`a second ${name} spares the card that moved under it`, { ...DELEGATING, hasTouch: true }, async (stage) => {
    const { page, user } = stage;
    const { ask, card, approve, decided } = await openInbox(stage);
    for (const message of ["pay one", "pay two"]) {
      await ask(message);
      await card(message).waitFor();
    }
    await aimAt(approve("pay two"));
    const at = await aimAt(approve("pay one"));
    const release = await holdTime(page);
    await press(page, at);
    await card("pay one").waitFor({ state: "detached" });
    await press(page, at);
    await user.sees(REFUSED);
    await user.sees("Approved a2a_send to planner at team: “pay one”, asked by an MCP client");
    assert.deepEqual(await decided(), ["approved pay one"]);

    await release();
    await press(page, await aimAt(approve("pay two")));
    await user.sees("Approved a2a_send to planner at team: “pay two”");
  });
}

scenario("a request that has just arrived moves no other, and takes no key", DELEGATING, async (stage) => {
  const { page, user } = stage;
  const { ask, card, approve, decided } = await openInbox(stage);
  await ask("read");
  const at = await aimAt(approve("read"));
  await holdTime(page);
  await ask("unseen");
  await approve("unseen").focus();
  await page.keyboard.press("Enter");
  await user.sees(REFUSED);
  assert.deepEqual(await aimAt(approve("read")), at);
  await card("read").getByRole("button", { name: "Deny" }).press("Space");
  await user.sees("Denied a2a_send to planner at team: “read”");
  assert.deepEqual(await decided(), ["denied read"]);
});

scenario("Stop spares the task that moved under it, and names the one it stopped", {}, async (stage) => {
  const { t, page, panel, user } = stage;
  const agent = await startAgent(t);
  const agentId = await panel.add(agent);
  const ids = [];
  for (const text of ["Keep this", "Drop this"]) {
    ids.push(await panel.send(agentId, text));
    (await agent.nextTurn()).status("INPUT_REQUIRED", { text: "Which one?" });
  }
  await user.open("/inbox");
  await page.getByText("Which one?").nth(1).waitFor();
  const at = await aimAt(user.control("Stop"));
  await holdTime(page);
  await page.mouse.click(at.x, at.y);
  await page.locator("article", { hasText: "Drop this" }).waitFor({ state: "detached" });
  await page.mouse.click(at.x, at.y);
  await user.sees(REFUSED);
  await user.sees("Stopped “Drop this” (planner)");
  assert.equal((await panel.api("GET", `/tasks/${ids[0]}`)).task.state, "input-required");

  await user.submit("Answer the agent", "The first");
  (await agent.nextTurn()).finish({ text: "Done" });
  await user.sees("Answered “Keep this” (planner)");
});
