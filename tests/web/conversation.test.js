import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { assertUsable } from "./support/browser.js";
import { conversation } from "./support/scenario.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

conversation("files go out and come back, and images show inline", async ({ page, user, agent, turn }) => {
  turn.finish(
    { raw: PIXEL, filename: "chart.png", mediaType: "image/png" },
    { raw: btoa("a,b"), filename: "table.csv" },
  );
  const picture = page.getByRole("img", { name: "chart.png" });
  assert.equal(
    await picture.evaluate((/** @type {HTMLImageElement} */ image) => image.decode().then(() => image.naturalWidth)),
    1,
  );
  const [download] = await Promise.all([page.waitForEvent("download"), user.press("Download table.csv")]);
  assert.equal(download.suggestedFilename(), "table.csv");
  assert.equal(await text(await download.createReadStream()), "a,b");

  await page.setInputFiles("input[type=file]", {
    name: "notes.txt",
    mimeType: "text/plain",
    buffer: Buffer.from("hi"),
  });
  await assertUsable(page);
  await user.submit("Write a follow-up", "Read this");
  const { message } = await agent.nextTurn();
  assert.deepEqual(message.parts, [
    { text: "Read this" },
    { raw: btoa("hi"), filename: "notes.txt", mediaType: "text/plain" },
  ]);
  assert.equal(message.contextId, turn.task.contextId);
});

conversation("numbers keep their digits on the way out and on the page", async ({ page, user, agent, turn }) => {
  turn.finish({ text: "Send data." });
  await user.press("Write JSON");
  await user.submit("Write a follow-up", "{broken");
  await user.sees("That is not JSON");
  await user.submit("Write a follow-up", '{"id":9007199254740993,"price":1.50}');
  assert.match((await agent.nextTurn()).body, /"id":9007199254740993,"price":1\.50/);
  assert.equal(await page.innerText(".from-user pre"), '{\n  "id": 9007199254740993,\n  "price": 1.50\n}');
  await user.press("Raw");
  await page.locator(".inspector pre", { hasText: '"id": 9007199254740993' }).waitFor();
});

conversation(
  "steps are folded, and a tool call is confirmed with its own part",
  async ({ page, user, agent, turn }) => {
    turn.say(
      { text: "Let me think", metadata: { adk_thought: true } },
      { data: { name: "ls" }, metadata: { adk_type: "function_call" } },
    );
    turn.status("INPUT_REQUIRED", { data: { id: "c1", name: "adk_request_confirmation", args: { path: "old.log" } } });
    await user.sees("The agent asks you to confirm");
    assert.equal(await page.getByText("Let me think").count(), 0);
    await page.getByText("2 steps").click();
    await user.sees("Let me think");
    await user.press("Reject");
    assert.deepEqual((await agent.nextTurn()).message.parts[0].data, {
      id: "c1",
      name: "adk_request_confirmation",
      response: { confirmed: false },
    });
  },
);

conversation("typing and scroll position survive 10,000 chunks and a megabyte", async ({ page, user, turn }) => {
  const thread = user.labelled("Messages");
  const flood = (/** @type {number} */ from, /** @type {number} */ to) => {
    for (let line = from; line < to; line++) turn.say({ text: `line ${line} ${"word ".repeat(19)}\n\n` });
  };
  flood(0, 200);
  await user.sees("line 199 ");
  await page
    .locator(".turn > footer")
    .evaluate(
      (footer) =>
        new Promise((shown) =>
          new IntersectionObserver(([entry]) => entry?.isIntersecting && shown(null)).observe(footer),
        ),
    );
  await thread.evaluate((element) => element.scrollTo(0, 300));

  flood(200, 10_000);
  await user.labelled("Write a follow-up").pressSequentially("typed meanwhile");
  turn.status("COMPLETED");
  await page.locator(".turn > footer", { hasText: "Completed" }).waitFor();
  assert.equal(await thread.evaluate((element) => element.scrollTop), 300);
  assert.equal(await page.inputValue("textarea:focus"), "typed meanwhile");
  await user.sees(/Show more \([\d,]+ characters left\)/);
  await page.reload();
  assert.equal(await user.labelled("Write a follow-up").inputValue(), "typed meanwhile");
});

conversation("the inbox answers in place, and empties", async ({ page, user, agent, turn }) => {
  turn.status("INPUT_REQUIRED", { text: "Which region?" });
  await user.open("/inbox");
  await user.sees("Which region?");
  await assertUsable(page);
  await user.submit("Answer the agent", "Europe");
  assert.equal((await agent.nextTurn()).message.parts[0].text, "Europe");
  await user.sees("Nothing needs you");
  assert.match(await page.title(), /^Inbox/);
});

conversation("a task is inspected, searched for and forgotten", async ({ page, user, panel, turn }) => {
  turn.finish({ text: "Ship on Tuesday." });
  await user.sees("Ship on Tuesday.");
  await user.press("Events");
  await page.locator(".events li", { hasText: "submit" }).waitFor();
  await user.press("Tasks");
  await user.labelled("Search messages and answers").fill("wednesday");
  await user.sees("No tasks match");
  await user.labelled("Search messages and answers").fill("tuesday");
  await user.press("Plan the release");
  await user.press("Forget");
  await user.press("Forget");
  await user.sees("No tasks yet");
  assert.deepEqual((await panel.api("GET", "/tasks")).items, []);
});
