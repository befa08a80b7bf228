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
      { text: `Let me think${"\n\nand think".repeat(60)}`, metadata: { adk_thought: true } },
      { data: { name: "ls" }, metadata: { adk_type: "function_call" } },
    );
    turn.status("INPUT_REQUIRED", { data: { id: "c1", name: "adk_request_confirmation", args: { path: "old.log" } } });
    await user.sees("The agent asks you to confirm");
    assert.equal(await page.getByText("Let me think").count(), 0);
    await page.getByText("2 steps").click();
    await user.sees("Let me think");
    await assertUsable(page);
    assert.equal(await user.labelled("Messages").evaluate((thread) => thread.scrollTop), 0, "the fold stays in view");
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
  assert.equal((await page.textContent(".from-agent"))?.match(/line \d+ /g)?.length, 10_000);
  await page.reload();
  assert.equal(await user.labelled("Write a follow-up").inputValue(), "typed meanwhile");
});

conversation("the end of a megabyte stays in view as it grows", async ({ page, user, turn }) => {
  await user.sees("Working");
  for (const mark of ["first", "second"]) {
    turn.say({ text: `${"a line of a long log\n".repeat(25_000)}${mark} end\n` });
    await page.waitForFunction((mark) => {
      const thread = /** @type {Element} */ (document.querySelector(".scroller"));
      return thread.textContent.includes(mark) && thread.scrollHeight - thread.scrollTop - thread.clientHeight < 2;
    }, `${mark} end`);
  }
});

conversation("a selection survives the rest of the answer", async ({ page, user, turn }) => {
  turn.say({ text: "Run `make`.\n\nThen wait" });
  await page
    .getByText("Then wait")
    .evaluate(({ firstChild: words }) => words && getSelection()?.setBaseAndExtent(words, 0, words, 9));
  turn.finish({ text: " a while.\n\n- **Done**" });
  await page.locator(".markdown li strong").waitFor();
  await user.sees("Then wait a while.");
  assert.equal(await page.evaluate(() => String(getSelection())), "Then wait");
});

conversation("a table that would freeze the page is shown as text", async ({ page, user, turn }) => {
  turn.finish({ text: `|a|b|\n|-|-|\n${"|1|2|\n".repeat(20_000)}` });
  await user.sees("|a|b|");
  assert.equal(await page.locator(".from-agent table").count(), 0);
});

conversation("the inbox answers in place, and empties", async ({ page, user, agent, turn }) => {
  turn.say({ text: "A long report" });
  turn.status("INPUT_REQUIRED", { text: "Which region?" });
  await user.open("/inbox");
  await user.sees("Which region?");
  assert.equal(await page.getByText("A long report").count(), 0);
  await page.getByText("Its work so far").click();
  await user.sees("A long report");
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
