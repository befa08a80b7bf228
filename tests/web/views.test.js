import { assertUsable } from "./support/browser.js";
import { scenario } from "./support/scenario.js";

const PLACES = ["/", "/inbox", "/agents", "/tasks", "/broadcasts", "/sources", "/published", "/deployment"];
const LOOKS = /** @type {const} */ ([
  { colorScheme: "light", width: 1280 },
  { colorScheme: "dark", width: 360 },
]);

/** @param {import("./support/scenario.js").Stage} stage @param {string[]} paths */
async function visitAll({ page, user }, paths) {
  for (const { colorScheme, width } of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const path of paths) {
      await user.open(path);
      await assertUsable(page);
    }
  }
}

scenario("every empty view is usable", { provokes: /404/ }, (stage) =>
  visitAll(stage, [...PLACES, "/nowhere", "/tasks/t_gone"]),
);

scenario("every full view is usable", { demo: true }, async (stage) => {
  const { api } = stage.panel;
  const { broadcast } = await api("POST", "/broadcasts", { text: "Hello", tag: "demo" });
  const { agentId } = await api("GET", "/lookup?name=analyst");
  const { task } = await api("POST", `/agents/${agentId}/tasks`, { text: "to be or not to be", wait: true });
  const agentPages = ["", "/connection", "/card", "/versions", "/new"].map((tab) => `/agents/${agentId}${tab}`);
  const taskPages = ["", "?tab=events", "?tab=raw"].map((tab) => `/tasks/${task.id}${tab}`);
  await visitAll(stage, [...PLACES, ...agentPages, ...taskPages, `/broadcasts/${broadcast.id}`]);
});
