import assert from "node:assert/strict";
import { startAgent } from "./support/agent.js";
import { assertUsable } from "./support/browser.js";
import { startModel } from "./support/model.js";
import { scenario } from "./support/scenario.js";

const NOTES = `
[a2a.server]
enabled = true
[agents.notes]
echo = true
a2a = { published = true, exposed_skills = ["missing"] }
[agents.drafts]
echo = true
`;
const options = { token: "right", config: NOTES, provokes: /401|422/ };

scenario("a published agent is tried, paired with and revoked", options, async ({ page, user, panel }) => {
  await user.open("/published");
  await user.submit("Panel token", "right");
  await user.sees("limits what is advertised, not what runs");
  await user.sees("missing is left off the card");
  await user.sees("Not published");
  await user.press("New pairing code");
  await user.submit("Caller's name", "ci");
  const code = await page.innerText(".secret code");
  await assertUsable(page);
  assert.equal((await fetch(`${panel.url}/pair`, { method: "POST", headers: { "X-Pairing-Code": code } })).status, 200);
  await user.press("Done");
  await user.press("Revoke");
  await user.press("Revoke");
  await user.sees("No one has paired yet");

  await user.press("Try it: notes");
  await user.submit("Write a message", "ping");
  assert.equal((await page.innerText(".from-agent")).trim(), "ping");
});

scenario("a reload shows its fault or its new hash, and is audited", options, async ({ page, user, panel }) => {
  await user.open("/deployment");
  await user.submit("Panel token", "right");
  panel.writeConfig(`${NOTES}\nenabeld = false`);
  await user.press("Reload the file");
  await user.sees("enabeld");
  await user.press("Done");
  panel.writeConfig("[a2a.server]\nenabled = true");
  await user.press("Reload the file");
  await user.sees("Settings reloaded");
  const [replica] = (await panel.api("GET", "/replicas")).items;
  await page.getByTitle(replica.configHash).waitFor();
  await page.getByRole("row", { name: /reload.*422/ }).waitFor();
});

scenario("a delegation is approved in the inbox, and shown as a tree", options, async ({ t, page, user, panel }) => {
  const peer = await startAgent(t);
  const model = await startModel(t, { peer: "team", agent: "planner", message: "Any alerts?" });
  panel.writeConfig(`
    [a2a.server]
    enabled = true
    [a2a.client]
    enabled = true
    allow_private_hosts = true
    peers = [{ name = "team", base_url = "${peer.url}" }]
    [providers.models.openai.scripted]
    model = "scripted"
    uri = "${model.url}/v1"
    [agents.oncall]
    model_provider = "openai.scripted"
    a2a = { published = true }`);
  await panel.api("POST", "/reload");
  const sent = await panel.send("own:oncall", "Look into the outage");
  await user.open("/inbox");
  await user.submit("Panel token", "right");
  await user.sees('"message": "Any alerts?"');
  await assertUsable(page);
  const asking = await user.control("See the task that asks").getAttribute("href");
  await user.press("Approve");
  await user.sees("Approved");
  (await peer.nextTurn()).finish({ text: "The disk is full" });

  await user.open(String(asking));
  await page.locator(".tree ul a", { hasText: "The disk is full" }).waitFor();
  await user.open(`/tasks/${sent}`);
  await user.sees("The team has answered.");
  await assertUsable(page);
  await page.locator(".tree ul a", { hasText: "The disk is full" }).click();
  await page.locator(".tree ul [aria-current]", { hasText: "The disk is full" }).waitFor();
});
