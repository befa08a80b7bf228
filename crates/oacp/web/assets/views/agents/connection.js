// How to reach an agent: what its card declares, and what the operator sets over it.

import { change, path } from "../../core/api.js";
import { component, h } from "../../core/vnode.js";
import { field, form } from "../../ui/forms.js";
import { badge, card, nothing, notice, section } from "../../ui/layout.js";
import { some } from "../../ui/text.js";
import { toast } from "../../ui/toasts.js";
import { authFields, authLabel, isSupported, readAuth } from "./auth.js";
import { headerFields, readHeaders } from "./headers.js";
import { setByNote } from "./parts.js";

/** @import { AgentDetail, Connection, Interface, Scheme } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */

/** @param {AgentDetail} detail */
export function connectionTab(detail) {
  const { interfaces, security } = detail;
  const schemes = some(security, 10, (shown) => h("ul.list", shown.map(schemeItem)));
  const declared = [
    section(
      { title: "Declared endpoints" },
      some(interfaces, 10, (shown) => h("ul.list", shown.map(interfaceItem))),
    ),
    section(
      { title: "Declared security" },
      security.length > 0 ? schemes : nothing("The card asks for no credentials."),
    ),
  ];
  return h("div.columns", section({ title: "Settings" }, card(settings(detail))), h("div.stack.loose", declared));
}

/** @param {Interface} declared */
function interfaceItem({ url, protocolBinding, protocolVersion, tenant }) {
  return h("li", h("code", url), h("p.hint", `${protocolBinding} ${protocolVersion}`, tenant && `, tenant ${tenant}`));
}

/** @param {Scheme} scheme */
function schemeItem(scheme) {
  const kind = h("div.row", authLabel(scheme), !isSupported(scheme) && badge("warn", "Not supported"));
  return h("li", kind, h("p.hint", [scheme.name, scheme.header, scheme.tokenUrl].filter(Boolean).join(" · ")));
}

const settings = component(() => {
  // A new key empties the secret's field once it is stored.
  let saves = 0;
  return (/** @type {AgentDetail} */ { agent, connection, security, requiredExtensions }) => {
    const save = async (/** @type {Values} */ values) => {
      await change("PUT", path`/agents/${agent.id}/connection`, readChanges(values, connection));
      saves += 1;
      toast("Connection saved");
    };
    const missing = requiredExtensions.filter((uri) => !connection.extensions.includes(uri));
    return form(
      "Save",
      save,
      credentials(connection, security, String(saves)),
      headerList(connection, `headers ${saves}`),
      field(
        "Endpoint override",
        {
          name: "endpoint",
          type: "url",
          value: connection.endpoint ?? "",
          readonly: connection.endpointSetBy?.by === "file",
        },
        `Called in place of the card's endpoint. ${setByNote(connection.endpointSetBy)}`,
      ),
      field(
        "Extensions",
        { name: "extensions", value: connection.extensions.join(" ") },
        "URIs to send in A2A-Extensions, separated by spaces.",
      ),
      missing.length > 0 && notice("warn", "The card requires these extensions: ", h("code", missing.join(" "))),
    );
  };
});

/** @param {Connection} connection @param {Scheme[]} schemes @param {string} key */
function credentials({ auth, authOrigin, authSetBy }, schemes, key) {
  return [
    auth && authSetBy?.by === "file"
      ? field("Credentials", { readonly: true, value: authLabel(auth) })
      : authFields({ schemes, stored: auth }, key),
    auth && h("p.hint", `The stored credentials are sent only to ${authOrigin}. ${setByNote(authSetBy)}`),
  ];
}

/** @param {Connection} connection @param {string} key */
function headerList({ headers, headersOrigin, headersSetBy }, key) {
  return [
    headers && headersSetBy?.by === "file"
      ? field("Headers", { readonly: true, value: headers.join(", ") })
      : headerFields({ stored: headers }, key),
    headers && h("p.hint", `The stored headers are sent only to ${headersOrigin}. ${setByNote(headersSetBy)}`),
  ];
}

/** What is not sent stays as it is, whoever set it. @param {Values} values @param {Connection} connection */
function readChanges(values, connection) {
  const endpoint = values.text("endpoint") || null;
  const auth = readAuth(values);
  return {
    endpoint: endpoint === connection.endpoint ? undefined : endpoint,
    extensions: values.words("extensions"),
    auth: auth === null && !connection.auth ? undefined : auth,
    headers: readHeaders(values, connection.headers),
  };
}
