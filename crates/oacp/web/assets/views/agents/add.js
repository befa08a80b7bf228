// The two ways in: adding a source, and registering one card as an agent itself would.

import { change, path, request } from "../../core/api.js";
import { plural } from "../../core/format.js";
import { navigate } from "../../core/router.js";
import { component, h } from "../../core/vnode.js";
import { button, copyable, segmented } from "../../ui/buttons.js";
import { closeDialog, openDialog, report } from "../../ui/dialogs.js";
import { field, form } from "../../ui/forms.js";
import { emptyState, notice } from "../../ui/layout.js";
import { fold } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";
import { failureList } from "./parts.js";
import { addressField, optionFields, readChanges } from "./source-form.js";

/** @import { Reading } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */

export function openAdd() {
  openDialog("Add agents", () => addDialog(null));
}

export const addButton = () => button({ label: "Add agents", icon: "plus", kind: "primary", onclick: openAdd });

export function noAgents() {
  const text = [
    "Paste the address of an agent, a deployment or a catalog. To look around first, run ",
    h("code", "oacp serve --demo"),
    ".",
  ];
  return emptyState("agents", "No agents yet", text, addButton());
}

const addDialog = component(() => {
  let way = "source";
  /** @type {[value: string, label: string][]} */
  const ways = [
    ["source", "Add a source"],
    ["register", "Register a card"],
  ];
  return () => [
    segmented("How to add", ways, way, (value) => (way = value)),
    way === "source" ? form("Add", addSource, sourceFields()) : h("div", form("Register", register, registerFields())),
  ];
});

function sourceFields() {
  return [addressField(""), fold("Credentials and options", () => optionFields(null))];
}

function registerFields() {
  const placeholder = "https://agent.example.com/.well-known/agent-card.json";
  return [
    field(
      "Card URL",
      { name: "url", type: "url", required: true, autofocus: true, placeholder },
      "The full address of one agent card.",
    ),
    notice("warn", "Registering lists this agent publicly: anyone who can read this registry sees its card."),
  ];
}

/** @param {Values} values */
async function addSource(values) {
  /** @type {Reading} */
  const { agents, failures } = await change("POST", "/sources", readChanges(values, null));
  const added = `Added ${plural(agents.length, "agent")}`;
  navigate(agents.length === 1 && agents[0] ? path`/agents/${agents[0].id}` : "/agents");
  if (failures.length > 0)
    return report(added, () => [notice("warn", "These could not be added:"), failureList(failures)]);
  closeDialog();
  toast(added);
}

/** @param {Values} values */
async function register({ text }) {
  const { id, manageToken } = await (
    await request("/v1/agents", { method: "POST", body: { url: text("url") } })
  ).json();
  navigate(path`/agents/${id}`);
  if (!manageToken)
    return report("Already registered", () => h("p", "The registry knows this card, so there is no new token."));
  const use = "Its owner can unregister the agent with this token. You do not need it in this panel.";
  report("Registered", () => [
    h("p", use),
    h("div.secret", copyable("the manage token", manageToken)),
    notice("warn", "It is shown only once."),
  ]);
}
