import assert from "node:assert/strict";
import { startAgent } from "./support/agent.js";
import { assertUsable } from "./support/browser.js";
import { scenario } from "./support/scenario.js";

scenario("add, send, stream, answer a question, cancel, unregister", {}, async ({ t, page, user, panel }) => {
  const agent = await startAgent(t);
  await user.open("/");
  await user.sees("does not claim ADP Core compliance");
  await user.press("Add agents");
  await user.submit("Address", agent.url);

  await user.press("Plan the release");
  await user.press("Send");
  const first = await agent.nextTurn();
  assert.equal(first.message.parts[0].text, "Plan the release");
  first.say({ text: "Step **one**" });
  await page.locator(".markdown strong", { hasText: "one" }).waitFor();
  first.say({ text: ", step two" });
  await user.sees("Step one, step two");

  first.status("INPUT_REQUIRED", { text: "Which region?" });
  await user.sees("Which region?");
  await page.getByRole("link", { name: "Inbox 1" }).waitFor();
  assert.match(await page.title(), /^\(1\) Plan the release/);
  await assertUsable(page);
  await user.submit("Answer the agent", "Europe");
  const second = await agent.nextTurn();
  assert.equal(second.message.taskId, first.task.id);

  second.status("WORKING", { text: "Booking the window" });
  await user.sees("Booking the window");
  await user.press("Stop");
  await user.sees("Canceled");
  assert.deepEqual(second.task.status, { state: "TASK_STATE_CANCELED" });

  await user.press("planner");
  await user.press("Unregister");
  await user.press("Unregister");
  await user.sees("No agents yet");
  assert.equal((await panel.api("GET", "/tasks")).items.length, 1, "its task stays");
});

scenario(
  "the token signs in, and signing out forgets it",
  { token: "right", provokes: /401/ },
  async ({ page, user }) => {
    await user.open("/tasks");
    await user.submit("Panel token", "wrong");
    await user.sees("That is not this panel's token");
    await assertUsable(page);
    await user.submit("Panel token", "right");
    await user.sees("No tasks yet");
    await page.reload();
    await user.press("Sign out");
    await user.sees("Panel token");
    assert.equal(await page.evaluate(() => localStorage.length), 0);
  },
);

scenario(
  "a ticket signs in once, and leaves the address",
  { token: "right", provokes: /40\d/ },
  async ({ page, user, panel }) => {
    const { ticket } = await panel.api("POST", "/tickets");
    await user.open(`/#ticket=${ticket}`);
    await user.sees("No agents yet");
    assert.equal(page.url(), `${panel.url}/`);
    await user.press("Sign out");
    await user.sees("Panel token");
    await user.open(`/#ticket=${ticket}`);
    await user.sees("the ticket is wrong, used or expired");
  },
);

scenario("the page recovers from a restart without a reload", { provokes: /net::ERR_/ }, async ({ t, user, panel }) => {
  await panel.add(await startAgent(t, { name: "ops-before" }));
  await user.open("/agents");
  await user.labelled("Search names, descriptions and skills").fill("ops-");
  await user.sees("ops-before");
  await panel.stop();
  await user.sees("The connection to the server is lost");
  await panel.start();
  await panel.add(await startAgent(t, { name: "ops-after" }));
  await user.sees("ops-after");
  await user.losesSightOf("The connection to the server is lost");
  assert.equal(await user.labelled("Search names, descriptions and skills").inputValue(), "ops-");
});
