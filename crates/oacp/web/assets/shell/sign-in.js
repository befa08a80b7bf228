import { ApiError, access, request, setToken } from "../core/api.js";
import { redraw } from "../core/render.js";
import { h } from "../core/vnode.js";
import { field, form } from "../ui/forms.js";
import { notice } from "../ui/layout.js";

/** Why the last ticket was refused. @type {string | null} */
let ticketRefusal = null;

/** Trades the ticket that `oacp open` puts in the address for the token. */
export async function redeemTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    const response = await request("/api/sign-in", { method: "POST", body: { ticket } });
    enter((await response.json()).token);
  } catch (error) {
    ticketRefusal = error instanceof ApiError ? error.message : "the answer could not be read";
  }
  redraw();
}

export function signOut() {
  setToken(null);
  // Loading the page afresh drops everything that was fetched, and the drafts go with it.
  sessionStorage.clear();
  location.assign("/");
}

/** @param {string | null} token */
function enter(token) {
  setToken(token);
  access.isRefused = false;
  ticketRefusal = null;
}

/** @param {string} token */
async function tryToken(token) {
  const wrong = new Error("That is not this panel's token.");
  if (!/^[ -~]+$/.test(token)) throw wrong;
  await request("/api/panel/summary", { token }).catch((error) => {
    throw error instanceof ApiError && error.status === 401 ? wrong : error;
  });
  enter(token);
}

export function signIn() {
  document.title = "Sign in · Open Agent Control Panel";
  const token = field("Panel token", {
    name: "token",
    type: "password",
    required: true,
    autocomplete: "current-password",
    onmount: (input) => input.focus(),
  });
  const hint = [
    "On the server, ",
    h("code", "oacp token show"),
    " prints it, and ",
    h("code", "oacp open"),
    " signs you in.",
  ];
  return h(
    "main.sign-in",
    h("img", { src: "/assets/logo.svg", alt: "", width: 40, height: 40 }),
    h("h1", "Open Agent Control Panel"),
    h(
      "div.card.stack",
      ticketRefusal !== null && notice("warn", `That sign-in link did not work: ${ticketRefusal}`),
      form("Sign in", ({ text }) => tryToken(text("token")), token),
    ),
    h("p.hint", hint),
  );
}
