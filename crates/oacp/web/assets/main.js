import { access } from "./core/api.js";
import { mount, redraw } from "./core/render.js";
import { startRouter } from "./core/router.js";
import { applyTheme } from "./core/theme.js";
import { publish } from "./core/topics.js";
import { shell } from "./shell/shell.js";
import { redeemTicket, signIn } from "./shell/sign-in.js";

/** Often enough for times that are shown to the minute, and for tasks that stall in silence. */
const CLOCK_MS = 20_000;

applyTheme();
startRouter();
await redeemTicket();
// A ticket that is opened in a tab that already shows the panel changes only the fragment.
addEventListener("hashchange", redeemTicket);
mount(/** @type {Element} */ (document.getElementById("app")), () => (access.isRefused ? signIn() : shell(null)));
setInterval(() => {
  publish("clock");
  redraw();
}, CLOCK_MS);
