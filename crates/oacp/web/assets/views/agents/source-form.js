// The fields of a source, for adding one and for editing one.

import { field, labelled, select } from "../../ui/forms.js";
import { authFields, readAuth } from "./auth.js";
import { headerFields, readHeaders } from "./headers.js";

/** @import { Source } from "../../core/types.js" */
/** @import { Values } from "../../ui/forms.js" */

/** @param {string} url */
export function addressField(url) {
  return field(
    "Address",
    {
      name: "url",
      type: "url",
      required: true,
      autofocus: true,
      placeholder: "https://agents.example.com",
      value: url,
    },
    "An agent card, a base URL, a catalog or an AI Catalog. It is read again regularly, so new agents appear. " +
      "An agent that has to start first is waited for, up to a minute.",
  );
}

/** @param {string} name @param {string} unset what holds if neither is chosen @param {boolean | null | undefined} value */
function flagSelect(name, unset, value) {
  /** @type {[string, string][]} */
  const choices = [
    ["", unset],
    ["true", "Yes"],
    ["false", "No"],
  ];
  return select(choices, { name, value: String(value ?? "") });
}

/** @param {Source | null} source */
export function optionFields(source) {
  return [
    authFields({ schemes: [], stored: source?.auth ?? null }),
    headerFields({ stored: source?.headers ?? null }),
    field(
      "Endpoint override",
      { name: "endpoint", type: "url", value: source?.endpoint ?? "" },
      "For a card that names an address you cannot reach.",
    ),
    labelled(
      "List in the public registry",
      flagSelect("listed", "Only in local mode", source?.listed),
      "A card read with credentials is never listed.",
    ),
    labelled(
      "Manage its agents",
      flagSelect("managed", "Those on its own origin", source?.managed),
      "Broadcasts and delegation reach managed agents only.",
    ),
  ];
}

/** The members that differ from the source's. What is not sent stays as it is.
 * @param {Values} values @param {Source | null} source */
export function readChanges(values, source) {
  const { text } = values;
  const flag = (/** @type {string} */ name) => (text(name) ? text(name) === "true" : null);
  /** @template T @param {T} value @param {T | undefined} stored */
  const ifChanged = (value, stored) => (value === (stored ?? null) ? undefined : value);
  const auth = readAuth(values);
  return {
    url: ifChanged(text("url"), source?.url),
    endpoint: ifChanged(text("endpoint") || null, source?.endpoint),
    listed: ifChanged(flag("listed"), source?.listed),
    managed: ifChanged(flag("managed"), source?.managed),
    auth: auth === null && !source?.auth ? undefined : auth,
    headers: readHeaders(values, source?.headers),
  };
}
