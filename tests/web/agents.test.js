import assert from "node:assert/strict";
import { startAgent } from "./support/agent.js";
import { assertUsable } from "./support/browser.js";
import { scenario } from "./support/scenario.js";

scenario(
  "registering explains a failure, and shows a token that works",
  { provokes: /422/ },
  async ({ t, page, user }) => {
    const agent = await startAgent(t);
    await user.open("/agents");
    await user.press("Add agents");
    await user.press("Register a card");
    await user.sees("lists this agent publicly");
    await user.submit("Card URL", `${agent.url}/missing.json`);
    await user.sees(/404/);
    await assertUsable(page);
    await user.submit("Card URL", agent.cardUrl);
    await user.press("Copy the manage token");
    await user.sees("Copied");
    const headers = { "X-ADP-Token": await page.evaluate(() => navigator.clipboard.readText()) };
    const record = page.url().replace("/agents/", "/v1/agents/");
    await user.press("Done");
    await user.press("Unlist");
    await user.sees("Only this panel shows it");
    assert.equal((await fetch(record)).status, 404);
    await user.press("List");
    await user.sees("It is in the public registry");
    await user.open("/tasks");
    assert.equal((await fetch(record, { method: "DELETE", headers })).status, 204);
  },
);

scenario("the connection form starts from the card, and keeps its secret", {}, async ({ t, page, user, panel }) => {
  const securitySchemes = { key: { apiKeySecurityScheme: { location: "header", name: "X-Api-Key" } } };
  const agent = await startAgent(t, { securitySchemes });
  const id = await panel.add(agent);
  await user.open(`/agents/${id}/connection`);
  assert.equal(await user.labelled("Header name").inputValue(), "X-Api-Key");
  await user.submit("Key", "s3cret");
  await user.sees("The stored credentials are sent only to");
  assert.equal(await page.locator("input[type=password]").count(), 0);

  await Promise.all([
    page.waitForResponse((response) => response.request().method() === "PUT"),
    user.submit("Extensions", "urn:example:trace"),
  ]);
  await panel.send(id, "Hello");
  const { headers } = await agent.nextTurn();
  assert.deepEqual([headers["x-api-key"], headers["a2a-extensions"]], ["s3cret", "urn:example:trace"]);
});

scenario(
  "an agent's page shows findings, breaking changes and a failed probe",
  {},
  async ({ t, page, user, panel }) => {
    const agent = await startAgent(t, { capabilities: { streaming: "True" } });
    await user.open(`/agents/${await panel.add(agent)}`);
    await user.sees("Fix:");
    agent.card.skills = [];
    await user.press("Re-fetch");
    await user.sees("The card has changed");
    await user.press("Versions");
    assert.match(await page.innerText("li li:has(.badge.bad)"), /^Breaking .*plan/i);
    await agent.stop();
    await user.press("Re-fetch");
    await user.sees("1 failure in a row");
    await assertUsable(page);
  },
);

scenario("removing a source removes its agents", {}, async ({ t, user, panel }) => {
  await panel.add(await startAgent(t));
  const [source] = (await panel.api("GET", "/sources")).items;
  await user.open("/sources");
  await user.press(`Remove ${source.url}`);
  await user.press("Remove");
  await user.sees("No sources yet");
  assert.deepEqual((await panel.api("GET", "/agents")).items, []);
});

scenario("a source is read now and edited, and its token is shown and taken away", {}, async (parts) => {
  const { t, page, user, panel } = parts;
  const agent = await startAgent(t);
  const id = await panel.add(agent);
  const [source] = (await panel.api("GET", "/sources")).items;
  const nextAuthorization = async () => {
    await panel.send(id, "Hello");
    return (await agent.nextTurn()).headers.authorization;
  };
  await user.open("/sources");
  await user.press(`Edit ${source.url}`);
  await page.getByRole("combobox", { name: "Credentials" }).selectOption("bearer");
  await assertUsable(page);
  await user.submit("Token", "s3cret");
  await user.sees("Saved. Read 1 agent");
  assert.equal(await nextAuthorization(), "Bearer s3cret");

  await user.press(`Edit ${source.url}`);
  await page.getByRole("combobox", { name: "Manage its agents" }).selectOption("false");
  await user.press("Save");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.equal((await panel.api("GET", `/agents/${id}`)).agent.managed, false);
  assert.equal(await nextAuthorization(), "Bearer s3cret");

  await user.open(`/agents/${id}/connection`);
  await user.sees(`Set on the source ${source.url}`);
  await page.getByRole("combobox", { name: "Credentials" }).selectOption("none");
  await user.press("Save");
  await user.sees("Connection saved");
  assert.equal(await nextAuthorization(), undefined);

  await agent.stop();
  await user.open("/sources");
  await user.press(`Read ${source.url} now`);
  await user.sees("The source could not be read");
});

