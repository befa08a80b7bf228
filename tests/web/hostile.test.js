import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { startAgent } from "./support/agent.js";
import { assertUsable } from "./support/browser.js";
import { serve } from "./support/http.js";
import { conversation, scenario } from "./support/scenario.js";

scenario("nothing that an agent says runs, loads or breaks the layout", {}, async ({ t, page, user, panel }) => {
  let visits = 0;
  const elsewhere = await serve(t, (_, response) => response.end(String(++visits)));
  const script = "console.error('the agent ran script')";
  const markup = `<img src="${elsewhere.url}/i" onerror="${script}"><script>${script}</script>`;
  const name = `${markup}\u202e${"W".repeat(300)}`;
  const skill = { id: markup, name: markup, description: markup, tags: [markup], examples: [markup] };
  const agent = await startAgent(t, {
    name,
    description: markup,
    iconUrl: `${elsewhere.url}/icon`,
    documentationUrl: `javascript:${script}`,
    provider: { organization: markup, url: markup },
    skills: [skill],
  });
  const id = await panel.add(agent);
  const task = await panel.send(id, markup);
  const turn = await agent.nextTurn();
  turn.say(
    {
      text: `${markup}\n\n![pixel](${elsewhere.url}/p) [click](javascript:alert(1)) <iframe src="${elsewhere.url}"></iframe>`,
    },
    {
      raw: btoa(`<svg xmlns="http://www.w3.org/2000/svg" onload="${script}"/>`),
      filename: "logo.svg",
      mediaType: "image/svg+xml",
    },
    { raw: btoa(markup), filename: `${markup}.png`, mediaType: "image/png" },
    { url: `javascript:${script}`, filename: "report.pdf" },
    { url: `${elsewhere.url}/photo.png`, mediaType: "image/png" },
    { data: { [markup]: markup } },
  );
  turn.status("INPUT_REQUIRED", { text: markup });
  await user.open(`/tasks/${task}`);
  await user.sees("Needs input");

  await page.evaluate(() => {
    const create = URL.createObjectURL;
    URL.createObjectURL = (/** @type {Blob} */ blob) => {
      Reflect.set(window, "blobType", blob.type);
      return create(blob);
    };
  });
  await Promise.all([page.waitForEvent("download"), user.press("Download logo.svg")]);
  assert.equal(await page.evaluate("blobType"), "application/octet-stream");

  await page.setViewportSize({ width: 360, height: 720 });
  const agentPages = ["", "/card", "/connection", "/new"].map((tab) => `/agents/${id}${tab}`);
  for (const path of ["/", "/agents", ...agentPages, "/tasks", "/inbox", `/tasks/${task}`]) {
    await user.open(path);
    await user.sees("onerror=");
    await assertUsable(page);
    const active = page.locator("main :is(script, iframe, object, embed, img, [onerror], [href^='javascript:' i])");
    assert.equal(await active.count(), 0, path);
  }
  assert.equal(visits, 0);
});

conversation("copy as curl gives the shell the request as one inert word", async ({ page, user, agent, turn }) => {
  turn.finish({ text: "Done." });
  const awkward = "it's $(echo expanded) `echo expanded` \\'; echo escaped; '";
  await user.submit("Write a follow-up", awkward);
  const next = await agent.nextTurn();
  next.finish({ text: "Done again." });
  await user.sees("Done again.");
  await user.press("Exchanges");
  await page.getByText("SendStreamingMessage").click();
  await assertUsable(page);
  await user.press("Copy as curl");
  await user.sees("Copied");
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const words = execFileSync("sh", ["-c", `curl() { printf '%s\\n' "$@"; }; ${command}`], { encoding: "utf8" });
  assert.deepEqual(words.trimEnd().split("\n").slice(-2), ["--data-raw", next.body]);
});
