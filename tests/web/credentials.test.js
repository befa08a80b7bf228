import assert from "node:assert/strict";
import { startAgent } from "./support/agent.js";
import { assertUsable } from "./support/browser.js";
import { sendJson, serve } from "./support/http.js";
import { scenario } from "./support/scenario.js";

scenario(
  "headers are entered beside OAuth, kept, and removed",
  { provokes: /422/ },
  async ({ t, page, user, panel }) => {
    const agent = await startAgent(t);
    const issuer = await serve(t, (_request, response, body) =>
      sendJson(response, { access_token: `for-${new URLSearchParams(body).get("audience")}` }),
    );
    const id = await panel.add(agent);
    const nextHeaders = async () => {
      await panel.send(id, "Hello");
      const { headers } = await agent.nextTurn();
      return [headers.authorization, headers["x-key"], headers["x-tenant"]];
    };
    const choice = page.getByRole("combobox", { name: "Headers" });
    await user.open(`/agents/${id}/connection`);
    await page.getByRole("combobox", { name: "Credentials" }).selectOption("oauth2");
    await choice.selectOption("set");
    await user.press("Add a header");
    await user.press("Add a header");
    const entries = {
      "Token URL": issuer.url,
      Audience: "tides",
      "Client id": "id",
      "Client secret": "s3cret",
      "Name of header 1": "Host",
      "Value of header 1": "elsewhere",
      "Name of header 2": "X-Key",
      "Value of header 2": "k3y",
      "Name of header 3": "X-Tenant",
      "Value of header 3": "acme",
    };
    for (const [label, text] of Object.entries(entries)) await user.labelled(label).fill(text);
    await user.press("Save");
    await user.sees("Host is a header that oacp sets itself");
    await assertUsable(page);
    await user.press("Remove header 1");
    await user.press("Save");
    await user.sees("The stored headers are sent only to");
    assert.equal(await page.locator("input[type=password]").count(), 0);
    assert.deepEqual(await nextHeaders(), ["Bearer for-tides", "k3y", "acme"]);

    await choice.selectOption("none");
    await user.press("Save");
    await user.losesSightOf("The stored headers are sent only to");
    assert.deepEqual(await nextHeaders(), ["Bearer for-tides", undefined, undefined]);
  },
);

scenario("a source's headers outlast an edit", {}, async ({ t, page, user, panel }) => {
  const agent = await startAgent(t);
  await user.open("/sources");
  await user.press("Add agents");
  await user.labelled("Address").fill(agent.url);
  await page.getByText("Credentials and options").click();
  await page.getByRole("combobox", { name: "Headers" }).selectOption("set");
  await user.labelled("Name of header 1").fill("X-Key");
  await user.submit("Value of header 1", "k3y");
  await user.sees("Added 1 agent");
  await user.open("/sources");
  await user.sees("1 header");
  await user.press(`Edit ${agent.url}/`);
  await user.press("Save");
  await user.sees("Saved. Read 1 agent");
  await panel.send((await panel.api("GET", "/agents")).items[0].id, "Hello");
  assert.equal((await agent.nextTurn()).headers["x-key"], "k3y");
});

scenario("the file's command and headers are shown", { config: "\n" }, async ({ t, user, panel }) => {
  const agent = await startAgent(t);
  const auth = `auth = { type = "command", command = ["echo", "s3cret"] }`;
  panel.writeConfig(`[[sources]]\nurl = "${agent.url}"\n${auth}\nheaders = { X-Key = "k3y" }`);
  await panel.api("POST", "/reload");
  await user.open("/agents");
  await user.press("planner");
  await user.press("Connection");
  assert.equal(await user.labelled("Credentials").inputValue(), "Token from the command echo");
  assert.equal(await user.labelled("Headers").isEditable(), false);
  await user.submit("Extensions", "urn:example:trace");
  await user.sees("Connection saved");
});