scenario("what the file sets is shown, and cannot be edited", { config: "\n" }, async ({ t, page, user, panel }) => {
  const agent = await startAgent(t);
  panel.writeConfig(`[[sources]]\nurl = "${agent.url}"\nmanaged = true\nauth = { type = "bearer", token = "s3cret" }`);
  await panel.api("POST", "/reload");
  await user.open("/agents");
  await user.press("planner");
  await user.sees("Change it there and reload");
  assert.equal(await page.getByRole("button", { name: "Release" }).count(), 0);
  await user.press("Connection");
  assert.equal(await user.labelled("Credentials").isEditable(), false);
  await user.submit("Extensions", "urn:example:trace");
  await user.sees("Connection saved");
  await assertUsable(page);
});

scenario("a broadcast fills its table, and the rest is cancelled", {}, async ({ t, page, user, panel }) => {
  const [quick, slow] = [await startAgent(t, { name: "quick" }), await startAgent(t, { name: "slow" })];
  await Promise.all([quick, slow].map(panel.add));
  await user.open("/agents?tag=ops");
  await user.press("Broadcast");
  await user.sees("Goes to 2 agents");
  await user.labelled("Message").fill("Status?");
  await user.press("Send to all");
  (await quick.nextTurn()).finish({ text: "All green" });
  await slow.nextTurn();
  await user.sees("1 of 2 finished");
  await user.sees("All green");
  await assertUsable(page);
  await user.press("Cancel all");
  await user.press("Cancel all");
  await user.sees("2 of 2 finished");
  assert.match(await page.getByRole("row", { name: "slow" }).innerText(), /Canceled/);
});

scenario("the keyboard reaches views, rows and agents", {}, async ({ t, page, user, panel }) => {
  const id = await panel.add(await startAgent(t));
  await user.open("/");
  await user.sees("Agents up");
  await page.keyboard.type("ga");
  await user.sees("Plans things.");
  await page.keyboard.type("j\n");
  await page.waitForURL(`**/agents/${id}`);
  await page.keyboard.type("gt");
  await user.sees("No tasks yet");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("plann");
  await page.getByRole("option", { name: "planner" }).waitFor();
  await assertUsable(page);
  await page.keyboard.press("Enter");
  await user.sees("Recent tasks");
  await user.control("Card").press("Enter");
  await user.sees("What it says of itself");
  assert.equal(await page.innerText(":focus"), "Card");
  await page.goBack();
  await page.goBack();
  await user.sees("No tasks yet");
});

scenario("a newcomer to the demo gets an answer with the keyboard alone", { demo: true }, async ({ page, user }) => {
  await user.open("/");
  await user.sees("Send your first message");
  // No pause before Enter: it must wait for the results.
  await page.keyboard.type("ctrav\n");
  await user.labelled("Write a message").waitFor();
  await page.keyboard.type("A weekend away\n");
  await user.sees("Which city");
  await page.keyboard.type("Lisbon\n");
  await page.locator(".turn > footer", { hasText: "Completed" }).waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.type("go");
  await user.sees("Finished tasks");
});

scenario(
  "a list keeps its place and its focus while tasks arrive, and after going back",
  { demo: true },
  async ({ page, user, panel }) => {
    for (let number = 0; number < 15; number++) await panel.send("own:echo", `Earlier ${number}`);
    await user.open("/tasks?direction=outbound");
    const row = user.control("Earlier 2");
    await row.focus();
    const place = async () => Math.round((await row.boundingBox())?.y ?? NaN);
    const before = await place();
    assert.ok(await page.evaluate("scrollY > 0"));
    await panel.send("own:echo", "Later");
    await user.sees("Later");
    assert.ok(Math.abs((await place()) - before) <= 1);
    const scrolled = await page.evaluate("scrollY");
    await page.keyboard.press("Enter");
    await user.sees("Remote task");
    await page.goBack();
    await user.sees("Earlier 14");
    await page.waitForFunction((wanted) => Math.abs(scrollY - Number(wanted)) <= 1, scrolled);
  },
);
